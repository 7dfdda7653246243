"""Naming the two arms of a comparison that has several pairs of treatments."""

import polars as pl

from ...facts import ARMS
from ..result import Sieve
from .sides import BOTH_ARMS, both_ways, key, varies, with_words

MOST_NAMED = 3
OVERLAPPING = "compares a treatment with itself"
_NAMES = ("arm", "member", "opponent", "base", "opponent_base")
_COLUMNS = {"name": "", "modifiers": "_modifier", "aliases": "_aliases", "members": "_members"}


def name_arms(rows: pl.DataFrame, sieve: Sieve) -> pl.DataFrame:
    """From one row for each pair of members back to one for each record, with its arms' names."""
    own = {name: f"{{arm}}_{name}" for name in ("arm", "base", "modifier", "aliases")}
    pairs = both_ways(
        rows, "disease", "context_rank", "matchup", opponent_base="{other}_base", **own
    )
    pairs = pairs.with_columns(pair=key("member", "opponent", pl.col("aliases").list.first()))
    pairs = pairs.filter(varies("pair", "arm"))
    arms = _arms(
        pairs.filter(pl.struct(pl.exclude("aliases", "turned")).hash().is_first_distinct())
    )

    records = rows.filter(pl.col("source_row").is_first_distinct())
    for arm in ARMS:
        found = records.select(arm=f"{arm}_arm").join(arms, "arm", "left", maintain_order="left")
        records = records.with_columns(
            pl.when(found["name"].is_null()).then(arm + suffix).otherwise(found[column])
            for column, suffix in _COLUMNS.items()
        ).with_columns(pooled=pl.col("pooled") | found["members"].is_not_null())
    return sieve.drop(records, {OVERLAPPING: pl.lit(found["overlaps"])})


def _arms(pairs: pl.DataFrame) -> pl.DataFrame:
    """Each arm's name, members, modifiers and aliases, and whether it `overlaps` the other."""
    member, names = pl.col("member"), ("member", "opponent")
    # "A" adds nothing to "A (high-dose)" or to "A, then B".
    stem = member.str.extract(r"^(.*)(?: \([^()]*\)$|, then )")
    pool = ("arm", "matchup")
    pairs = pairs.with_columns(
        said=key(*pool, member).is_in(key(*pool, stem).implode()),
        overlaps=key("arm", member).is_in(key("arm", "opponent").implode()),
    )
    # Of several phases or backbones, that under the best context and the plainest disease names all.
    order = (
        "context_rank",
        pl.col("disease").str.len_chars(),
        -key(*names).n_unique().over(pool).cast(int),
        # Two pools can have a pair in common, so it takes all their pairs to break a tie.
        pl.concat_str(pl.min_horizontal(names), pl.max_horizontal(names), separator="\t")
        .unique()
        .sort()
        .str.join("\t")
        .over(pool),
    )
    pairs = pairs.sort(*order, "matchup").with_columns(
        chosen=pl.col("matchup") == pl.col("matchup").first().over("arm"),
        same_phase=pl.col("context_rank") == pl.col("context_rank").first().over("arm"),
    )
    named, members, modifiers = pl.col("named"), pl.col("members"), pl.col("modifiers")
    others = pl.when(named.list.len() > MOST_NAMED).then(pl.lit(" or others")).otherwise(pl.lit(""))
    listed = named.list.head(MOST_NAMED).list.join(" or ") + others
    chosen, telling = pl.col("chosen"), ~pl.col("said")
    return (
        pairs.group_by("arm")
        .agg(
            named=member.filter(chosen, telling).unique().sort(),
            members=member.filter(chosen | pl.col("same_phase"), telling).unique().sort(),
            modifiers=pl.col("modifier").filter(chosen).unique().sort(),
            aliases=pl.col("aliases").explode().append(member).unique(),
            overlaps=pl.col("overlaps").any(),
        )
        .join(
            _representatives(pairs.filter("chosen").select(_NAMES).unique(["arm", *names])),
            "arm",
            "left",
        )
        .select(
            "arm",
            "aliases",
            "overlaps",
            pl.when(members.list.len() > 1).then(members),
            modifiers.list.join("|").replace("", None),
            name=pl.coalesce("representative", listed),
        )
    )


def _representatives(pairs: pl.DataFrame) -> pl.DataFrame:
    """Where two arms are the same backbones with and without a drug or dose, the closest pair."""
    ours, theirs = pl.col("ours"), pl.col("theirs")
    pairs = (
        pairs.filter(pl.col("arm").is_duplicated())
        .pipe(with_words, **BOTH_ARMS)
        .with_columns(
            added=ours.list.set_difference(theirs), removed=theirs.list.set_difference(ours)
        )
    )
    added, removed = (pl.col(name).list.len() for name in ("added", "removed"))

    def marks_its_arm(difference: str, among: str) -> pl.Expr:
        """Whether all members of the arm have the words that this one differs by."""
        in_all = (
            pairs.select("arm", word=among, size=pl.len().over("arm"))
            .explode("word")
            .filter(pl.len().over("arm", "word") == pl.col("size"))
            .group_by("arm")
            .agg("word")
        )
        shared = pairs.select("arm").join(in_all, "arm", "left", maintain_order="left")["word"]
        return pl.col(difference).list.set_difference(shared.fill_null([])).list.len() == 0

    # "A and X" against "A or B" may be a free choice of control, so it takes two backbones with X.
    with_and_without = pl.any_horizontal(
        pl.col("base") == pl.col("opponent_base"),
        (removed == 0) & (pl.col("member").n_unique().over("arm") > 1),
        (added == 0) & (pl.col("opponent").n_unique().over("arm") > 1),
    )
    names = ("member", "opponent")
    return (
        pairs.filter(
            with_and_without,
            added + removed > 0,
            marks_its_arm("added", "ours"),
            marks_its_arm("removed", "theirs"),
        )
        # Each key is the same for a pair and its mirror, so both arms choose the same pair.
        .sort(added + removed, pl.min_horizontal(names), pl.max_horizontal(names), "arm")
        .unique("arm", keep="first")
        .select("arm", representative="member")
    )
