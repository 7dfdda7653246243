"""Which rows are one randomized comparison, however HemOnc lists, names and files it.

A pair is one treatment against another, in that order. Pairs are linked in two steps:

1. Into a pool, whose first treatments are one arm and whose second are the other. A trial that lets
   doctors choose among chemotherapies has such an arm, and HemOnc gives each member a row.
2. Into a comparison: one pool under several contexts, diseases or procedures, and several pools
   with one result, such as the phases or the backbones of a treatment.

Merging two true comparisons is worse than keeping a repeat, so each link needs a sign in the table.
"""

import polars as pl

from ....facts import ENDPOINT_KEY, VERSION, inverse
from ....rules.estimates import distance_from_one
from ....rules.model import Rules
from ...components import components, links_within
from ..sides import both_ways, key, of_mirror, shares
from .links import across_filings, listed_together, same_result

_LABELLED = pl.col("answer").is_not_null()


def identify(rows: pl.DataFrame, rules: Rules) -> pl.DataFrame:
    """Add `matchup`, the pool facing either way, and a number for each arm of the comparison."""
    sides = _sides(rows)
    # One pair and its mirror have nothing to be pooled with, and most rows repeat a result.
    distinct = sides.filter(_LABELLED, pl.col("finding").is_first_distinct())
    several = distinct.filter(pl.col("pair").n_unique().over("study") > 2)
    shared = same_result(several, rules)
    pool = _pools(sides, several, shared) if rules.switches.merge_pooled_arms else pl.col("pair")
    sides = sides.with_columns(pool=pool)
    sides = sides.with_columns(node=key("pool", "disease", "context").rank("dense"))
    arm = _comparisons(sides, shared, rules)
    either_way = pl.min_horizontal("pool", of_mirror(pl.col("pool")))
    matchup = sides.select(pl.col("source_row").min().over(either_way)).to_series()
    return rows.with_columns(
        matchup=matchup.head(rows.height).cast(pl.UInt64),
        regimen_arm=arm.head(rows.height),
        comparator_arm=arm.tail(rows.height),
    )


def _sides(rows: pl.DataFrame) -> pl.DataFrame:
    """Each row both ways, with numbers that are the same from a row and from its mirror row."""
    ratio, low, high = (
        (distance_from_one(pl.col(name), pl.col("turned")) * 100).round().cast(int, strict=False)
        for name in ("estimate", "low", "high")
    )
    kept = ("source_row", "substudy", "disease", "context", "endpoint", "endpoint_type", "version")
    sides = both_ways(
        rows.with_columns(endpoint=ENDPOINT_KEY, version=VERSION),
        *kept,
        "biomarker",
        "estimate",
        base="{arm}_base",
        opponent_base="{other}_base",
        own="{arm}_figure",
        other="{other}_figure",
        answer=(pl.col("answer"), inverse(pl.col("answer"))),
        low=(pl.col("estimate_low"), pl.col("estimate_high")),
        high=(pl.col("estimate_high"), pl.col("estimate_low")),
    )
    sides = sides.with_columns(
        pair=key("study", "member", "opponent").rank("dense"),
        record=key("source_row", "turned"),
        result=key("study", "endpoint", "answer"),
        ratio=distance_from_one(pl.col("estimate"), pl.col("turned")),
        figures=pl.when(pl.col("own") != pl.col("other")).then(key("own", "other")),
        interval=pl.when(low.is_not_null(), high.is_not_null()).then(key(ratio, low, high)),
    )
    numbers = pl.coalesce("interval", key(ratio, "figures"))
    sides = sides.with_columns(numbers=pl.when(pl.col("ratio").is_not_null()).then(numbers))
    return sides.with_columns(finding=key("pair", "result", "interval", "figures", "numbers"))


def _pools(sides: pl.DataFrame, several: pl.DataFrame, shared: pl.DataFrame) -> pl.Expr:
    """Each side's pool. Where links put a treatment in both arms, each list stands alone.

    That happens in a factorial trial, which pools the same arms in two ways.
    """
    listed = sides.select("study", "member", "record", "pair", "answer").drop_nulls("answer")
    listed = listed.filter(pl.col("record").is_duplicated())
    groups = [*listed_together(listed, several), shared.select("sign", "opponent", node="pair")]
    signs = pl.concat(map(links_within, groups)).unique()
    # What links two pairs also links their mirrors.
    pairs = sides.select("pair", mirror=of_mirror(pl.col("pair")))
    mirror_of = pl.zeros(sides["pair"].n_unique() + 1, pl.UInt32, eager=True).scatter(*pairs)
    mirrored = signs.select(
        pl.lit(mirror_of).gather(pl.col(end)).alias(end) for end in signs.columns
    )
    linked = pl.concat(
        [signs, mirrored, links_within(listed.select("record", node="pair"))]
    ).unique()
    pool = pl.lit(components(len(mirror_of), linked).gather(sides["pair"]))
    tangled = shares(pool, key(pool, "opponent").is_in(key(pool, "member").implode()))
    alone = key("pair").sum().over("record")
    return pl.when(tangled | ~_LABELLED).then(alone).otherwise(pool)


def _comparisons(sides: pl.DataFrame, shared: pl.DataFrame, rules: Rules) -> pl.Series:
    """Each side's comparison. A node is a pool under one disease and context."""
    switches = rules.switches
    filings = across_filings(sides.filter(_LABELLED), rules)
    shared = shared.filter("strong", switches.merge_repeats and switches.merge_pooled_arms)
    # One pool's biomarker would be carried over to the other's treatments.
    one_result = links_within(
        sides.select("node", "finding", "biomarker", "context")
        .join(shared.select("finding", "sign"), "finding")
        .select(
            "node",
            "sign",
            pl.col("biomarker").min().over("node"),
            context=pl.when(not switches.merge_contexts).then("context"),
        )
    )

    def grouped(linked: pl.DataFrame) -> pl.Series:
        size = sides["node"].n_unique() + 1
        return components(size, linked.select("node", "node_right"), one_result)

    # A row without numbers fits both of two filings that each have their own result.
    group = pl.lit(grouped(filings.filter("linked")))
    one, other = group.gather(pl.col("node")), group.gather(pl.col("node_right"))
    bridged = shares(one, (one == other) & ~pl.col("linked"))
    return grouped(filings.filter("linked", ~bridged | pl.col("sure"))).gather(sides["node"])
