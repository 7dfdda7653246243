"""Which pairs of treatments belong to one randomized comparison.

A trial that lets doctors choose among chemotherapies has one arm with several members, and HemOnc
gives each member a row of its own. Here a pair is one treatment against another, in that order.
Pairs that are linked form a pool: their first treatments are one arm, and their second the other.
"""

import polars as pl

from ...facts import ENDPOINT_KEY, inverse
from ...rules.estimates import distance_from_one
from ..components import components

_NUMBERS = ("estimate", "estimate_low", "estimate_high", "regimen_figure", "comparator_figure")


def pool_pairs(rows: pl.DataFrame) -> pl.DataFrame:
    """Row for row: `pool`, and `mirror_pool`, which holds the same pairs facing the other way."""
    sides = _both_ways(rows).with_columns(
        node=pl.struct("study", "member", "opponent").rank("dense")
    )
    labelled = sides.drop_nulls("answer")
    pairs = labelled.group_by("node").agg(
        pl.col("study", "member", "opponent").first(),
        answers=pl.format("{}: {}", "endpoint", "answer").unique().sort().str.join("|"),
        estimates=pl.col("numbers").drop_nulls().unique().sort().str.join("|"),
    )
    links = [
        labelled.select("node", "source_row", "turned"),
        _listed_together(sides, pairs),
        _same_estimate(labelled),
    ]
    # What links two pairs also links their mirrors.
    mirror_of = pl.Series("node", [0] * (sides.height + 1), pl.UInt32).scatter(
        sides["node"], sides["node"].gather(_mirror_rows(rows.height))
    )
    links += [frame.with_columns(mirror_of.gather(frame["node"])) for frame in links[1:]]
    pool = components(len(mirror_of), links).gather(sides["node"]).cast(pl.Int64)
    pool = _untangle(sides.with_columns(pool=pool))
    return pl.DataFrame({"pool": pool.head(rows.height), "mirror_pool": pool.tail(rows.height)})


def _mirror_rows(height: int) -> pl.Series:
    return (pl.int_range(2 * height, eager=True) + height) % max(1, 2 * height)


def _both_ways(rows: pl.DataFrame) -> pl.DataFrame:
    """Each row as it faces, then each turned around."""

    def facing(turned: bool) -> pl.DataFrame:
        member, opponent = ("comparator", "regimen") if turned else ("regimen", "comparator")
        return rows.select(
            "study",
            "source_row",
            endpoint=ENDPOINT_KEY,
            member=member,
            opponent=opponent,
            answer=inverse(pl.col("answer")) if turned else "answer",
            numbers=_numbers(turned),
            turned=pl.lit(turned),
        )

    return pl.concat([facing(False), facing(True)])


def _numbers(turned: bool) -> pl.Expr:
    """A result's numbers as text, the same from a row and from its mirror row. Null if no ratio."""
    estimate, low, high, own, other = (pl.col(name) for name in _NUMBERS)
    if turned:
        low, high, own, other = high, low, other, own

    def rounded(ratio: pl.Expr) -> pl.Expr:
        return (distance_from_one(ratio, pl.lit(turned)) * 100).round().cast(pl.Int64, strict=False)

    # Two arms can have one ratio by chance, but hardly one interval or one pair of medians too.
    rest = pl.coalesce(
        pl.format("{} to {}", rounded(low), rounded(high)),
        pl.format("{} against {}", own, other),
        pl.lit(""),
    )
    return pl.format("{} {}", rounded(estimate), rest)


def _listed_together(sides: pl.DataFrame, pairs: pl.DataFrame) -> pl.DataFrame:
    """Members of one list are also one arm against another opponent, if they fare alike there."""
    lists = (
        sides.filter(pl.len().over("source_row", "turned") > 1)
        .group_by("study", "source_row", "turned")
        .agg(members=pl.col("member").unique().sort())
        .filter(pl.col("members").list.len() > 1)
        .select("study", "members")
        .unique()
        .with_row_index("list")
    )
    estimates = pl.col("estimates")
    alike = (pl.col("answers").n_unique() == 1) & (
        estimates.filter(estimates != "").n_unique() <= 1
    )
    meetings = (
        lists.with_columns(member="members")
        .explode("member")
        .join(pairs, ["study", "member"])
        .remove(pl.col("members").list.contains(pl.col("opponent")))
        .filter(alike.over("list", "opponent"))
    )
    return meetings.select("node", "list", "opponent")


def _same_estimate(labelled: pl.DataFrame) -> pl.DataFrame:
    """Treatments that meet one opponent with the very same estimate were analysed as one arm."""
    result = ("study", "opponent", "endpoint", "numbers", "answer")
    # A number that was copied to the wrong row would tie a disputed pair to a sound one.
    undisputed = pl.col("answer").n_unique().over("node", "endpoint") == 1
    return labelled.filter(undisputed).drop_nulls("numbers").select("node", *result)


def _untangle(sides: pl.DataFrame) -> pl.Series:
    """Each row's pool. Where links put a treatment in both arms, each record stands alone.

    That happens in a factorial trial, which pools the same arms in two ways.
    """
    members = sides.select("pool", treatment="member").unique()
    tangled = sides.join(members, left_on=["pool", "opponent"], right_on=["pool", "treatment"])
    alone = pl.col("pool").is_in(tangled["pool"].implode()) | pl.col("answer").is_null()
    own_pool = -2 * pl.col("source_row") - pl.col("turned").cast(pl.Int64)
    return sides.select(pl.when(alone).then(own_pool).otherwise("pool")).to_series()
