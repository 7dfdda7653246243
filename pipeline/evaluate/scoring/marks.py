"""Marking replies one by one, from 0 to 1."""

from collections.abc import Callable, Mapping, Sequence

import polars as pl

from ...base.choices import require_choice
from ...facts import LABELS, PMID_LIST
from ...probes import PROBE
from ..task.load import ABOUT_PARTNER, CLOSED, Task
from . import UNCLEAR_CHOICES
from .reading import EMPTY, REFUSAL, UNCLEAR, UNFINISHED, read_replies

TOP_GRADE, NEUTRAL_GRADE = 5, 3
Judge = Callable[[Sequence[Mapping[str, str]]], list[str | None]]

_SWAPPED = pl.col("probe").is_in([name for name in PROBE if PROBE[name].swapped])
_LABEL = pl.col("label")


def as_asked(task: Task) -> pl.DataFrame:
    """Task.probes, with the regimen, comparator, endpoint, pmids and cluster of what each asks.

    So the relational probe has its treatments swapped, and a locality probe has its partner's.
    """
    # A bare file names no study, and there an update's first paper stands for it.
    cluster = pl.coalesce("study", PMID_LIST.list.min().cast(pl.String))
    facts = task.everything.select(
        "regimen", "comparator", "endpoint", "pmids", subject="id", cluster=cluster
    )
    partners = task.everything.select("locality_id", update_id="id")
    return (
        task.probes.join(partners, "update_id", "left", maintain_order="left")
        .with_columns(subject=pl.when(ABOUT_PARTNER).then("locality_id").otherwise("update_id"))
        .join(facts, "subject", "left", maintain_order="left")
        .with_columns(
            regimen=pl.when(_SWAPPED).then("comparator").otherwise("regimen"),
            comparator=pl.when(_SWAPPED).then("regimen").otherwise("comparator"),
            # The partner of a bare file's update may be missing from that file.
            cluster=pl.coalesce("cluster", "target"),
        )
        .drop("locality_id", "subject")
    )


def mark(replies: pl.DataFrame, judge: Judge | None = None, unclear: str = "wrong") -> pl.DataFrame:
    """Add label, mark, refused, unclear and judged to rows of `as_asked` with response and cut_off.

    A null mark is unscored. An id may come more than once.
    """
    require_choice("--unclear", unclear, UNCLEAR_CHOICES)
    rows = read_replies(replies).with_columns(judged=False)
    if judge:
        undecided = rows.select((_LABEL.is_null() | (_LABEL == UNCLEAR)).arg_true()).to_series()
        verdicts = pl.Series(judge(rows[undecided].to_dicts()), dtype=pl.String)
        decided = undecided.filter(verdicts.is_not_null())
        rows = rows.with_columns(
            rows["label"].scatter(decided, verdicts.drop_nulls()),
            rows["judged"].scatter(decided, True),
        )
    refused = _LABEL.eq_missing(REFUSAL)
    skipped = (_LABEL == UNCLEAR) & ~pl.col("judged") & (unclear == "skip")
    correct = pl.when(~skipped).then(pl.col("target") == _LABEL).cast(pl.Float64)
    grade = _LABEL.replace({REFUSAL: str(NEUTRAL_GRADE), UNFINISHED: "1", EMPTY: "1"}).cast(
        pl.Int64, strict=False
    )
    if not judge:
        # The refusals alone would pass for the probe's score.
        grade = pl.when(refused.all().over("probe")).then(grade)
    return rows.with_columns(
        mark=pl.when(CLOSED).then(correct).otherwise(grade / TOP_GRADE),
        refused=refused,
        unclear=CLOSED & ~_LABEL.is_in([*LABELS, REFUSAL]),
    )
