"""Updates as rows of integers, which are quick to sort and to search."""

import polars as pl

from ...facts import LABELS, draw

# Each scope lies inside the one before it.
SCOPES = ("world", "group", "disease", "condition")
WORLD = 0
# Every coded day lies below DAYS, and every place and taste below PLACES.
DAYS, PLACES = 2**23, 2**48
MIN_AGE = "-3y"


def encode(updates: pl.DataFrame, seed: int) -> pl.DataFrame:
    """`place` is where an update sits on a ring, and `taste` is where it starts to look."""
    return updates.select(
        pl.int_range(pl.len()).alias("row"),
        "conflicting_edit",
        world=pl.lit(WORLD, pl.Int64),
        group=_scope_code("group"),
        disease=_scope_code("disease"),
        condition=_scope_code("condition"),
        answer=pl.col("answer").replace_strict(LABELS, range(len(LABELS)), return_dtype=pl.Int64),
        day=_day(pl.col("date")),
        old_enough=_day(pl.col("date").dt.offset_by(MIN_AGE)),
        place=draw(seed, "place", "id"),
        taste=draw(seed, "taste", "id"),
    )


def _scope_code(scope: str) -> pl.Expr:
    """A number that no other scope has, on this level or another."""
    level = SCOPES.index(scope)
    number = pl.struct(SCOPES[1 : level + 1]).rank("dense").cast(pl.Int64)
    return number * len(SCOPES) + level


def _day(date: pl.Expr) -> pl.Expr:
    """Days since long before 1970, so that none is negative."""
    return date.cast(pl.Int64) + DAYS // 2
