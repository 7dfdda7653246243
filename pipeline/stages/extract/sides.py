"""A row seen from each of its two arms, so that a rule holds alike for a row and its mirror."""

import polars as pl

from ...facts import ARMS

# These patterns avoid \w and \b, whose Unicode tables take longer to compile than to match.
WORD = r"[^[:space:][:punct:]]+"
_WORD_OR_NUMBER = rf"{WORD}(?:\.[0-9]+)?"
ABBREVIATION = r"\(([[:alnum:]]{1,6})\)"
# What one spelling of an arm has and another leaves out.
FILLER = r"(?i-u), then [a-z]+ HSCT|\b(?:and|monotherapy)\b"

# For `with_words`: the names of a side's two arms.
BOTH_ARMS = {"ours": ("member", "base"), "theirs": ("opponent", "opponent_base")}


def both_ways(rows: pl.DataFrame, *kept: str, **own: str | tuple[pl.Expr, pl.Expr]) -> pl.DataFrame:
    """Each row as it faces, then each `turned`, as a `member` against an `opponent`.

    Each of `own` is a pair of values for the two ways, or a column's name with {arm} or {other}.
    """
    columns = {"member": "{arm}", "opponent": "{other}"} | own

    def facing(turned: bool, arm: str, other: str) -> pl.DataFrame:
        values = {
            name: value.format(arm=arm, other=other) if isinstance(value, str) else value[turned]
            for name, value in columns.items()
        }
        return rows.select("study", *kept, turned=pl.lit(turned), **values)

    return pl.concat([facing(False, *ARMS), facing(True, *reversed(ARMS))])


def of_mirror(value: pl.Expr) -> pl.Expr:
    """In all of `both_ways`, the value for the same row facing the other way."""
    return value.gather((pl.int_range(pl.len()) + pl.len() // 2) % pl.len())


def key(*parts: str | pl.Expr) -> pl.Expr:
    """One number for several values, which is quicker to group by."""
    return pl.struct(
        (pl.col(part) if isinstance(part, str) else part).alias(str(number))
        for number, part in enumerate(parts)
    ).hash()


def shares(group: str | pl.Expr, holds: pl.Expr) -> pl.Expr:
    """Whether some row of this row's group `holds`. It is several times quicker than a window."""
    group = pl.col(group) if isinstance(group, str) else group
    return group.is_in(group.filter(holds).implode())


def varies(column: str, group: str | pl.Expr) -> pl.Expr:
    """Whether this row's group has two values in the column, not counting null."""
    return pl.col(column).drop_nulls().n_unique().over(group) > 1


def with_words(sides: pl.DataFrame, /, **names: tuple[str, str]) -> pl.DataFrame:
    """Add the words of each (name, base). An abbreviation in a base, as "(CF)", only repeats them."""
    name, base = pl.col("name"), pl.col("base")
    text = base.str.replace_all(ABBREVIATION, "") + name.str.strip_prefix(base)
    words = text.str.to_lowercase().str.replace_all(FILLER, "").str.extract_all(_WORD_OR_NUMBER)
    known = pl.concat(sides.select(name=one, base=other) for one, other in names.values()).unique()
    known = known.with_columns(words=words.list.unique())
    for column, own in names.items():
        found = known.rename({"words": column})
        sides = sides.join(found, left_on=own, right_on=["name", "base"])
    return sides
