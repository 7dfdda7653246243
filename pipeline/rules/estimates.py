"""What a row's own numbers say, beside its wording. They need the columns of `with_reading`."""

import math

import polars as pl

from ..facts import ARMS, INFERIOR, SUPERIOR, inverse
from .outcomes import DOWNWARD, UPWARD
from .phrases import first_that_holds
from .polarity import LESS_IS_BETTER

# Two ratios are the same if they differ by no more than rounding a reciprocal does.
RATIO_TOLERANCE = 0.0075

_estimate, _ratio_of, _claim = pl.col("estimate"), pl.col("ratio_of"), pl.col("claim")
_is_hazard = pl.col("statistic").str.ends_with("HR")
_is_odds = pl.col("statistic").str.tail(2).is_in(["OR", "RR"])


def _label(wins: pl.Expr) -> pl.Expr:
    return first_that_holds([(wins, SUPERIOR), (~wins, INFERIOR)])


def _above(value: pl.Expr, other: pl.Expr | int) -> pl.Expr:
    return pl.when(value != other).then(value > other)


# An odds ratio of survival, or a hazard ratio of a response rate, may count either event.
_above_one_wins = (
    pl.when(
        (_ratio_of == "harm") & (_is_hazard | _is_odds) | (_ratio_of == "survival") & _is_hazard
    )
    .then(False)
    .when((_ratio_of == "benefit") & _is_hazard | (_ratio_of == "rate") & _is_odds)
    .then(True)
)
RATIO_ANSWER = _label(_above(_estimate, 1) == _above_one_wins)
# An endpoint of no known kind is read plainly, and so is the ratio of "more" or "less" of it.
PLAIN_RATIO_ANSWER = pl.when(
    _ratio_of.is_null(), _claim.is_in(["more", "less"]), _is_hazard | _is_odds
).then(_label(_above(_estimate, 1)))

# A median that is not yet reached is the longer one. HemOnc leaves its column empty.
_unreached = pl.when(pl.col("efficacy").str.contains(r"\bNYR\b|(?i)not (?:yet )?reached")).then(
    math.inf
)
_larger_figure = _above(*(pl.col(f"{arm}_figure").fill_null(_unreached) for arm in ARMS))
FIGURES_ANSWER = (
    pl.when(_claim.is_in(UPWARD + DOWNWARD))
    .then(
        pl.when(_larger_figure == _claim.is_in(UPWARD))
        .then("reading")
        .when(_larger_figure != _claim.is_in(UPWARD))
        .then(inverse(pl.col("reading")))
    )
    .otherwise(_label(_larger_figure != (pl.col("polarity") == LESS_IS_BETTER)))
)


def distance_from_one(ratio: pl.Expr, turned: pl.Expr) -> pl.Expr:
    """A ratio on a scale where a row and its mirror row agree, from -1 to 1."""
    distance = pl.when(ratio <= 1).then(ratio - 1).otherwise(1 - 1 / ratio)
    return pl.when(turned).then(-distance).otherwise(distance)
