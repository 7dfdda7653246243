"""Which rows are one randomized comparison, however HemOnc lists, names and files it.

A pair is one treatment against another, in that order. Pairs are linked in two steps:

1. Into a pool, whose first treatments are one arm and whose second are the other. A trial that lets
   doctors choose among chemotherapies has such an arm, and HemOnc gives each member a row.
2. Into a comparison: one pool under several contexts, diseases or procedures, and several pools
   with one result, such as the phases or the backbones of a treatment.

Merging two true comparisons is worse than keeping a repeat, so each link needs a sign in the table.
"""

import polars as pl

from ...facts import ENDPOINT_KEY, VERSION, inverse
from ...rules.estimates import RATIO_TOLERANCE, distance_from_one
from ...rules.filings import context_table, disease_table
from ...rules.model import Rules
from ...rules.phrases import is_one_of
from ..components import components
from .sides import both_ways, key, of_mirror, words

_RESULT = ("study", "endpoint", "answer")
_member, _numbers = pl.col("member"), pl.col("numbers")


def identify(rows: pl.DataFrame, rules: Rules) -> pl.DataFrame:
    """Row for row: `pool` and `comparison`, each also for the row turned around (`mirror_`)."""
    sides = _sides(rows)
    # Most studies have one pair under one disease and context, and so nothing to link.
    filed = key("disease", "context", pl.min_horizontal("pair", of_mirror(pl.col("pair"))))
    open_to_links = (filed.min().over("study") != filed.max().over("study")) & pl.col(
        "answer"
    ).is_not_null()
    sides = sides.with_columns(open=open_to_links)
    shared = _shared_results(sides.filter("open"), rules)

    pool = _pools(sides, shared) if rules.switches.merge_pooled_arms else sides["pair"]
    sides = sides.with_columns(pool=pool)
    sides = sides.with_columns(node=key("pool", "disease", "context").rank("dense"))
    comparison = _comparisons(sides, shared, rules)
    found = sides.select("pool", comparison=comparison)
    return found.head(rows.height).hstack(
        found.tail(rows.height).select(pl.all().name.prefix("mirror_"))
    )


def _sides(rows: pl.DataFrame) -> pl.DataFrame:
    """Each row both ways, with numbers that are the same from a row and from its mirror row."""

    def turning(ours: str, theirs: str) -> tuple[pl.Expr, pl.Expr]:
        return (
            distance_from_one(pl.col(ours), pl.lit(False)),
            distance_from_one(pl.col(theirs), pl.lit(True)),
        )

    ratio, low, high = (
        (pl.col(name) * 100).round().cast(pl.Int64, strict=False)
        for name in ("ratio", "low", "high")
    )
    own, other = pl.col("own"), pl.col("other")
    interval = pl.when(low.is_not_null(), high.is_not_null()).then(key(ratio, low, high))
    figures = pl.when(own != other).then(key(own, other))
    return (
        both_ways(
            rows.with_columns(endpoint=ENDPOINT_KEY, version=VERSION),
            *("source_row", "disease", "context", "endpoint", "endpoint_type", "version"),
            "substudy",
            base="{arm}_base",
            opponent_base="{other}_base",
            answer=(pl.col("answer"), inverse(pl.col("answer"))),
            ratio=turning("estimate", "estimate"),
            low=turning("estimate_low", "estimate_high"),
            high=turning("estimate_high", "estimate_low"),
            own="{arm}_figure",
            other="{other}_figure",
        )
        .with_row_index("side")
        .with_columns(
            pair=key("study", "member", "opponent").rank("dense"),
            figures=figures,
            interval=interval,
            numbers=pl.when(ratio.is_not_null()).then(pl.coalesce(interval, key(ratio, figures))),
        )
        .drop("low", "high", "own", "other")
    )


