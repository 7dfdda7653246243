"""What an update wants of its partner.

A wish is four values: a scope to lie `within`, a smaller scope to lie `outside`, a `cutoff` day not
to be later than, and an answer to `avoid`.
"""

from collections.abc import Mapping

import polars as pl

from ...facts import LABELS
from .coding import DAYS, WORLD

WISH = ("within", "outside", "cutoff", "avoid")
NO_ANSWER = len(LABELS)
MIN_CANDIDATES = 10
# In the order in which they are tried.
PREFERENCES = {
    "the same group": {"within": pl.col("group")},
    "another disease": {"outside": pl.col("disease")},
    "at least three years older": {"cutoff": pl.col("old_enough")},
    "another answer": {"avoid": pl.col("answer")},
}


def widest_wishes(askers: pl.DataFrame) -> pl.DataFrame:
    """Any update of another condition."""
    return askers.with_columns(
        within="world", outside="condition", cutoff=pl.lit(DAYS - 1, pl.Int64), avoid=NO_ANSWER
    )


def narrow(
    wishes: pl.DataFrame, preference: Mapping[str, pl.Expr], where: pl.Series
) -> pl.DataFrame:
    return wishes.with_columns(
        pl.when(where).then(value).otherwise(name).alias(name) for name, value in preference.items()
    )


def meets_wish(coded: pl.DataFrame) -> pl.Expr:
    """Whether the update in row `other` of `coded` meets the wish."""

    def other(column: str) -> pl.Expr:
        return pl.lit(coded[column]).gather(pl.col("other"))

    within, outside = pl.col("within"), pl.col("outside")
    return pl.all_horizontal(
        (within == WORLD) | (within == other("group")),
        outside != other("disease"),
        outside != other("condition"),
        other("day") <= pl.col("cutoff"),
        other("answer") != pl.col("avoid"),
    )
