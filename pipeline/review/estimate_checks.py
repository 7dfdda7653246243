"""Audit checks that hold a label against HemOnc's own ratio.

A detail gives the ratio as the update faces, so that of a mirror row is its reciprocal.
"""

import polars as pl

from ..facts import INFERIOR, NO_DIFFERENCE, inverse
from ..rules.estimates import RATIO_ANSWER
from ..rules.polarity import with_polarity
from .checks import LABELLED, Audited, check

_estimate, _low, _high = pl.col("estimate"), pl.col("estimate_low"), pl.col("estimate_high")
_turned = pl.col("turned")
_IS_RATIO = pl.col("statistic").str.contains("(?:HR|OR|RR)$") & (_estimate > 0)
_EXCLUDES_ONE = (_low > 1) | (_high < 1)
_INCONCLUSIVE = pl.col("efficacy").str.contains("(?i)inconclusive")


def _faced(number: pl.Expr, mirror: pl.Expr) -> pl.Expr:
    return pl.when(_turned).then((1 / mirror).round(2)).otherwise(number)


_RATIO = pl.format(
    "{} of {}{}",
    "statistic",
    _faced(_estimate, _estimate),
    pl.format(" ({} to {})", _faced(_low, _high), _faced(_high, _low)).fill_null(""),
)


@check("Labels against their own effect estimate", needs="source_rows")
def estimate(audited: Audited) -> pl.DataFrame:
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
    faced = pl.when(_turned).then(inverse(suggested)).otherwise(suggested)
    detail = pl.format(
        "{}{}, but its {} suggests {}", LABELLED, leaning.fill_null(""), _RATIO, faced
    )
    return rows.filter(wrong_way | missed_but_clear).select("id", "turned", detail=detail)


@check("Wins whose interval includes 1", needs="source_rows")
def win_includes_one(audited: Audited) -> pl.DataFrame:
    """The label names a winner, but the confidence interval of its ratio reaches 1, so the
    difference may not be significant.
    """
    # It reads the update's own estimate: that of an earlier report may rightly include 1.
    return (
        audited.updates.filter(pl.col("answer") != NO_DIFFERENCE, _IS_RATIO, ~_EXCLUDES_ONE)
        .with_columns(turned=pl.col("estimate_arm") != pl.col("regimen"))
        .select("id", detail=pl.format("{}, but its {} includes 1", LABELLED, _RATIO))
    )


@check("Non-inferior or inconclusive, but clearly worse", needs="source_rows")
def noninferior_but_worse(audited: Audited) -> pl.DataFrame:
    """HemOnc calls an arm non-inferior, or the result inconclusive, but the whole interval lies on
    that arm's bad side, so it may have lost.
    """
    # An inconclusive row seldom gets a label. Its finding then has a study, and no id.
    clearly_worse = _IS_RATIO & _EXCLUDES_ONE & (RATIO_ANSWER == INFERIOR)
    claim = pl.when(_INCONCLUSIVE).then(pl.lit("inconclusive")).otherwise("claim")
    arm = pl.when(_turned).then(pl.lit("its comparator")).otherwise(pl.lit("it"))
    but = pl.format("but its {} clearly favours {}", _RATIO, "comparator")
    detail = pl.format("{}, as HemOnc calls {} {}, {}", LABELLED, arm, claim, but)
    used = audited.sources.filter(
        clearly_worse, claim.is_in(["non-inferior", "inconclusive"]), answer=NO_DIFFERENCE
    ).select("id", "turned", detail=detail)

    assert audited.results is not None
    rows = audited.results.filter(_INCONCLUSIVE, _IS_RATIO, _EXCLUDES_ONE)
    rows = rows.join(audited.sources, "source_row", "anti")
    if rows.is_empty():
        return used
    unknown = dict.fromkeys(("subject", "claim"), pl.lit(None, pl.String))
    rows = with_polarity(rows.with_columns(**unknown, turned=False), audited.rules)
    detail = pl.format(
        "Row {} was left out: HemOnc calls {} inconclusive, {}", "source_row", "regimen", but
    )
    left_out = rows.filter(clearly_worse).select("study", detail=detail).drop_nulls()
    return pl.concat([used, left_out], how="diagonal")
