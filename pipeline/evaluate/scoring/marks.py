"""Marking replies one by one, from 0 to 1."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import polars as pl

from ...base.choices import require_choice
from ...facts import LABELS, PMID_LIST
from ...probes import PROBE
from ..task.load import ABOUT_PARTNER, CLOSED, OWN_CLOSED, Task
from . import UNCLEAR_CHOICES
from .reading import EMPTY, REFUSAL, UNCLEAR, UNFINISHED, with_labels

TOP_GRADE, NEUTRAL_GRADE, LOWEST_GRADE = 5, 3, 1
MISSING = "missing"
NEARLY_ALL = 0.9
# Whether a retrieval found the evidence of the update that a probe asks about.
RECALLED = pl.when(~ABOUT_PARTNER).then(pl.col("retrieved").list.contains(pl.col("pmids")))
Judge = Callable[[Sequence[Mapping[str, str]]], list[str | None]]

_SWAPPED = pl.col("probe").is_in([name for name in PROBE if PROBE[name].swapped])
_LABEL = pl.col("label")
_GRADES = {
    **{str(grade): grade for grade in range(LOWEST_GRADE, TOP_GRADE + 1)},
    **dict.fromkeys((EMPTY, UNFINISHED, MISSING), LOWEST_GRADE),
    REFUSAL: NEUTRAL_GRADE,
}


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
    """Mark rows of `as_asked` that have the columns of a stored reply. An id may come often.

    Adds label, mark, missing, refusals, unclear and judged. A null mark is unscored. A null
    response is a missing reply, which is wrong: leaving it out would flatter a model that fails.
    """
    require_choice("--unclear", unclear, UNCLEAR_CHOICES)
    rows = replies.with_columns(
        pl.col("response").fill_null(""),
        pl.col("cut_off", "prompt_cut").fill_null(False),
        missing=pl.col("response").is_null(),
        judged=False,
    )
    rows = with_labels(rows).with_columns(
        label=pl.when("missing").then(pl.lit(MISSING)).otherwise(_LABEL)
    )
    if judge:
        undecided = rows.select((_LABEL.is_null() | (_LABEL == UNCLEAR)).arg_true()).to_series()
        verdicts = pl.Series(judge(rows[undecided].to_dicts()), dtype=pl.String)
        decided = undecided.filter(verdicts.is_not_null())
        rows = rows.with_columns(
            rows["label"].scatter(decided, verdicts.drop_nulls()),
            rows["judged"].scatter(decided, True),
        )
    skipped = (_LABEL == UNCLEAR) & ~pl.col("judged") & (unclear == "skip")
    correct = pl.when(~skipped).then(pl.col("target") == _LABEL).cast(pl.Float64)
    # Without a judge, the refusals and failures alone would pass for an open probe's score.
    grade = pl.when(judge is not None).then(
        _LABEL.replace_strict(_GRADES, default=None, return_dtype=pl.Int64)
    )
    return rows.with_columns(
        mark=pl.when(CLOSED).then(correct).otherwise(grade / TOP_GRADE),
        refusals=_LABEL.eq_missing(REFUSAL),
        unclear=CLOSED & ~_LABEL.is_in([*LABELS, REFUSAL, MISSING]),
    )


def one_label(marked: Mapping[str, pl.DataFrame]) -> list[dict[str, Any]]:
    """The sides that give one label to nearly all closed probes, though it is not that often right."""
    found = []
    for side, rows in marked.items():
        closed = rows.filter(OWN_CLOSED)
        for label in LABELS:
            given, right = closed.select(pl.col("label", "target").eq(label).mean()).row(0)
            if closed.height and given >= NEARLY_ALL > right:
                found.append({"side": side, "label": label, "share": given})
    return found
