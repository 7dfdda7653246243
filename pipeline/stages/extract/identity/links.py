"""The signs in the table that two pairs, or two filings, are one comparison."""

import polars as pl

from ....rules.estimates import RATIO_TOLERANCE
from ....rules.filings import disease_table
from ....rules.model import Rules
from ....rules.phrases import is_one_of, matching
from ..sides import BOTH_ARMS, key, shares, varies, with_words

_member, _numbers = pl.col("member"), pl.col("numbers")


def same_result(sides: pl.DataFrame, rules: Rules) -> pl.DataFrame:
    """Groups of sides, by `sign`, that give one result for several pairs.

    They have the very same numbers, or they meet one opponent alike and an umbrella name such as
    "Best available therapy" is among them. A `strong` sign needs no opponent in common.
    """
    sides = sides.select(
        *("finding", "pair", "result", "endpoint", "answer", "interval", "figures", "numbers"),
        umbrella=matching(sides, "member", is_one_of(_member, rules.umbrella_names)),
        member=key("study", "member"),
        opponent=key("study", "opponent"),
    )
    umbrella = pl.col("umbrella")
    interval, figures, meeting = pl.col("interval"), pl.col("figures"), key("result", "opponent")
    # An umbrella's row may word the endpoint otherwise, which is enough if a pair has one answer.
    verdict, unanimous = key("opponent", "answer"), pl.col("unanimous")
    # Each sign where it holds, and what must not differ among the sides that show it.
    signs = (
        (pl.when(interval.is_not_null()).then(key("result", interval)), figures),
        (pl.when(figures.is_not_null()).then(key("result", figures)), _numbers),
        # Two results can have one ratio by chance, but hardly against one opponent.
        (pl.when(_numbers.is_not_null()).then(key(meeting, _numbers)), _numbers),
        (pl.when(shares(meeting, umbrella)).then(meeting), _numbers),
        (pl.when(shares(verdict, umbrella & unanimous), unanimous).then(verdict), _numbers),
    )
    # A number that was copied to the wrong row would tie a disputed pair to a sound one.
    undisputed = sides.remove(varies("result", key("pair", "endpoint")))
    undisputed = undisputed.with_columns(unanimous=~varies("answer", "pair"))
    kept = ("finding", "pair", "member", "opponent")
    groups = pl.concat(
        undisputed.select(*kept, sign=sign, rest=rest, strong=number < 2).drop_nulls("sign")
        for number, (sign, rest) in enumerate(signs)
    )
    groups = groups.filter(varies("pair", "sign"), ~varies("rest", "sign"))
    # Arms that the study compares with each other were randomized apart. A factorial trial is the
    # exception, since it sets two of its arms together against two others.
    meetings = sides.select(arm="member", rival="opponent").unique()
    members, opponents = key("sign", "member"), key("sign", "opponent")
    in_both = shares("sign", members.is_in(opponents.implode()))
    signed = groups.select("sign", "member", "opponent", in_both=in_both).unique()
    apart = []
    for role, other in (("member", "opponent"), ("opponent", "member")):
        arms = signed.filter(pl.col("in_both") | ~varies(other, "sign")).select("sign", arm=role)
        rivals = arms.join(meetings, "arm").select("sign", arm="rival")
        apart.append(rivals.join(arms, ["sign", "arm"], "semi"))
    return groups.join(pl.concat(apart), "sign", "anti")


