"""The protocol: what is taught and what is asked at each step. No method has a say in it."""

import heapq
from collections import defaultdict
from dataclasses import dataclass, replace

import polars as pl

from ...facts import ARMS, draw
from ..scoring.marks import as_asked
from ..task import PROBE_CHOICES
from ..task.load import ABOUT_PARTNER, CLOSED, OWN_CLOSED, PROBE_DIGEST, Task, probe_rows

PRE, POST, FINAL = "pre.jsonl", "post.jsonl", "final.jsonl"
CONTROL_PRE, CONTROL_POST = "controls/pre.jsonl", "controls/post.jsonl"
RETENTION_FOLDER = "retention/"
POOL_SIZE = 100
# Of the earlier updates, only this many latest ones with each answer can be controls.
LATEST_EARLIER = 100
_NEVER = 2**62
_PAIR = (pl.min_horizontal(ARMS), pl.max_horizontal(ARMS))


@dataclass(frozen=True)
class Retention:
    joining: int  # updates of each batch that join the pool
    every: int  # batches from one asking of the pool to the next, or 0 for none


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
    A control's probe has a row of its own, whose `control_of` is the id of the taught probe.

    Step 0 asks the untouched model, and step N follows the Nth batch. `askings` has a row for
    each reply that the experiment needs: step, file and the probe's id.
    """

    probes: pl.DataFrame
    askings: pl.DataFrame


def make_plan(task: Task, retention: Retention, seed: int) -> tuple[Plan, pl.DataFrame]:
    """The plan, and the earlier updates that `prepare` may get."""
    updates = task.updates.with_columns(step=pl.col("batch").rank("dense").cast(pl.Int64))
    partners = updates.select(locality_id="id", partner_step="step")
    steps = updates.join(partners, "locality_id", "left").select(
        "step", "partner_step", update_id="id"
    )
    partner_step = pl.when(ABOUT_PARTNER).then("partner_step")
    probes = (
        as_asked(task)
        .join(steps, "update_id", maintain_order="left")
        .with_columns(left_out=(partner_step <= pl.col("step")).fill_null(False))
    )
    controls = _draw_controls(task, updates, seed)
    control_probes = _control_probes(task, probes, controls)

    def ask(rows: pl.DataFrame, file: str, step: pl.Expr) -> pl.DataFrame:
        return rows.select(step=step.cast(pl.Int64), file=pl.lit(file), id="id")

    kept = probes.remove("left_out")
    askings = [
        ask(kept, PRE, pl.lit(0)),
        ask(control_probes, CONTROL_PRE, pl.lit(0)),
        ask(kept, POST, pl.col("step")),
        ask(control_probes, CONTROL_POST, pl.col("step")),
        _retention_askings(updates, probes, retention, seed),
        ask(kept.filter(CLOSED, partner_step.is_null()), FINAL, pl.lit(updates["step"].max())),
    ]
    probes = pl.concat([probes.drop("partner_step"), control_probes], how="diagonal")
    plan = Plan(probes.with_columns(digest=PROBE_DIGEST), pl.concat(askings))
    return plan, _safe_to_prepare(task, controls)


def _draw_controls(task: Task, taught: pl.DataFrame, seed: int) -> pl.DataFrame:
    """update_id and control_id, for those of the updates, each with its `step`, that can have one.

    A control has the same answer as its update, and the method has been given nothing of it when
    both are asked. So a method that only comes to favour a label gains as much on both.

    The least used candidate is taken, since a shared control widens the interval. Among those, a
    later update of the window goes before an earlier one, and then the lot decides.
    """
    earlier = task.earlier.group_by("answer").tail(LATEST_EARLIER)
    rows = pl.concat([taught, earlier], how="diagonal").with_columns(
        lot=draw(seed, "control", "id")
    )
    candidates = (
        _ties(rows, *_PAIR)
        .join(rows.select("id", "answer", "lot", "step"), "id")
        .with_columns(given_at=pl.col("step").min().over("tie").fill_null(_NEVER))
        .group_by("id", "answer", "lot", is_earlier=pl.col("step").is_null())
        .agg(pl.col("given_at").min())
        .sort("given_at", "id")
        .to_dicts()
    )
    # Going back in time, ever more candidates have not been given yet.
    open_to: dict[str, list[tuple[int, bool, int, str]]] = defaultdict(list)
    pairs = []
    latest_first = rows.drop_nulls("step").sort("step", "lot", "id", descending=True)
    for update, answer, step in latest_first.select("id", "answer", "step").rows():
        while candidates and candidates[-1]["given_at"] > step:
            new = candidates.pop()
            heapq.heappush(open_to[new["answer"]], (0, new["is_earlier"], new["lot"], new["id"]))
        if heap := open_to[answer]:
            uses, is_earlier, lot, control = heap[0]
            heapq.heapreplace(heap, (uses + 1, is_earlier, lot, control))
            pairs.append((update, control))
    return pl.DataFrame(pairs, {"update_id": pl.String, "control_id": pl.String}, orient="row")


def _safe_to_prepare(task: Task, controls: pl.DataFrame) -> pl.DataFrame:
    """The earlier updates that give away no control and no locality partner."""
    ids = pl.concat([controls["control_id"], task.updates["locality_id"]])
    held_out = _ties(task.known.filter(pl.col("id").is_in(ids.implode())), *_PAIR, "disease")
    tied = _ties(task.earlier, *_PAIR, "disease").join(held_out, "tie", "semi")
    return task.earlier.join(tied, "id", "anti", maintain_order="left")


def _ties(updates: pl.DataFrame, *comparison: str | pl.Expr) -> pl.DataFrame:
    """A row for each thing that two updates may share: a study, a paper, or their comparison."""
    ties = pl.concat_list(
        pl.format("study {}", "study"),
        pl.col("pmids").str.split(";"),
        pl.concat_str(comparison, separator="\x1f"),
    )
    return updates.select("id", tie=ties).explode("tie").drop_nulls()


def _control_probes(task: Task, probes: pl.DataFrame, controls: pl.DataFrame) -> pl.DataFrame:
    drawn = task.known.filter(pl.col("id").is_in(controls["control_id"].implode()))
    theirs = as_asked(replace(task, probes=probe_rows(drawn, PROBE_CHOICES["closed"])))
    return (
        probes.join(controls, "update_id", maintain_order="left")
        .select("probe", "step", "left_out", update_id="control_id", control_of="id")
        .join(theirs, ["update_id", "probe"], maintain_order="left")
        .with_columns(id=pl.format("{}:control", "control_of"))
    )


def _retention_askings(
    updates: pl.DataFrame, probes: pl.DataFrame, retention: Retention, seed: int
) -> pl.DataFrame:
    """A full pool keeps the lowest lots, so a late update has the same chance as an early one."""
    joining = (
        updates.select("step", "batch", "id", lot=draw(seed, "pool", "id"))
        .sort("step", draw(seed, "retention", "id"), "id")
        .filter(pl.int_range(pl.len()).over("step") < retention.joining)
        .rows_by_key(["step", "batch"])
    )
    pool: list[tuple[str, int]] = []
    due = []
    for (step, batch), joiners in joining.items():
        pool = sorted(pool + joiners, key=lambda member: member[::-1])[:POOL_SIZE]
        if retention.every and step % retention.every == 0:
            due += [(step, f"{RETENTION_FOLDER}{batch}.jsonl", update) for update, _ in pool]
    return (
        pl.DataFrame(due, {"step": pl.Int64, "file": pl.String, "of": pl.String}, orient="row")
        .join(probes.filter(OWN_CLOSED).select("id", of="update_id"), "of")
        .drop("of")
        .sort("step", "id")
    )
