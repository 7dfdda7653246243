"""Drawing locality partners without comparing all pairs.

1. Each update starts from the widest wish, any update of another condition, and narrows it by each
   preference that leaves enough candidates (wishes.py). The census counts them (census.py).
2. Updates that share a paper or both treatments are never partners (relatives.py).
3. Each update takes a shortlist from its own point on a ring of the candidates (ring.py), and
   then picks one of those.
"""

import polars as pl

from .census import Census
from .coding import MIN_AGE, encode
from .relatives import list_links, list_relatives, part_by_crowd
from .ring import walk_rings
from .wishes import MIN_CANDIDATES, PREFERENCES, narrow, widest_wishes

__all__ = ["MIN_AGE", "MIN_CANDIDATES", "PREFERENCES", "draw_partners"]

# Choosing among several evens out the ring's uneven gaps.
SHORTLIST = 6
# The remainder by a prime depends on all the bits of a digest.
_PRIME = 1_000_003


def draw_partners(updates: pl.DataFrame, seed: int) -> pl.Series:
    """The id of each update's partner, or null where none is eligible."""
    coded, links = encode(updates, seed), list_links(updates)
    shortlists = [
        _shortlists(askers, candidates, coded, links)
        for askers, candidates in part_by_crowd(coded, links)
        if askers.height and candidates.height
    ]
    if not shortlists:
        return pl.Series([None] * updates.height, dtype=pl.String)

    def of_candidate(values: pl.Series) -> pl.Expr:
        return pl.lit(values).gather(pl.col("other"))

    # Each update ranks its shortlist in an order of its own.
    rank = pl.col("taste").xor(of_candidate(coded["place"])) % _PRIME
    chosen = (
        pl.concat(shortlists)
        .join(coded.select("row", "taste"), "row")
        .sort("row", rank, of_candidate(updates["id"]))
        .unique("row", keep="first")
    )
    return updates["id"].gather(coded.join(chosen, "row", "left", maintain_order="left")["other"])


def _shortlists(
    askers: pl.DataFrame, candidates: pl.DataFrame, coded: pl.DataFrame, links: pl.DataFrame
) -> pl.DataFrame:
    """Pairs of an asker's `row` and an `other` row that could be its partner."""
    relatives = list_relatives(askers, candidates, links)
    census = Census(candidates, relatives, coded)
    wishes = widest_wishes(askers)
    for preference in PREFERENCES.values():
        enough = census.count(wishes.with_columns(**preference)) >= MIN_CANDIDATES
        wishes = narrow(wishes, preference, where=enough)
    wishes = wishes.with_columns(needed=census.count(wishes).clip(upper_bound=SHORTLIST))
    return walk_rings(wishes.filter(pl.col("needed") > 0), candidates, relatives, coded)
