"""What the `corrected` rules make of each update of a `paper` build.

The two rule sets name and merge comparisons differently, so updates are paired by their source rows.
"""

import polars as pl

from ..facts import ARMS, NO_DIFFERENCE, PAIR, VERDICTS, inverse, with_pair
from ..rules.phrases import first_that_holds
from .result import Result

SOUND, REPEAT, RELABELLED, DROPPED = VERDICTS

_AGREES = pl.col("answer") == pl.col("corrected_answer")
_SHARED_NAMES = pl.sum_horizontal(
    pl.col(arm) == pl.col(f"corrected_{other}") for arm in ARMS for other in ARMS
)
# How well a row words its corrected update. No term depends on the seed or on a row's direction.
_FIT = (
    ~pl.any_horizontal(pl.col(ARMS).str.contains("|", literal=True)),
    pl.col("endpoint").eq_missing(pl.col("corrected_endpoint")),
    _SHARED_NAMES,
    pl.col("disease") == pl.col("corrected_disease"),
    pl.col("context") == pl.col("corrected_context"),
)
_WHY_RELABELLED = (
    pl.when(pl.col("erratum").is_not_null())
    .then(pl.format("an erratum: {}", "erratum"))
    .when(pl.col("trend_answer").is_not_null())
    .then(pl.lit("a trend that missed significance is no difference"))
    .when(pl.col("polarity").is_not_null(), pl.col("answer") != NO_DIFFERENCE)
    .then(pl.format("on this endpoint {}", "polarity"))
    .otherwise(pl.lit("the outcome text reads otherwise"))
)


def trace(comparisons: Result, updates: Result) -> Result:
    """What becomes of each source row in the first two stages, run under the `corrected` rules.

    A row that is kept has its update, and that update's answer as the source row faces.
    """
    named = pl.col("id", *ARMS, "endpoint", "disease", "context").name.prefix("corrected_")
    rows = comparisons.rows.select(
        "source_row", "part", *ARMS, "erratum", "trend_answer", "polarity", source_answer="answer"
    )
    # One source row may give several comparisons, and the update's own is that with its names.
    kept = (
        updates.rows.select(named, source_row="source_rows")
        .explode("source_row")
        .join(rows, "source_row")
        .filter(_SHARED_NAMES.max().over("source_row", "corrected_id") == _SHARED_NAMES)
    )
    dropped = pl.concat([comparisons.dropped, updates.dropped]).unique("source_row", keep="last")
    return Result(kept.drop(ARMS), dropped)


def verdicts(updates: pl.DataFrame, comparisons: pl.DataFrame, corrected: Result) -> pl.DataFrame:
    """For each update in turn: id, verdict, corrected_id, corrected_answer and verdict_reason."""
    sources = _sources(updates, comparisons)
    # A row whose sources part ways is right if any of their updates has its answer.
    best = (
        sources.join(corrected.rows, "source_row")
        .with_columns(
            corrected_answer=pl.when("turned")
            .then(inverse(pl.col("source_answer")))
            .otherwise("source_answer")
        )
        .sort(_AGREES, *_FIT, "corrected_id", "id", "source_row", "part", descending=True)
        .filter(pl.col("id").is_first_distinct())
    )
    sound = pl.col("id").first().over("corrected_id")
    repeats = pl.col("id") != sound
    judged = best.select(
        "id",
        "corrected_id",
        "corrected_answer",
        verdict=first_that_holds([(~_AGREES, RELABELLED), (repeats, REPEAT), (~repeats, SOUND)]),
        verdict_reason=pl.when(~_AGREES)
        .then(_WHY_RELABELLED)
        .when(repeats)
        .then(pl.format("update {} states the same result", sound)),
    )
    dropped = (
        sources.join(judged, "id", "anti")
        .join(corrected.dropped, "source_row", "left")
        .group_by("id")
        .agg(
            verdict=pl.lit(DROPPED), verdict_reason=pl.col("reason").unique().sort().str.join("; ")
        )
    )
    return (
        updates.select("id")
        .join(pl.concat([judged, dropped], how="diagonal"), "id", "left", maintain_order="left")
        .select("id", "verdict", "corrected_id", "corrected_answer", "verdict_reason")
    )


def _sources(updates: pl.DataFrame, comparisons: pl.DataFrame) -> pl.DataFrame:
    """Each update with each of its source rows, which is `turned` if it faces the other way."""
    fact = ("id", *ARMS, "answer", "endpoint", "disease", "context")
    rows = with_pair(comparisons).select("source_row", *PAIR, source_regimen="regimen")
    return (
        with_pair(updates)
        .select(*fact, *PAIR, source_row="source_rows")
        .explode("source_row")
        .join(rows, ["source_row", *PAIR])
        .select(*fact, "source_row", turned=pl.col("regimen") != pl.col("source_regimen"))
    )
