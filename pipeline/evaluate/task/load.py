"""A release as one row per probe."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from ...base.choices import require_choice
from ...probes import LOCALITY_CLOSED, PROBE, PROBES
from .batches import read_rows
from .selection import Selection

CLOSED = pl.col("probe").is_in([probe.name for probe in PROBE.values() if probe.closed])
ABOUT_PARTNER = pl.col("probe").is_in([name for name in PROBE if PROBE[name].about_partner])
OWN_CLOSED = CLOSED & ~ABOUT_PARTNER


@dataclass(frozen=True)
class Task:
    """All of a release's updates, the selected ones, and the selected probes of those."""

    everything: pl.DataFrame
    updates: pl.DataFrame
    named: Sequence[str]  # the probes that the user named, if any
    probes: pl.DataFrame  # id, update_id, probe, input, target, date (the effective one), batch


def load_task(
    release: str | Path, selection: Selection | None, probes: Sequence[str], by: str = "weekly"
) -> Task:
    probes = [probes] if isinstance(probes, str) else probes
    for name in probes:
        require_choice("--probe", name, tuple(PROBE))
    everything, updates = read_rows(release, selection, by)
    updates = _with_partner_probe(updates, everything)
    everything = _with_partner_probe(everything, everything)
    return Task(everything, updates, probes, probe_rows(updates, probes))


def probe_rows(updates: pl.DataFrame, names: Sequence[str] = ()) -> pl.DataFrame:
    """In the order of the updates. An update without a partner has no locality probe."""
    rows = pl.concat(
        updates.select(
            id=pl.format("{}:{}", "id", pl.lit(probe.name)),
            update_id="id",
            probe=pl.lit(probe.name),
            input=probe.question,
            target=probe.target,
            date="effective_date",
            batch="batch",
            order=pl.int_range(pl.len()) * len(PROBE) + position,
        )
        for position, probe in enumerate(PROBE.values())
        if (probe.name in names if names else probe in PROBES)
    )
    return rows.drop_nulls(["input", "target"]).sort("order").drop("order")


def _with_partner_probe(rows: pl.DataFrame, everything: pl.DataFrame) -> pl.DataFrame:
    borrowed = PROBE["update"]
    partners = everything.select(
        pl.col(borrowed.question).alias(LOCALITY_CLOSED.question),
        pl.col(borrowed.target).alias(LOCALITY_CLOSED.target),
        locality_id="id",
    )
    return rows.join(partners, "locality_id", "left", maintain_order="left")
