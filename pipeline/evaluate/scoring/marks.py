"""Marking replies one by one, from 0 to 1."""

from collections.abc import Callable, Mapping, Sequence

import polars as pl

from ...probes import PROBE
from ..asking.replies import REFUSAL, is_refusal
from ..task.load import CLOSED
from .matcher import match_label, only_denies

TOP_GRADE, NEUTRAL_GRADE = 5, 3
Judge = Callable[[Sequence[Mapping[str, str]]], list[str | None]]


def mark(replies: pl.DataFrame, judge: Judge | None) -> pl.DataFrame:
    """From probes with `response`, regimen and comparator: id, mark, refused. Null is unscored."""
    verdict = pl.col("verdict")
    read = pl.struct("probe", "response", "target", "regimen", "comparator").map_elements(
        _read, pl.String
    )
    rows = replies.with_columns(verdict=read)
    if judge:
        undecided = rows.filter(verdict.is_null())
        verdicts = pl.Series(judge(undecided.to_dicts()), dtype=pl.String)
        rows = rows.update(undecided.select("id", verdict=verdicts), on="id", maintain_order="left")
    refused = verdict.eq_missing(REFUSAL)
    grade = pl.when(refused).then(NEUTRAL_GRADE).otherwise(verdict.cast(pl.Int64, strict=False))
    if not judge:
        # The refusals alone would pass for the probe's score.
        grade = pl.when(refused.all().over("probe")).then(grade)
    correct = (verdict == pl.col("target")).cast(pl.Float64)
    return rows.select(
        "id", mark=pl.when(CLOSED).then(correct).otherwise(grade / TOP_GRADE), refused=refused
    )


def _read(row: Mapping[str, str]) -> str | None:
    if not PROBE[row["probe"]].closed:
        return REFUSAL if is_refusal(row["response"]) else None
    arms = (row["regimen"], row["comparator"])
    first, second = arms[::-1] if PROBE[row["probe"]].swapped else arms
    label = match_label(row["response"], first, second)
    if label is None and only_denies(row["response"], row["target"], first, second):
        return f"not {row['target']}"
    return label
