"""Grouping things that are linked, directly or through others."""

from collections.abc import Sequence

import polars as pl


def components(size: int, groups: Sequence[pl.DataFrame]) -> pl.Series:
    """For each of `size` nodes, the lowest node that it is linked to.

    Each frame has `node` and any other columns. Nodes that agree in those others are linked.
    """
    links = pl.concat(
        frame.select("node", other=pl.col("node").min().over(frame.drop("node").columns))
        for frame in groups
    ).filter(pl.col("node") != pl.col("other"))
    lowest = pl.int_range(size, eager=True, dtype=pl.UInt32)
    while True:
        ends = pl.DataFrame({"a": lowest.gather(links["node"]), "b": lowest.gather(links["other"])})
        merges = (
            ends.filter(pl.col("a") != pl.col("b"))
            .group_by(high=pl.max_horizontal("a", "b"))
            .agg(low=pl.min_horizontal("a", "b").min())
        )
        if merges.is_empty():
            return lowest
        lowest = lowest.scatter(merges["high"], merges["low"])
        # Following the pointers to their end halves a long chain in each step.
        while not (further := lowest.gather(lowest)).equals(lowest):
            lowest = further
