"""Audit checks that ask whether a label is true.

A detail speaks of the update as it faces, also where the row that gave it away is a mirror row.
The ratio of such a row is then given as its reciprocal.
"""

import polars as pl

from ..facts import INFERIOR, NO_DIFFERENCE, PAIR, inverse
from ..rules.estimates import RATIO_ANSWER
from ..rules.outcomes import DOWNWARD, UPWARD
from ..rules.polarity import LESS_IS_BETTER
from .checks import LABELLED, Audited, check

_estimate, _low, _high = pl.col("estimate"), pl.col("estimate_low"), pl.col("estimate_high")
_IS_WIN = pl.col("answer") != NO_DIFFERENCE
_ON = pl.format("{} on {}", LABELLED, pl.col("endpoint").fill_null("no named endpoint"))
_FIRST_LINE = pl.col("efficacy").str.replace(r"(?is)<br.*", "")
_WHICH_ARM = pl.when("turned").then(pl.lit("its comparator")).otherwise(pl.lit("it"))
_IS_RATIO = pl.col("statistic").str.contains("(?:HR|OR|RR)$") & (_estimate > 0)
_EXCLUDES_ONE = (_low > 1) | (_high < 1)
_INCONCLUSIVE = pl.col("efficacy").str.contains("(?i)inconclusive")


def _faced(number: pl.Expr, mirror: pl.Expr) -> pl.Expr:
    return pl.when("turned").then((1 / mirror).round(2)).otherwise(number)


_INTERVAL = pl.format(" ({} to {})", _faced(_low, _high), _faced(_high, _low)).fill_null("")
_RATIO = pl.format("{statistic} of {}{}", _faced(_estimate, _estimate), _INTERVAL)


@check("Labels against their endpoint's polarity")
def polarity(audited: Audited) -> pl.LazyFrame:
    """Less of this endpoint is better, as with relapses or bleeding, but the label counts less as a
    loss or more as a win, so it probably names the wrong winner.
    """
    less_is_better = pl.col("polarity") == LESS_IS_BETTER
    if audited.is_bare:  # Without the source's words, every such winner is a suspect.
        detail = pl.format("{}, where less is better; the paper rules read that backwards", _ON)
        return audited.updates.filter(_IS_WIN, less_is_better).select("id", detail=detail)
    rows = audited.sources.filter(
        less_is_better,
        pl.col("claim").is_in(UPWARD + DOWNWARD),
        pl.coalesce("trend_answer", "answer") != pl.col("reading"),
        pl.col("erratum").is_null(),
    )
    says = pl.format('HemOnc says of {}: "{}"', _WHICH_ARM, _FIRST_LINE)
    detail = pl.format("{}, but less is better, and {}", LABELLED, says)
    return rows.select("id", "turned", detail=detail)


@check("Winners on an endpoint of unknown polarity")
def unknown_polarity(audited: Audited) -> pl.LazyFrame:
    """No rule knows whether more or less of this endpoint is better, so more was read as a win."""
    return audited.updates.filter(_IS_WIN, pl.col("polarity").is_null()).select("id", detail=_ON)


@check("Labels against the same pair's other endpoints")
def other_endpoints(audited: Audited) -> pl.LazyFrame:
    """The other arm wins on another endpoint of the same comparison, which can be true, but is also
    how a reversed row shows.
    """
    setting = ("study", "disease", "context", *PAIR)
    others = audited.labelled
    if not audited.is_bare:
        # The grammar's reading knows polarity under every rule set, but not trends or errata.
        read_plainly = pl.col("erratum").is_null() & pl.col("trend_answer").is_null()
        others = others.with_columns(
            answer=pl.when(read_plainly).then("reading").fill_null(pl.col("answer"))
        )
    others = others.select(*setting, "regimen", "answer", "biomarker", other="endpoint_key")
    same_way = pl.col("regimen") == pl.col("own_regimen")
    markers = pl.col("own_biomarker").str.split("|")
    same_patients = markers.list.contains(pl.col("biomarker")) | pl.col("biomarker").is_null()
    detail = pl.format("{own_regimen} is {own_answer} on {endpoint_key} but {answer} on {other}")
    # An update may have taken the name of another context, so its rows' own are searched.
    return (
        audited.sources.filter(_IS_WIN)
        .select("id", *setting, "endpoint_key", "own_regimen", "own_answer", "own_biomarker")
        .join(others.filter(_IS_WIN), setting)
        .with_columns(pl.when(same_way).then("answer").otherwise(inverse(pl.col("answer"))))
        .filter(
            pl.col("other") != pl.col("endpoint_key"),
            pl.col("answer") != pl.col("own_answer"),
            same_patients.fill_null(True),
        )
        .select("id", detail=detail)
    )


