"""Updates that are linked by a paper, or by their pair of treatments."""

from collections.abc import Iterator
from math import isqrt

import polars as pl

from ...facts import PAIR, PMID_LIST, with_pair

SMALLEST_CROWD = 100


def list_links(updates: pl.DataFrame) -> pl.DataFrame:
    """Each `row` with each of its links. A paper is its PMID, and a pair a negative number."""
    rows = with_pair(updates).with_columns(row=pl.int_range(pl.len()))
    papers = rows.select("row", link=PMID_LIST).explode("link")
    pairs = rows.select("row", link=-pl.struct(PAIR).rank("dense").cast(pl.Int64))
    return pl.concat([papers, pairs]).drop_nulls()


def part_by_crowd(
    coded: pl.DataFrame, links: pl.DataFrame
) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    """Parts of the updates, each with the candidates that are left to it.

    A crowd is a link with so many updates that listing all their pairs would take longer than a
    draw of their own, in which the whole crowd is left out of the candidates.
    """
    candidates = coded.remove("conflicting_edit")
    crowd_size = max(SMALLEST_CROWD, 4 * isqrt(coded.height))
    largest = (
        links.with_columns(size=pl.len().over("link"))
        .filter(pl.col("size") >= crowd_size)
        .sort("size", "link", "row")
        .unique("row", keep="last", maintain_order=True)
    )
    yield coded.join(largest, "row", "anti"), candidates
    for (link,), askers in largest.group_by("link", maintain_order=True):
        crowd = links.filter(link=link)
        yield coded.join(askers, "row", "semi"), candidates.join(crowd, "row", "anti")


def list_relatives(
    askers: pl.DataFrame, candidates: pl.DataFrame, links: pl.DataFrame
) -> pl.DataFrame:
    """Pairs of an asker's `row` and an `other` row of another condition that share a link."""
    own = askers.select("row", "condition").join(links, "row")
    others = (
        candidates.select("row", "condition")
        .join(links, "row")
        .select("link", other="row", other_condition="condition")
    )
    # Going by way of the conditions keeps the many updates of one condition from meeting.
    return (
        own.join(others.select("link", "other_condition").unique(), "link")
        .filter(pl.col("condition") != pl.col("other_condition"))
        .join(others, ["link", "other_condition"])
        .select("row", "other")
        .unique()
    )
