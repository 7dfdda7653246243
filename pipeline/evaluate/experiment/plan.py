"""The protocol: what is taught and what is asked at each step. No method has a say in it."""

from dataclasses import dataclass

import polars as pl

from ...facts import FACT_COLUMNS, draw
from ...probes import PROBE
from ..asking.provenance import PROBE_DIGEST
from ..scoring.marks import as_asked
from ..task.load import ABOUT_PARTNER, CLOSED, OWN_CLOSED, Task
from ..task.selection import Selection, first_day

# All that a method sees of an update. Every other probe is held out.
TEACHABLE = (
    "id",
    "date",
    "pmids",
    "evidence",
    *FACT_COLUMNS,
    "endpoint_type",
    "ground truth",
    PROBE["update"].question,
)
POOL_SIZE = 100
PRE, POST, FINAL = "pre.jsonl", "post.jsonl", "final.jsonl"
RETENTION_FILE = "retention/{}.jsonl"  # named after a batch


@dataclass(frozen=True)
class Retention:
    joining: int  # updates of each batch that join the pool
    every: int  # batches from one asking of the pool to the next


# The first three are the authors'. The others copy their nearest neighbour.
RETENTION = {
    "daily": Retention(joining=1, every=10),
    "weekly": Retention(joining=2, every=2),
    "monthly": Retention(joining=3, every=1),
    "quarterly": Retention(joining=3, every=1),
    "publication": Retention(joining=1, every=10),
}


@dataclass(frozen=True)
class Plan:
    """`probes` are rows of `as_asked`, with the `step` of their batch, `left_out` and `digest`.

    Step 0 asks the untouched model, and step N follows the Nth batch. `askings` has a row for
    each reply that the experiment needs: step, file and the probe's id.
    """

    earlier: pl.DataFrame
    batches: list[tuple[str, pl.DataFrame]]
    probes: pl.DataFrame
    askings: pl.DataFrame


def make_plan(task: Task, selection: Selection, by: str, seed: int) -> Plan:
    updates = task.updates.with_columns(step=pl.col("batch").rank("dense").cast(pl.Int64))
    partners = updates.select(locality_id="id", partner_step="step")
    steps = updates.join(partners, "locality_id", "left").select(
        "step", "partner_step", update_id="id"
    )
    probes = (
        as_asked(task)
        .join(steps, "update_id", maintain_order="left")
        .with_columns(
            left_out=(ABOUT_PARTNER & (pl.col("partner_step") <= pl.col("step"))).fill_null(False),
            digest=PROBE_DIGEST,
        )
    )
    kept = probes.remove("left_out")
    at_the_end = kept.filter(CLOSED).remove(ABOUT_PARTNER & pl.col("partner_step").is_not_null())
    last = pl.lit(updates["step"].max(), pl.Int64)
    askings = pl.concat(
        [
            kept.select(step=pl.lit(0, pl.Int64), file=pl.lit(PRE), id="id"),
            kept.select("step", file=pl.lit(POST), id="id"),
            _retention_askings(updates, probes, RETENTION[by], seed),
            at_the_end.select(step=last, file=pl.lit(FINAL), id="id"),
        ]
    )
    opening = first_day(selection) or updates["effective_date"].min()
    earlier = task.everything.filter(pl.col("effective_date") < pl.lit(opening))
    return Plan(
        earlier=earlier.sort("effective_date", "id").select(TEACHABLE),
        batches=[
            (label, rows.select(TEACHABLE))
            for (label,), rows in updates.group_by("batch", maintain_order=True)
        ],
        probes=probes.drop("partner_step"),
        askings=askings,
    )


def _retention_askings(
    updates: pl.DataFrame, probes: pl.DataFrame, retention: Retention, seed: int
) -> pl.DataFrame:
    """An update that has joined the pool stays in it, and a full pool takes no more."""
    pool = (
        updates.sort("step", draw(seed, "retention", "id"), "id")
        .filter(pl.int_range(pl.len()).over("step") < retention.joining)
        .head(POOL_SIZE)
        .select(update_id="id")
    )
    asked = probes.filter(OWN_CLOSED).join(pool, "update_id", "semi")
    due = (
        updates.filter(pl.col("step") % retention.every == 0)
        .unique("step", maintain_order=True)
        .select("step", file=pl.format(RETENTION_FILE, "batch"))
    )
    return (
        due.join(asked.select("id", taught="step"), how="cross")
        .filter(pl.col("taught") <= pl.col("step"))
        .drop("taught")
        .sort("step", "id")
    )
