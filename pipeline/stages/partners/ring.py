"""Finding candidates on a ring, where they sit in the order of their digests.

Each update looks on from a point of its own, so a new study disturbs only its neighbours.
"""

import polars as pl

from .coding import PLACES, SCOPES
from .wishes import WISH, meets_wish

# The seats that are looked at in one round, for each update. It bounds memory.
ROUND_SIZE = 8
_NOTHING = -1


def walk_rings(
    wishes: pl.DataFrame, candidates: pl.DataFrame, relatives: pl.DataFrame, coded: pl.DataFrame
) -> pl.DataFrame:
    """For each wish's `row`, the first `needed` rows on its ring that meet it, as `other`."""
    found = [relatives.clear()]
    if wishes.is_empty():
        return found[0]
    pending, seats = _lay_out(wishes, candidates)
    seat = pl.col("start") + (pl.col("offset") + pl.col("step")) % pl.col("size")
    # A wish's hits stand together, so this counts them far faster than a window would.
    position, row = pl.int_range(pl.len()), pl.col("row")
    earlier_hits = position - pl.when(row.ne_missing(row.shift())).then(position).forward_fill()
    walked = 0
    while pending.height:
        # The fewer that are still walking, the further each goes in a round.
        stride = min(ROUND_SIZE * coded.height // pending.height, seats.len())
        steps = pl.int_ranges(walked, pl.col("size").clip(0, walked + stride))
        hits = (
            pending.with_columns(step=steps)
            .explode("step")
            .with_columns(other=pl.lit(seats).gather(seat))
            .filter(meets_wish(coded))
            .join(relatives, ["row", "other"], "anti", maintain_order="left")
            .filter(earlier_hits < pl.col("needed"))
        )
        found.append(hits.select("row", "other"))
        walked += stride
        pending = (
            pending.join(hits["row"].value_counts(), "row", "left")
            .with_columns(pl.col("needed") - pl.col("count").fill_null(0))
            .filter(pl.col("needed") > 0, pl.col("size") > walked)
            .drop("count")
        )
    return pl.concat(found)


def _lay_out(wishes: pl.DataFrame, candidates: pl.DataFrame) -> tuple[pl.DataFrame, pl.Series]:
    """The wishes, and the rows that sit on all their rings, end to end.

    Each wish gains the `start` and `size` of its ring, and its own `offset` on it.
    """
    members = candidates.unpivot(list(SCOPES), index="row", value_name="scope")
    wishes = _with_ring(wishes, members["scope"])
    omit = pl.col("omit")
    seats = (
        wishes.select("ring", "omit", scope="within")
        .unique()
        .join(members, "scope")
        .join(candidates.select("row", "disease", "condition", "place"), "row")
        .filter(omit != pl.col("disease"), omit != pl.col("condition"))
        .select("row", key=pl.col("ring") * PLACES + pl.col("place"))
        .sort("key", "row")
    )

    def first_seat_from(place: pl.Expr | int) -> pl.Expr:
        return pl.lit(seats["key"]).search_sorted(pl.col("ring") * PLACES + place).cast(pl.Int64)

    start = first_seat_from(0)
    placed = wishes.select(
        "row",
        *WISH,
        "needed",
        start=start,
        size=first_seat_from(PLACES) - start,
        offset=first_seat_from(pl.col("taste")) - start,
    )
    return placed, seats["row"]


def _with_ring(wishes: pl.DataFrame, scopes: pl.Series) -> pl.DataFrame:
    """Number the rings. Each holds the scope `within`, less the scope to `omit`."""
    sizes = scopes.value_counts()

    def size(scope: str) -> pl.Expr:
        return pl.col(scope).replace_strict(sizes["scope"], sizes["count"], default=0)

    # A scope that fills most of a ring is left off it. Otherwise its updates would walk far.
    fills_most = size("outside") * 2 > size("within")
    return wishes.with_columns(
        omit=pl.when(fills_most).then("outside").otherwise(_NOTHING)
    ).with_columns(ring=pl.struct("within", "omit").rank("dense").cast(pl.Int64))
