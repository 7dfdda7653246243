"""Drawing locality partners without comparing all pairs.

What an update wants of its partner is four values: a scope to lie `within`, a smaller scope to lie
`outside`, a `cutoff` day, and an answer to `avoid`. Scopes nest (everything, group, disease,
condition), so binary search can count the candidates that fit. Candidates then sit on a ring in
the order of their digests, and each update looks on from a point of its own. A new study thus
disturbs only its neighbours on the ring.
"""

import polars as pl

from ..facts import LABELS, PMID_LIST, draw, with_pair

MIN_CANDIDATES = 10
MIN_AGE = "-3y"
# Choosing among several evens out the ring's uneven gaps.
SHORTLIST = 6
# Candidates looked at in one round, per update. It bounds memory.
ROUND_SIZE = 8

SCOPES = ("world", "group", "disease", "condition")
NO_ANSWER, ANY_ANSWER = len(LABELS), len(LABELS) + 1
DAYS = 1 << 23  # more than any date's number
PREFERENCES = {
    "the same group": {"within": pl.col("group")},
    "another disease": {"outside": pl.col("disease")},
    "at least three years older": {"cutoff": pl.col("old_enough")},
    "another answer": {"avoid": pl.col("answer")},
}
_WISH = ("within", "outside", "cutoff", "avoid")


def draw_partners(updates: pl.DataFrame, seed: int) -> pl.Series:
    """The id of each update's partner, or null where none is eligible."""
    coded = _encode(updates, seed)
    candidates = coded.remove("conflicting_edit")
    if candidates.is_empty():
        return pl.Series([None] * updates.height, dtype=pl.String)
    index, related = _index(candidates), _related(updates, coded)

    def count(wishes: pl.DataFrame) -> pl.Series:
        pairs = related.join(wishes.select("row", *_WISH), "row")
        barred = pairs.filter(_fits(coded))["row"].value_counts(name="barred")
        fitting = _count(index, "within") - _count(index, "outside")
        counts = wishes.join(barred, "row", "left", maintain_order="left")
        return counts.select(fitting - pl.col("barred").fill_null(0)).to_series()

    wishes = coded.with_columns(
        within="world", outside="condition", cutoff=pl.lit(DAYS - 1, pl.Int64), avoid=NO_ANSWER
    )
    for preference in PREFERENCES.values():
        enough = count(wishes.with_columns(**preference)) >= MIN_CANDIDATES
        wishes = wishes.with_columns(
            pl.when(enough).then(value).otherwise(name).alias(name)
            for name, value in preference.items()
        )
    wishes = wishes.with_columns(needed=count(wishes).clip(upper_bound=SHORTLIST))
    shortlists = _walk(wishes.filter(pl.col("needed") > 0), coded, candidates, related)
    # Each update ranks its shortlist in an order of its own.
    rank = pl.col("taste").xor(pl.lit(coded["place"]).gather(pl.col("other"))) % 1_000_003
    chosen = (
        shortlists.join(coded.select("row", "taste"), "row")
        .sort("row", rank, pl.lit(updates["id"]).gather(pl.col("other")))
        .unique("row", keep="first")
    )
    return updates["id"].gather(coded.join(chosen, "row", "left", maintain_order="left")["other"])


def _encode(updates: pl.DataFrame, seed: int) -> pl.DataFrame:
    """Everything as integers. No two scopes share a code, even across levels."""

    def day(date: pl.Expr) -> pl.Expr:
        return date.cast(pl.Int64) + DAYS // 2

    return updates.select(
        pl.int_range(pl.len()).alias("row"),
        "conflicting_edit",
        *(
            (
                pl.struct(SCOPES[1 : level + 1]).rank("dense").cast(pl.Int64) * len(SCOPES) + level
            ).alias(name)
            for level, name in enumerate(SCOPES)
            if level
        ),
        world=pl.lit(0, pl.Int64),
        answer=pl.col("answer").replace_strict(LABELS, range(len(LABELS)), return_dtype=pl.Int64),
        day=day(pl.col("date")),
        old_enough=day(pl.col("date").dt.offset_by(MIN_AGE)),
        place=draw(seed, "place", "id"),
        taste=draw(seed, "taste", "id"),
    )


def _related(updates: pl.DataFrame, coded: pl.DataFrame) -> pl.DataFrame:
    """Pairs (row, other) of different conditions that share a paper or both treatments."""
    rows = with_pair(updates).select(
        coded["row"], coded["condition"], "conflicting_edit",
        paper=PMID_LIST, pair=pl.struct("first", "second").rank("dense"),
    )  # fmt: skip
    pairs = []
    for link, linked in (("paper", rows.explode("paper")), ("pair", rows)):
        # By way of the conditions, so that many updates of one condition never meet.
        conditions = linked.select(link, other_condition="condition").unique()
        others = linked.remove("conflicting_edit").select(
            link, other_condition="condition", other="row"
        )
        pairs.append(
            linked.select("row", link, "condition")
            .join(conditions, link)
            .filter(pl.col("condition") != pl.col("other_condition"))
            .join(others, [link, "other_condition"])
            .select("row", "other")
        )
    return pl.concat(pairs).unique()