def _shared_results(sides: pl.DataFrame, rules: Rules) -> pl.DataFrame:
    """Groups of sides, by `sign`, that give one result for several pairs.

    They have the very same numbers, or they meet one opponent alike and an umbrella name such as
    "Best available therapy" is among them.
    """
    umbrellas = sides.select(_member.unique()).filter(is_one_of(_member, rules.umbrella_names))
    meeting = key(*_RESULT, "opponent")
    under_umbrella = _member.is_in(umbrellas["member"].implode()).any().over(meeting)
    # A number that was copied to the wrong row would tie a disputed pair to a sound one.
    sides = sides.filter(pl.col("answer").n_unique().over(key("pair", "endpoint")) == 1)
    interval, figures = pl.col("interval"), pl.col("figures")
    # Each sign, when it holds, and what must not differ among the sides that show it.
    signs = (
        (key(*_RESULT, interval), interval.is_not_null(), figures),
        (key(*_RESULT, figures), figures.is_not_null(), _numbers),
        # Two results can have one ratio by chance, but hardly against one opponent.
        (key(meeting, _numbers), _numbers.is_not_null(), _numbers),
        (meeting, under_umbrella, _numbers),
    )
    groups = (
        pl.concat(
            sides.filter(holds).select(
                "side", "study", "pair", "member", "opponent", sign=sign, rest=rest
            )
            for sign, holds, rest in signs
        )
        .filter(pl.col("pair").n_unique().over("sign") > 1)
        .filter(pl.col("rest").drop_nulls().n_unique().over("sign") <= 1)
    )
    # Arms that the study compares with each other were randomized apart. A factorial trial is the
    # exception, since it sets two of its arms together against two others.
    meetings = sides.select("study", arm="member", rival="opponent").unique()
    for role, other in (("member", "opponent"), ("opponent", "member")):
        alone = pl.col(other).n_unique().over("sign") == 1
        in_both = key("sign", role).is_in(key("sign", other).implode()).any().over("sign")
        arms = groups.filter(alone | in_both).select("study", "sign", arm=role).unique()
        rivals = arms.join(meetings, ["study", "arm"]).select("sign", arm="rival")
        groups = groups.join(rivals.join(arms, ["sign", "arm"]), "sign", "anti")
    return groups.select("side", "sign", "opponent")


def _pools(sides: pl.DataFrame, shared: pl.DataFrame) -> pl.Series:
    """Each side's pool. Where links put a treatment in both arms, each list stands alone.

    That happens in a factorial trial, which pools the same arms in two ways.
    """
    labelled = sides.filter("open").with_columns(record=key("source_row", "turned"))
    pair = sides["pair"]
    links = [
        labelled.select("record", node="pair"),
        *_listed_together(labelled),
        shared.select("sign", "opponent", node=pair.gather(shared["side"])),
    ]
    # What links two pairs also links their mirrors.
    mirror_of = pl.zeros(sides.height + 1, pl.UInt32, eager=True).scatter(
        pair, sides.select(of_mirror(pl.col("pair"))).to_series()
    )
    links += [frame.with_columns(node=mirror_of.gather(frame["node"])) for frame in links[1:]]
    sides = sides.with_columns(pool=components(len(mirror_of), links).gather(pair))
    in_both = key("pool", "opponent").is_in(key("pool", "member").implode())
    tangled = pl.col("pool").is_in(pl.col("pool").filter(in_both).implode())
    alone = key("pair").sum().over(key("source_row", "turned"))
    pool = pl.when(tangled | pl.col("answer").is_null()).then(alone).otherwise(key("pool"))
    return sides.select(pool.rank("dense")).to_series()


def _listed_together(sides: pl.DataFrame) -> list[pl.DataFrame]:
    """Members of one list are also one arm where they fare alike against another opponent.

    So are they where each meets its own counterpart: "A and X|B and X" against A, and against B.
    """
    lists = (
        sides.filter(pl.col("record").is_duplicated())
        .group_by("study", "record")
        .agg(members=_member.unique().sort())
        .filter(pl.col("members").list.len() > 1)
        .select("study", "members")
        .unique()
        .with_row_index("list")
    )
    pairs = (
        sides.join(lists, "study", "semi")
        .group_by(node="pair")
        .agg(
            pl.col("study", "member", "opponent", "base", "opponent_base").first(),
            answers=key("endpoint", "answer").unique().sum(),
            estimates=_numbers.unique().sum().replace(0, None),
        )
        .with_columns(ours=words("member", "base"), theirs=words("opponent", "opponent_base"))
    )
    added, removed = (
        pl.col(a).list.set_difference(b).list.sort().list.join(" ")
        for a, b in (("ours", "theirs"), ("theirs", "ours"))
    )
    meetings = (
        lists.with_columns(member="members")
        .explode("member")
        .join(pairs.with_columns(contrast=key(added, removed)), ["study", "member"])
        .remove(pl.col("members").list.contains(pl.col("opponent")))
    )
    alike = (pl.col("answers").n_unique() == 1) & (pl.col("estimates").drop_nulls().n_unique() <= 1)
    return [
        meetings.filter(alike.over("list", by)).select("node", "list", by)
        for by in ("opponent", "contrast")
    ]


