"""Audit checks that hold a label against HemOnc's own ratio. Each gives id and detail.

A detail gives the ratio as the update faces, so that of a mirror row is its reciprocal.
"""

import polars as pl

from ..facts import INFERIOR, NO_DIFFERENCE, inverse
from ..rules.estimates import RATIO_ANSWER
from ..rules.polarity import with_polarity
from .audited import Audited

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


def against_estimate(audited: Audited) -> pl.DataFrame:
    trend, suggested = pl.col("trend_answer"), pl.col("suggested")
    rows = audited.sources.filter(_IS_RATIO).with_columns(suggested=RATIO_ANSWER)
    wrong_way = inverse(suggested) == pl.coalesce(trend, "answer")
    missed = (pl.col("claim") == "missed endpoint") | trend.is_not_null()
    missed_but_clear = missed & _EXCLUDES_ONE & (suggested != pl.col("answer"))
    favoured = pl.when(trend == INFERIOR).then("comparator").otherwise("regimen")
    return rows.filter(wrong_way | missed_but_clear).select(
        "id",
        "turned",
        detail=pl.format(
            "{} is labelled {}{}, but its {} suggests {}",
            "own_regimen",
            "own_answer",
            pl.when(trend.is_not_null())
            .then(pl.format(", with a trend for {}", favoured))
            .otherwise(pl.lit("")),
            _RATIO,
            pl.when(_turned).then(inverse(suggested)).otherwise(suggested),
        ),
    )


def win_includes_one(audited: Audited) -> pl.DataFrame:
    """It reads the update's own estimate: that of an earlier report may rightly include 1."""
    return (
        audited.updates.filter(pl.col("answer") != NO_DIFFERENCE, _IS_RATIO, ~_EXCLUDES_ONE)
        .with_columns(turned=pl.col("estimate_arm") != pl.col("regimen"))
        .select(
            "id",
            detail=pl.format(
                "{} is labelled {}, but its {} includes 1", "regimen", "answer", _RATIO
            ),
        )
    )


def noninferior_but_worse(audited: Audited) -> pl.DataFrame:
    """An inconclusive row seldom gets a label. Its finding then has a study, and no id."""
    clearly_worse = _IS_RATIO & _EXCLUDES_ONE & (RATIO_ANSWER == INFERIOR)
    claim = pl.when(_INCONCLUSIVE).then(pl.lit("inconclusive")).otherwise("claim")
    used = audited.sources.filter(
        clearly_worse,
        pl.col("answer") == NO_DIFFERENCE,
        claim.is_in(["non-inferior", "inconclusive"]),
    ).select(
        "id",
        "turned",
        detail=pl.format(
            "{} is labelled no difference, as HemOnc calls {} {}, but its {} clearly favours {}",
            "own_regimen",
            pl.when(_turned).then(pl.lit("its comparator")).otherwise(pl.lit("it")),
            claim,
            _RATIO,
            "comparator",
        ),
    )
    if audited.results is None:
        return used
    rows = audited.results.filter(_INCONCLUSIVE, _IS_RATIO, _EXCLUDES_ONE).join(
        audited.sources, "source_row", "anti"
    )
    if rows.is_empty():
        return used
    unknown = dict.fromkeys(("subject", "claim"), pl.lit(None, pl.String))
    left_out = (
        with_polarity(rows.with_columns(**unknown, turned=False), audited.rules)
        .filter(clearly_worse)
        .select(
            "study",
            detail=pl.format(
                "Row {} was left out: HemOnc calls {} inconclusive, but its {} clearly favours {}",
                "source_row",
                "regimen",
                _RATIO,
                "comparator",
            ),
        )
        .drop_nulls()
    )
    return pl.concat([used, left_out], how="diagonal")
