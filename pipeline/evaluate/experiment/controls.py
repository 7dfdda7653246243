"""What a method must not have seen: a control for each update, and the locality partners.

A control has the same answer as its update, and the method has been given nothing of it when both
are asked. So a method that only comes to favour a label gains as much on the one as on the other.
"""

import polars as pl

from ...facts import ARMS, draw
from ..task.load import Task

# Where the window has no control, it is one of this many latest earlier updates with that answer.
LATEST_EARLIER = 100
_NEVER = 2**62
_PAIR = (pl.min_horizontal(ARMS), pl.max_horizontal(ARMS))


def draw_controls(task: Task, taught: pl.DataFrame, seed: int) -> pl.DataFrame:
    """update_id and control_id, for those of the updates, each with its `step`, that can have one."""
    first_steps = (
        _ties(taught, *_PAIR)
        .join(taught.select("id", "step"), "id")
        .group_by("tie")
        .agg(pl.col("step").min())
    )
    drawn = []
    for candidates in (taught, task.earlier.group_by("answer").tail(LATEST_EARLIER)):
        given_at = (
            _ties(candidates, *_PAIR)
            .join(first_steps, "tie", "left")
            .group_by("id")
            .agg(given_at=pl.col("step").min().fill_null(_NEVER))
        )
        drawn.append(_draw(taught, candidates.select("id", "answer").join(given_at, "id"), seed))
    return pl.concat(drawn).unique("update_id", keep="first", maintain_order=True)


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


def _draw(taught: pl.DataFrame, candidates: pl.DataFrame, seed: int) -> pl.DataFrame:
    """With the last to be given first, the candidates that are open to a step are the first few."""
    ranked = candidates.sort("given_at", "id", descending=True).with_columns(
        rank=pl.int_range(pl.len()).over("answer")
    )
    counts = ranked.group_by("answer", "given_at").agg(open=pl.col("rank").max() + 1)
    return (
        taught.select("id", "answer", "step")
        .join_asof(
            counts.sort("given_at"),
            left_on="step",
            right_on="given_at",
            by="answer",
            strategy="forward",
            allow_exact_matches=False,
            check_sortedness=False,
        )
        .select("answer", update_id="id", rank=draw(seed, "control", "id") % pl.col("open"))
        .join(ranked, ["answer", "rank"], maintain_order="left")
        .select("update_id", control_id="id")
    )
