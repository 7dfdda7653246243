"""A release under a selection: its updates in their batches, and one row per probe."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from ...base.choices import require_choice
from ...base.errors import MedkitError
from ...base.progress import log
from ...facts import digest
from ...probes import LOCALITY_CLOSED, PROBE, PROBES
from ...release.read import Release, read_release
from . import BATCHINGS, CALENDARS, DATE_COLUMNS, PROBE_CHOICES
from .selection import Selection, effective_date, known_by_then, select

CLOSED = pl.col("probe").is_in([probe.name for probe in PROBE.values() if probe.closed])
ABOUT_PARTNER = pl.col("probe").is_in([name for name in PROBE if PROBE[name].about_partner])
OWN_CLOSED = CLOSED & ~ABOUT_PARTNER
# An id survives another seed, rule set or wording, so only this ties a reply to its question.
PROBE_DIGEST = digest("input", "target")


@dataclass(frozen=True)
class Task:
    """A release under a selection. All frames but `probes` have the same columns."""

    everything: pl.DataFrame  # for checking ids and digests, and never for showing to a model
    known: pl.DataFrame  # all that was published by the day of --until, selected or not
    earlier: pl.DataFrame  # those from before --since that meet the rest of the selection
    updates: pl.DataFrame  # the selected ones, in the order of their batches
    named: Sequence[str]  # the probes that the user named, if any
    probes: pl.DataFrame  # id, update_id, probe, input, target, date (the effective one), batch


def load_task(
    release: str | Path, selection: Selection | None, probes: Sequence[str], by: str = "weekly"
) -> Task:
    named = _probe_names([probes] if isinstance(probes, str) else probes)
    opened, selection = read_release(release), selection or Selection()
    everything = _with_partner_probe(_with_batches(opened, selection, by))
    known = known_by_then(everything, selection)
    earlier, updates = select(known, opened, selection)
    updates = updates.sort("batch", "effective_date", "id")
    if (rows := probe_rows(updates, named)).is_empty():
        raise MedkitError("No selected update has one of the probes that --probe names.")
    return Task(everything, known, earlier, updates, named, rows)


def iter_batches(
    release: str | Path, by: str = "weekly", *, selection: Selection | None = None
) -> Iterator[tuple[str, pl.DataFrame]]:
    """Each batch's label and its updates, in time order."""
    updates = load_task(release, selection, ["update"], by).updates
    return slices(updates.drop(LOCALITY_CLOSED.question, LOCALITY_CLOSED.target), "batch")


def slices(rows: pl.DataFrame, column: str) -> Iterator[tuple[Any, pl.DataFrame]]:
    """Each run of equal values. Thousands of copies, as of `partition_by`, would fill the memory."""
    start = 0
    for length, value in rows[column].rle().struct.unnest().rows():
        yield value, rows.slice(start, length)
        start += length


def _probe_names(choices: Sequence[str]) -> list[str]:
    for choice in choices:
        require_choice("--probe", choice, PROBE_CHOICES)
    return [name for choice in choices for name in PROBE_CHOICES[choice]]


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


def _with_batches(release: Release, selection: Selection, by: str) -> pl.DataFrame:
    """All updates, with `id`, `batch`, the 25 columns, the detail and `effective_date`."""
    require_choice("--by", by, BATCHINGS)
    if release.updates[wanted := DATE_COLUMNS[selection.dated_by]].is_null().all():
        log.warning("This release has no %s, so each update counts on its `date`.", wanted)
    rows = release.table.hstack(release.updates.drop(release.table.columns, strict=False))
    # Labels come before any selection, so that a publication has one label in every window.
    rows = _labelled(rows.with_columns(effective_date=effective_date(selection)), by)
    return rows.select("id", "batch", pl.exclude("id", "batch"))


def _labelled(rows: pl.DataFrame, by: str) -> pl.DataFrame:
    day = pl.col("effective_date")
    if by in CALENDARS:
        return rows.with_columns(batch=day.str.to_date().dt.strftime(CALENDARS[by]))
    # Results that share their evidence but came out on different days are not taught together.
    publication = ["evidence", "moved_to"]
    rows = rows.with_columns(moved_to=pl.when(day != pl.col("date")).then(day))
    number = pl.int_range(pl.len()).over(day).cast(pl.String).str.zfill(4)
    labels = (
        rows.group_by(publication)
        .agg(pl.col("effective_date", "pmids", "id").min())
        .sort(day, "pmids", "id")
        .select(*publication, batch=pl.format("pub_{}_{}", day, number))
    )
    rows = rows.join(labels, publication, "left", nulls_equal=True, maintain_order="left")
    return rows.drop("moved_to")


def _with_partner_probe(rows: pl.DataFrame) -> pl.DataFrame:
    borrowed = PROBE["update"]
    partners = rows.select(
        pl.col(borrowed.question).alias(LOCALITY_CLOSED.question),
        pl.col(borrowed.target).alias(LOCALITY_CLOSED.target),
        locality_id="id",
    )
    return rows.join(partners, "locality_id", "left", maintain_order="left")