@check("Wins that the abstract denies", needs="support")
def denied(audited: Audited) -> pl.LazyFrame:
    """The label names a winner, but the sentence that reports its numbers denies a significant
    difference.
    """
    detail = pl.format('{}, but PMID {support_pmid} says: "{support_quote}"', LABELLED)
    return audited.updates.filter(support="denied").select("id", detail=detail)


@check("Labels against their own effect estimate", needs="source_rows")
def estimate(audited: Audited) -> pl.LazyFrame:
    """HemOnc's own ratio favours the other arm, or the result is called a missed endpoint or a
    trend although its interval excludes 1.
    """
    trend, suggested = pl.col("trend_answer"), pl.col("suggested")
    rows = audited.sources.filter(_IS_RATIO).with_columns(suggested=RATIO_ANSWER)
    wrong_way = inverse(suggested) == pl.coalesce(trend, "answer")
    missed = (pl.col("claim") == "missed endpoint") | trend.is_not_null()
    missed_but_clear = missed & _EXCLUDES_ONE & (suggested != pl.col("answer"))
    favoured = pl.when(trend == INFERIOR).then("comparator").otherwise("regimen")
    leaning = pl.when(trend.is_not_null()).then(pl.format(", with a trend for {}", favoured))
    label = LABELLED + leaning.fill_null("")
    faced = pl.when("turned").then(inverse(suggested)).otherwise(suggested)
    detail = pl.format("{}, but its {} suggests {}", label, _RATIO, faced)
    return rows.filter(wrong_way | missed_but_clear).select("id", "turned", detail=detail)


@check("Wins whose interval includes 1", needs="source_rows")
def win_includes_one(audited: Audited) -> pl.LazyFrame:
    """The label names a winner, but the confidence interval of its ratio reaches 1, so the
    difference may not be significant.
    """
    # It reads the update's own estimate: that of an earlier report may rightly include 1.
    return (
        audited.updates.filter(_IS_WIN, _IS_RATIO, ~_EXCLUDES_ONE)
        .with_columns(turned=pl.col("estimate_arm") != pl.col("regimen"))
        .select("id", detail=pl.format("{}, but its {} includes 1", LABELLED, _RATIO))
    )


@check("Non-inferior or inconclusive, but clearly worse", needs="source_rows")
def noninferior_but_worse(audited: Audited) -> pl.LazyFrame:
    """HemOnc calls an arm non-inferior, or the result inconclusive, but the whole interval lies on
    that arm's bad side, so it may have lost.
    """
    # An inconclusive row seldom gets a label. Its finding then has a study, and no id.
    clearly_worse = _IS_RATIO & _EXCLUDES_ONE & (RATIO_ANSWER == INFERIOR)
    claim = pl.when(_INCONCLUSIVE).then(pl.lit("inconclusive")).otherwise("claim")
    but = pl.format("but its {} clearly favours {comparator}", _RATIO)
    detail = pl.format("{}, as HemOnc calls {} {}, {}", LABELLED, _WHICH_ARM, claim, but)
    used = audited.sources.filter(
        clearly_worse, claim.is_in(["non-inferior", "inconclusive"]), answer=NO_DIFFERENCE
    ).select("id", "turned", detail=detail)

    assert audited.results is not None
    rows = audited.results.filter(_INCONCLUSIVE, _IS_RATIO, _EXCLUDES_ONE)
    if rows.is_empty():
        return used
    left_out = (
        audited.with_polarity(rows.with_columns(turned=False))
        .join(audited.sources, "source_row", "anti")
        .filter(clearly_worse)
    )
    detail = pl.format("Row {source_row} was left out: HemOnc calls {regimen} inconclusive, ") + but
    return pl.concat([used, left_out.select("study", detail=detail).drop_nulls()], how="diagonal")