def listed_together(listed: pl.DataFrame, sides: pl.DataFrame) -> list[pl.DataFrame]:
    """Members of one list are also one arm where they fare alike against another opponent.

    So are they where each meets its own counterpart: "A and X|B and X" against A, and against B.
    """
    lists = (
        listed.filter(varies("member", "record"))
        .group_by("record")
        .agg("member", list=key("study", "member").unique().sum(), study=pl.col("study").first())
        .unique("list")
        .select("list", "study", _member.list.unique(), members="member")
        .explode("member")
    )
    added, removed = (
        pl.col(a).list.set_difference(b).list.sort().list.join(" ")
        for a, b in (("ours", "theirs"), ("theirs", "ours"))
    )
    meetings = (
        sides.join(lists, ["study", "member"], "semi")
        .group_by(node="pair")
        .agg(
            pl.col("study", "member", "opponent", "base", "opponent_base").first(),
            answers=pl.col("result").unique().sum(),
            estimates=_numbers.unique().sum().replace(0, None),
        )
        .pipe(with_words, **BOTH_ARMS)
        .with_columns(contrast=key(added, removed))
        .drop(BOTH_ARMS)
        .join(lists, ["study", "member"])
        .remove(pl.col("members").list.contains(pl.col("opponent")))
    )
    linked = [meetings.with_columns(link=key("list", by)) for by in ("opponent", "contrast")]
    unlike = varies("answers", "link") | varies("estimates", "link")
    return [frame.remove(unlike).select("node", "link") for frame in linked]


def across_filings(sides: pl.DataFrame, rules: Rules) -> pl.DataFrame:
    """Each two nodes of one pool: whether they are `linked`, and `sure` to be."""
    context, endpoint = pl.col("context"), pl.col("endpoint")
    vague = matching(sides, "context", is_one_of(context, rules.general_contexts))
    results = sides.filter(varies("node", "pool")).with_columns(
        words=pl.when(vague).then([]).otherwise(context.str.to_lowercase().str.split(" ")),
        # HemOnc files the result of a subgroup, such as brain metastases, under no line of therapy.
        subgroup=(vague & ~shares("node", pl.col("endpoint_type").ne_missing("Secondary")))
        | ~shares("node", ~endpoint.str.contains("(?i)subgroup")),
    )
    results = results.unique(["node", "result", "version", "ratio", "figures", "substudy"])
    # Two diseases that differ in their pairs or answers were analysed apart.
    profiles = sides.group_by("study", "disease").agg(profile=key("pool", "answer").unique().sum())
    results = results.join(profiles, ["study", "disease"])
    results = results.join(disease_table(results["disease"], rules), "disease")

    def same(column: str) -> pl.Expr:
        return pl.col(column) == pl.col(f"{column}_right")

    def either(column: str) -> pl.Expr:
        return pl.col(column) | pl.col(f"{column}_right")

    shared_words = pl.col("words").list.set_intersection("words_right").list.len()
    nested = shared_words == pl.min_horizontal(pl.col("words", "words_right").list.n_unique())
    gap = pl.when(same("endpoint")).then((pl.col("ratio") - pl.col("ratio_right")).abs())
    # A later report may change a result. Under a context that is neither a general nor a specific
    # form of the first, though, it is more likely another randomization.
    revision = same("endpoint") & ~same("version") & nested & same("disease")
    other_figures = same("endpoint") & gap.is_null() & ~same("figures") & ~same("disease")
    facts = {
        "same_numbers": (gap <= RATIO_TOLERANCE) | (same("endpoint") & same("figures")),
        "two_results": (~revision & (gap > RATIO_TOLERANCE)) | other_figures | ~same("substudy"),
        "agree": same("result") | revision,
        "filed_alike": same("family") | same("profile"),
        "shared_endpoint": same("endpoint"),
        "one_disease": same("disease"),
        "within": nested & (same("disease") | (same("family") & either("is_general"))),
        "subgroup": ~same("subgroup") & same("family"),
        "procedure": either("procedure"),
        "allowed": (same("context") | rules.switches.merge_contexts)
        & (same("disease") | rules.switches.merge_repeats),
    }
    has = {name: pl.col(name) for name in facts}
    compatible = has["agree"] | (has["within"] & ~has["shared_endpoint"])
    one = (
        has["same_numbers"]
        | has["subgroup"]
        | (compatible & has["filed_alike"] & ~has["two_results"])
    )
    return (
        results.join(results, "pool")
        .filter(pl.col("node") < pl.col("node_right"))
        .select("node", "node_right", **facts)
        .group_by("node", "node_right")
        .agg(pl.all().any())
        .with_columns(
            linked=(one & has["allowed"]) | has["procedure"],
            sure=has["same_numbers"] | has["procedure"] | (has["agree"] & has["one_disease"]),
        )
    )