def _comparisons(sides: pl.DataFrame, shared: pl.DataFrame, rules: Rules) -> pl.Series:
    """Each side's comparison. A node is a pool under one disease and context."""
    switches = rules.switches
    filings = _filings(sides.filter("open"), rules)
    same_result = sides[shared["side"]].select(
        "node", shared["sign"], context=pl.when(not switches.merge_contexts).then("context")
    )
    if not (switches.merge_repeats and switches.merge_pooled_arms):
        same_result = same_result.clear()

    def grouped(links: pl.DataFrame) -> pl.Series:
        ends = links.with_row_index("link").unpivot(["node", "node_right"], index="link")
        return components(sides.height + 1, [ends.select("link", node="value"), same_result])

    links = filings.filter("linked")
    group = grouped(links)
    # A row without numbers fits both of two diseases that each have their own result.
    bridged = filings.filter(
        "apart", group.gather(filings["node"]) == group.gather(filings["node_right"])
    )
    doubtful = group.gather(links["node"]).is_in(group.gather(bridged["node"]).implode())
    if doubtful.any():
        group = grouped(links.filter(~doubtful | pl.col("sure")))
    return group.gather(sides["node"])


def _filings(sides: pl.DataFrame, rules: Rules) -> pl.DataFrame:
    """Each two nodes of one pool: whether they are `linked`, `sure` to be, or surely `apart`."""
    results = (
        sides.filter(pl.col("node").n_unique().over("pool") > 1)
        .with_columns(lesser=(pl.col("endpoint_type") == "Secondary").all().over("node"))
        .select(
            "pool",
            "node",
            "disease",
            "context",
            "lesser",
            *("endpoint", "answer", "version"),
            "ratio",
            "figures",
            "substudy",
        )
        .unique()
    )
    results = results.join(context_table(results["context"], rules), "context").join(
        disease_table(results["disease"], rules), "disease"
    )

    def same(column: str) -> pl.Expr:
        return pl.col(column) == pl.col(f"{column}_right")

    def either(column: str) -> pl.Expr:
        return pl.col(column) | pl.col(f"{column}_right")

    shared_words = pl.col("words").list.set_intersection("words_right").list.len()
    nested = shared_words == pl.min_horizontal(pl.col("words", "words_right").list.len())
    kindred = same("disease") | (same("family") & either("general"))
    gap = pl.when(same("endpoint")).then((pl.col("ratio") - pl.col("ratio_right")).abs())
    # A later report may change a result. Under a context that is neither a general nor a specific
    # form of the first, though, it is more likely another randomization.
    revision = same("endpoint") & ~same("version") & nested & same("disease")
    other_figures = same("endpoint") & gap.is_null() & ~same("figures") & ~same("disease")
    same_estimate = (gap <= RATIO_TOLERANCE).any()
    two_results = ((~revision & (gap > RATIO_TOLERANCE)) | other_figures | ~same("substudy")).any()
    agree = ((same("endpoint") & same("answer")) | revision).any()
    other_endpoints = ~same("endpoint").any() & (nested & kindred).first()
    # HemOnc files the result of a subgroup, such as brain metastases, under no line of therapy.
    subgroup = (~same("subgroup") & same("family")).first()
    allowed = (pl.lit(rules.switches.merge_contexts) | same("context")) & (
        pl.lit(rules.switches.merge_repeats) | same("disease")
    )
    results = results.with_columns(
        general=pl.col("disease") == pl.col("family"),
        subgroup=(pl.col("lesser") & (pl.col("words").list.len() == 0))
        | pl.col("endpoint").str.contains("(?i)subgroup").all().over("node"),
    )
    one = same_estimate | subgroup | ((agree | other_endpoints) & ~two_results)
    return (
        results.join(results, "pool")
        .filter(pl.col("node") < pl.col("node_right"))
        .group_by("node", "node_right")
        .agg(
            linked=(one & allowed.first()) | either("procedure").first(),
            sure=same_estimate | (agree & same("disease").first()) | either("procedure").first(),
            apart=~one & ~either("procedure").first(),
        )
    )
