"""Naming the two arms of a pool."""

import polars as pl

from ...facts import ARMS
from ..result import Sieve
from .modifiers import with_full_names

MOST_NAMED = 3
OVERLAPPING = "compares a treatment with itself"
# Subtypes of a disease are separate questions, each with its own members.
_POOL = ("disease", "pool")
# An abbreviation in brackets, as in "Cisplatin and Fluorouracil (CF)", repeats what came before.
_ABBREVIATION = r"\(\w{1,6}\)"
_JOINING_WORDS = r"\b(?:and|monotherapy)\b"


def name_arms(
    rows: pl.DataFrame, pools: pl.DataFrame, with_modifiers: bool, sieve: Sieve
) -> pl.DataFrame:
    """From one row for each pair of members back to one for each record, with its arms' names."""
    rows = rows.hstack(pools).with_columns(matchup=pl.min_horizontal("pool", "mirror_pool"))
    if with_modifiers:
        rows = with_full_names(rows, over=["matchup"])
    pairs = pl.concat(
        rows.select(
            "disease",
            pool=pool,
            member=arm,
            base=f"{arm}_base",
            modifier=f"{arm}_modifier",
            opponent=other,
            opponent_base=f"{other}_base",
        )
        for pool, arm, other in (("pool", *ARMS), ("mirror_pool", *ARMS[::-1]))
    )
    several = pl.struct("member", "opponent").n_unique().over(_POOL) > 1
    arms = _arms(pairs.filter(several).unique())

    records = rows.unique("source_row", keep="first", maintain_order=True)
    for arm, pool in zip(ARMS, ("pool", "mirror_pool"), strict=True):
        records = records.join(
            arms, left_on=["disease", pool], right_on=_POOL, how="left", maintain_order="left"
        )
        is_pooled = pl.col("name").is_not_null()
        records = records.with_columns(
            pl.coalesce("name", arm).alias(arm),
            pl.when(is_pooled)
            .then("modifiers")
            .otherwise(f"{arm}_modifier")
            .alias(f"{arm}_modifier"),
            pl.coalesce("aliases", pl.concat_list(f"{arm}_base")).alias(f"{arm}_aliases"),
            pl.when(pl.col("members").list.len() > 1).then("members").alias(f"{arm}_members"),
            pooled=pl.col("pooled") | is_pooled,
            overlap="overlaps",
        ).drop(f"{arm}_base", *arms.drop(_POOL).columns)
    return sieve.drop(records, {OVERLAPPING: pl.col("overlap")}).drop("overlap", *pools.columns)


def _arms(pairs: pl.DataFrame) -> pl.DataFrame:
    """The first arm of each pool: name, members, modifiers, aliases and `overlaps` the second."""
    members, modifiers = pl.col("members"), pl.col("modifiers")
    listed = members.list.head(MOST_NAMED).list.join(" or ")
    others = (
        pl.when(members.list.len() > MOST_NAMED).then(pl.lit(" or others")).otherwise(pl.lit(""))
    )
    return (
        pairs.group_by(_POOL)
        .agg(
            members=pl.col("member").unique().sort(),
            modifiers=pl.col("modifier").drop_nulls().unique().sort().str.join("|"),
            bases=pl.col("base").unique(),
            opponents=pl.col("opponent").unique(),
        )
        .join(_representatives(pairs), _POOL, "left")
        .select(
            *_POOL,
            members,
            pl.when(modifiers != "").then(modifiers),
            name=pl.coalesce("representative", listed + others),
            aliases=pl.concat_list("members", "bases"),
            overlaps=members.list.set_intersection("opponents").list.len() > 0,
        )
    )


def _words(name: str, base: str) -> pl.Expr:
    modifier = pl.col(name).str.strip_prefix(pl.col(base))
    text = (pl.col(base).str.replace_all(_ABBREVIATION, "") + modifier).str.to_lowercase()
    return text.str.replace_all(_JOINING_WORDS, "").str.extract_all(r"\w+(?:\.\d+)?").list.unique()


def _representatives(pairs: pl.DataFrame) -> pl.DataFrame:
    """Where two arms are the same backbones with and without a drug or dose, the closest pair."""
    words, opposing = pl.col("words"), pl.col("opposing_words")
    pairs = (
        pairs.with_columns(
            words=_words("member", "base"), opposing_words=_words("opponent", "opponent_base")
        )
        .with_columns(
            added=words.list.set_difference(opposing),
            removed=opposing.list.set_difference(words),
            members=pl.col("member").n_unique().over(_POOL),
            opponents=pl.col("opponent").n_unique().over(_POOL),
        )
        .join(_shared(pairs, "member", "base").rename({"shared": "in_all"}), _POOL, "left")
        .join(_shared(pairs, "opponent", "opponent_base"), _POOL, "left")
    )
    added, removed = (pl.col(name).list.len() for name in ("added", "removed"))

    def marks_its_arm(difference: str, shared: str) -> pl.Expr:
        return pl.col(difference).list.set_difference(pl.col(shared).fill_null([])).list.len() == 0

    # "A and X" against "A or B" may be a free choice of control, so it takes two backbones with X.
    with_and_without = pl.any_horizontal(
        pl.col("base") == pl.col("opponent_base"),
        (removed == 0) & (pl.col("members") > 1),
        (added == 0) & (pl.col("opponents") > 1),
    )
    names = ("member", "opponent")
    return (
        pairs.filter(
            with_and_without,
            added + removed > 0,
            marks_its_arm("added", "in_all"),
            marks_its_arm("removed", "shared"),
        )
        # Each key is the same for a pair and its mirror, so both arms choose the same pair.
        .sort(added + removed, pl.min_horizontal(names), pl.max_horizontal(names), *_POOL)
        .unique(_POOL, keep="first")
        .select(*_POOL, representative="member")
    )


def _shared(pairs: pl.DataFrame, name: str, base: str) -> pl.DataFrame:
    """The words that all members of one arm of a pool have."""
    return (
        pairs.unique([*_POOL, name])
        .select(*_POOL, shared=_words(name, base), size=pl.len().over(_POOL))
        .explode("shared")
        .filter(pl.len().over(*_POOL, "shared") == pl.col("size"))
        .group_by(_POOL)
        .agg("shared")
    )