def _key(scope: pl.Expr, answer: pl.Expr | int, day: pl.Expr | int) -> pl.Expr:
    return (scope * (ANY_ANSWER + 1) + answer) * DAYS + day


def _index(candidates: pl.DataFrame) -> pl.Series:
    """Each candidate under each of its scopes, with its answer and with any, sorted by day."""
    keys = [
        candidates.select(key=_key(pl.col(scope), answer, pl.col("day")))
        for scope in SCOPES
        for answer in (pl.col("answer"), ANY_ANSWER)
    ]
    return pl.concat(keys)["key"].sort().rechunk()


def _count(index: pl.Series, scope: str) -> pl.Expr:
    """Candidates in a scope, up to the cutoff, without the answer to avoid."""

    def having(answer: pl.Expr | int) -> pl.Expr:
        end, start = (_key(pl.col(scope), answer, day) for day in (pl.col("cutoff"), 0))
        keys = pl.lit(index)
        return keys.search_sorted(end, "right").cast(pl.Int64) - keys.search_sorted(start)

    return having(ANY_ANSWER) - having(pl.col("avoid"))


def _fits(coded: pl.DataFrame) -> pl.Expr:
    """Whether row `other` meets the wish."""

    def other(column: str) -> pl.Expr:
        return pl.lit(coded[column]).gather(pl.col("other"))

    within, outside = pl.col("within"), pl.col("outside")
    return pl.all_horizontal(
        (within == 0) | (within == other("group")),
        outside != other("disease"),
        outside != other("condition"),
        other("day") <= pl.col("cutoff"),
        other("answer") != pl.col("avoid"),
    )


def _rings(wishes: pl.DataFrame, candidates: pl.DataFrame) -> tuple[pl.DataFrame, pl.Series]:
    """All rings end to end, and each wish with its ring's `start` and `size` and its `offset`."""
    members = candidates.unpivot(list(SCOPES), index="row", value_name="scope")
    sizes = members["scope"].value_counts()

    def size(scope: str) -> pl.Expr:
        return pl.col(scope).replace_strict(sizes["scope"], sizes["count"], default=0)

    # A scope that fills most of a ring is left off it. Otherwise its updates would walk far.
    crowded = size("outside") * 2 > size("within")
    wishes = wishes.with_columns(omit=pl.when(crowded).then("outside").otherwise(-1)).with_columns(
        ring=pl.struct("within", "omit").rank("dense").cast(pl.Int64)
    )
    seats = (
        wishes.select("ring", "omit", scope="within")
        .unique()
        .join(members, "scope")
        .join(candidates.select("row", "disease", "condition", "place"), "row")
        .filter(pl.col("omit") != pl.col("disease"), pl.col("omit") != pl.col("condition"))
        .select("row", seat=pl.col("ring") * 2**48 + pl.col("place"))
        .sort("seat", "row")
    )

    def seat(place: pl.Expr | int) -> pl.Expr:
        return pl.lit(seats["seat"]).search_sorted(pl.col("ring") * 2**48 + place).cast(pl.Int64)

    start = seat(0)
    placed = wishes.select(
        "row",
        *_WISH,
        "needed",
        start=start,
        size=seat(2**48) - start,
        offset=seat(pl.col("taste")) - start,
    )
    return placed, seats["row"]


def _walk(
    wishes: pl.DataFrame, coded: pl.DataFrame, candidates: pl.DataFrame, related: pl.DataFrame
) -> pl.DataFrame:
    """For each wish, the first `needed` candidates on its ring that fit: row, other."""
    pending, seats = _rings(wishes, candidates)
    found = [related.clear()]
    walked = 0
    while pending.height:
        width = min(ROUND_SIZE * coded.height // pending.height, seats.len())
        step = pl.col("step")
        hits = (
            pending.with_columns(step=pl.int_ranges(walked, pl.col("size").clip(0, walked + width)))
            .explode("step")
            .with_columns(
                other=pl.lit(seats).gather(
                    pl.col("start") + (pl.col("offset") + step) % pl.col("size")
                )
            )
            .filter(_fits(coded))
            .join(related, ["row", "other"], "anti", maintain_order="left")
            .filter(pl.int_range(pl.len()).over("row") < pl.col("needed"))
        )
        found.append(hits.select("row", "other"))
        walked += width
        pending = (
            pending.join(hits["row"].value_counts(), "row", "left")
            .with_columns(pl.col("needed") - pl.col("count").fill_null(0))
            .filter(pl.col("needed") > 0, pl.col("size") > walked)
            .drop("count")
        )
    return pl.concat(found)
