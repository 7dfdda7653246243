"""HemOnc writes a pooled arm as a list, "A|B", with its modifiers in a list beside it."""

import polars as pl

from ...facts import ARMS, ARMS_AND_MODIFIERS
from ..result import Sieve

# Real lists have about ten names at most, and each pair of names becomes a row.
MAX_POOLED_COMPARISONS = 1000


def is_list(arm: str) -> pl.Expr:
    return pl.col(arm).str.contains("|", literal=True)


def member_pairs(rows: pl.DataFrame, sieve: Sieve) -> pl.DataFrame:
    """One row for each member of the regimen against each member of the comparator."""
    has_list = pl.any_horizontal(is_list(column) for column in ARMS_AND_MODIFIERS)
    lists, treatments = (
        rows.filter(has_list),
        rows.select("study", name="regimen", known=True).unique(),
    )
    for arm in ARMS:
        lists = _mend_broken_lists(lists, arm, treatments)
    regimens, comparators = (pl.col(arm).str.count_matches("|", literal=True) + 1 for arm in ARMS)
    too_many = regimens * comparators > MAX_POOLED_COMPARISONS
    lists = sieve.drop(lists, {"lists too many treatments": too_many})
    for arm in ARMS:
        lists = _split(lists, arm)
    return pl.concat([rows.remove(has_list), lists])


def _mend_broken_lists(rows: pl.DataFrame, arm: str, treatments: pl.DataFrame) -> pl.DataFrame:
    """HemOnc sometimes cuts a list at its first modifier, and files the rest as modifiers.

    The names "A|B" with the modifiers "weekly|C" are then A, B (weekly) and C.
    """
    modifier = f"{arm}_modifier"
    suspects = rows.filter(is_list(modifier)).select("source_row", "study", arm, modifier)
    rest = (
        suspects.with_columns(item=pl.col(modifier).str.split("|").list.slice(1))
        .explode("item")
        .with_columns(pl.col("item").str.splitn(";", 2).struct.rename_fields(["name", "own"]))
        .unnest("item")
        .with_columns(pl.col("name", "own").str.strip_chars())
        .join(treatments, ["study", "name"], "left", maintain_order="left")
        .filter(
            (pl.col("known") | pl.col("name").str.ends_with(" monotherapy"))
            .any()
            .over("source_row")
        )
    )
    if rest.is_empty():
        return rows
    earlier = pl.col(arm).first().str.replace_all(r"[^|]*\|", "none|").str.replace(r"[^|]*$", "")
    cut_at = pl.col(modifier).first().str.extract(r"^([^|]*)")
    mended = rest.group_by("source_row").agg(
        pl.format("{}|{}", pl.col(arm).first(), pl.col("name").str.join("|")).alias(arm),
        pl.format("{}{}|{}", earlier, cut_at, pl.col("own").fill_null("none").str.join("|")).alias(
            modifier
        ),
        pooled=True,
    )
    return rows.update(mended, on="source_row", maintain_order="left")


def _split(rows: pl.DataFrame, arm: str) -> pl.DataFrame:
    """One row for each treatment of a list, with the modifier in the same position."""
    modifier = f"{arm}_modifier"
    names, modifiers = pl.col(arm).str.split("|"), pl.col(modifier).str.split("|")
    aligned = modifiers.list.len() == pl.col("count")
    return (
        rows.with_columns(names, count=names.list.len(), position=pl.int_ranges(names.list.len()))
        .explode(arm, "position")
        .with_columns(
            pl.col(arm).str.strip_chars(),
            pl.when(aligned)
            .then(modifiers.list.get(pl.col("position"), null_on_oob=True).str.strip_chars())
            .otherwise(modifier),
        )
        .drop("count", "position")
    )
