"""Audit checks that ask whether a label is true. Each gives id and detail.

A detail speaks of the update as it faces, also where the row that gave it away is a mirror row.
"""

import polars as pl

from ..facts import NO_DIFFERENCE, PAIR, inverse
from ..rules.outcomes import DOWNWARD, UPWARD
from ..rules.polarity import LESS_IS_BETTER, with_polarity
from .audited import Audited

_IS_WIN = pl.col("answer") != NO_DIFFERENCE
_FIRST_LINE = pl.col("efficacy").str.replace(r"(?is)<br.*", "")


def against_polarity(audited: Audited) -> pl.DataFrame:
    if audited.comparisons is None:
        return _maybe_against_polarity(audited)
    rows = audited.sources.filter(
        pl.col("polarity") == LESS_IS_BETTER,
        pl.col("claim").is_in(UPWARD + DOWNWARD),
        pl.coalesce("trend_answer", "answer") != pl.col("reading"),
        pl.col("erratum").is_null(),
    )
    whose = pl.when("turned").then(pl.lit("its comparator")).otherwise(pl.lit("it"))
    return rows.select(
        "id",
        "turned",
        detail=pl.format(
            '{} is labelled {}, but less is better, and HemOnc says of {}: "{}"',
            "own_regimen",
            "own_answer",
            whose,
            _FIRST_LINE,
        ),
    )


def _maybe_against_polarity(audited: Audited) -> pl.DataFrame:
    """Without the source's words, every winner on a less-is-better endpoint is a suspect."""
    return (
        _wins_with_polarity(audited)
        .filter(pl.col("polarity") == LESS_IS_BETTER)
        .select(
            "id",
            detail=pl.format(
                "{} is labelled {} on {}, where less is better; the paper rules read that backwards",
                "regimen",
                "answer",
                "endpoint",
            ),
        )
    )


def unknown_polarity(audited: Audited) -> pl.DataFrame:
    endpoint = pl.col("endpoint").fill_null("no named endpoint")
    return (
        _wins_with_polarity(audited)
        .filter(pl.col("polarity").is_null())
        .select("id", detail=pl.format("{} is labelled {} on {}", "regimen", "answer", endpoint))
    )


def _wins_with_polarity(audited: Audited) -> pl.DataFrame:
    wins = audited.updates.filter(_IS_WIN)
    if audited.comparisons is not None:
        return wins
    unknown = dict.fromkeys(("subject", "claim", "endpoint_class"), pl.lit(None, pl.String))
    return with_polarity(wins.with_columns(**unknown), audited.rules)


def against_other_endpoints(audited: Audited) -> pl.DataFrame:
    setting = ("study", "disease", "context", *PAIR)
    if audited.comparisons is None:
        others = audited.updates
        own = audited.updates.with_columns(
            pl.col("regimen", "answer", "biomarker").name.prefix("own_")
        )
    else:
        # The grammar's reading knows polarity under every rule set, but not trends or errata.
        read_plainly = pl.col("erratum").is_null() & pl.col("trend_answer").is_null()
        others = audited.labelled.with_columns(
            answer=pl.when(read_plainly).then("reading").fill_null(pl.col("answer"))
        )
        # An update may have taken the name of another context, so its rows' own are searched.
        own = audited.sources
    others = others.filter(_IS_WIN).select(
        *setting, "regimen", "answer", "biomarker", other="endpoint_key"
    )
    same_way = pl.col("regimen") == pl.col("own_regimen")
    markers = pl.col("own_biomarker").str.split("|")
    same_patients = markers.list.contains(pl.col("biomarker")) | pl.col("biomarker").is_null()
    return (
        own.filter(_IS_WIN)
        .select("id", *setting, "endpoint_key", "own_regimen", "own_answer", "own_biomarker")
        .join(others, setting)
        .with_columns(pl.when(same_way).then("answer").otherwise(inverse(pl.col("answer"))))
        .filter(
            pl.col("other") != pl.col("endpoint_key"),
            pl.col("answer") != pl.col("own_answer"),
            same_patients.fill_null(True),
        )
        .select(
            "id",
            detail=pl.format(
                "{} is {} on {} but {} on {}",
                "own_regimen",
                "own_answer",
                "endpoint_key",
                "answer",
                "other",
            ),
        )
    )


def denied(audited: Audited) -> pl.DataFrame:
    return audited.updates.filter(pl.col("support") == "denied").select(
        "id",
        detail=pl.format(
            '{} is labelled {}, but PMID {} says: "{}"',
            "regimen",
            "answer",
            "support_pmid",
            "support_quote",
        ),
    )
