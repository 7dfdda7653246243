"""Audit checks that ask whether a label is true.

A detail speaks of the update as it faces, also where the row that gave it away is a mirror row.
"""

import polars as pl

from ..facts import NO_DIFFERENCE, PAIR, inverse
from ..rules.outcomes import DOWNWARD, UPWARD
from ..rules.polarity import LESS_IS_BETTER, with_polarity
from .checks import LABELLED, Audited, check

_IS_WIN = pl.col("answer") != NO_DIFFERENCE
_ON = pl.format("{} on {}", LABELLED, pl.col("endpoint").fill_null("no named endpoint"))
_FIRST_LINE = pl.col("efficacy").str.replace(r"(?is)<br.*", "")


@check("Labels against their endpoint's polarity")
def polarity(audited: Audited) -> pl.DataFrame:
    """Less of this endpoint is better, as with relapses or bleeding, but the label counts less as a
    loss or more as a win, so it probably names the wrong winner.
    """
    less_is_better = pl.col("polarity") == LESS_IS_BETTER
    if audited.comparisons is None:  # Without the source's words, every such winner is a suspect.
        detail = pl.format("{}, where less is better; the paper rules read that backwards", _ON)
        return _wins_with_polarity(audited).filter(less_is_better).select("id", detail=detail)
    rows = audited.sources.filter(
        less_is_better,
        pl.col("claim").is_in(UPWARD + DOWNWARD),
        pl.coalesce("trend_answer", "answer") != pl.col("reading"),
        pl.col("erratum").is_null(),
    )
    whose = pl.when("turned").then(pl.lit("its comparator")).otherwise(pl.lit("it"))
    says = pl.format('HemOnc says of {}: "{}"', whose, _FIRST_LINE)
    detail = pl.format("{}, but less is better, and {}", LABELLED, says)
    return rows.select("id", "turned", detail=detail)


@check("Winners on an endpoint of unknown polarity")
def unknown_polarity(audited: Audited) -> pl.DataFrame:
    """No rule knows whether more or less of this endpoint is better, so more was read as a win."""
    return (
        _wins_with_polarity(audited).filter(pl.col("polarity").is_null()).select("id", detail=_ON)
    )


def _wins_with_polarity(audited: Audited) -> pl.DataFrame:
    wins = audited.updates.filter(_IS_WIN)
    if audited.comparisons is not None:
        return wins
    unknown = dict.fromkeys(("subject", "claim", "endpoint_class"), pl.lit(None, pl.String))
    return with_polarity(wins.with_columns(**unknown), audited.rules)


@check("Labels against the same pair's other endpoints")
def other_endpoints(audited: Audited) -> pl.DataFrame:
    """The other arm wins on another endpoint of the same comparison, which can be true, but is also
    how a reversed row shows.
    """
    setting = ("study", "disease", "context", *PAIR)
    if audited.comparisons is None:
        others = own = audited.updates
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
    stated = pl.format("{} is {} on {}", "own_regimen", "own_answer", "endpoint_key")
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
        .select("id", detail=pl.format("{} but {} on {}", stated, "answer", "other"))
    )


@check("Wins that the abstract denies", needs="support")
def denied(audited: Audited) -> pl.DataFrame:
    """The label names a winner, but the sentence that reports its numbers denies a significant
    difference.
    """
    detail = pl.format('{}, but PMID {} says: "{}"', LABELLED, "support_pmid", "support_quote")
    return audited.updates.filter(support="denied").select("id", detail=detail)
