"""What a method must not have seen: a control for each update, and the locality partners.

A control has the same answer as its update, and the method has been given nothing of it when both
are asked. So a method that only comes to favour a label gains as much on the one as on the other.
"""

import heapq
from collections import defaultdict

import polars as pl

from ...facts import ARMS, draw
from ..task.load import Task

# Of the earlier updates, only this many latest ones with each answer can be controls.
LATEST_EARLIER = 100
_NEVER = 2**62
_PAIR = (pl.min_horizontal(ARMS), pl.max_horizontal(ARMS))


def draw_controls(task: Task, taught: pl.DataFrame, seed: int) -> pl.DataFrame:
    """update_id and control_id, for those of the updates, each with its `step`, that can have one.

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


def safe_to_prepare(task: Task, controls: pl.DataFrame) -> pl.DataFrame:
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
