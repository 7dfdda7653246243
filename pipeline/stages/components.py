"""Grouping things that are linked, directly or through others."""

import polars as pl


def links_within(groups: pl.DataFrame) -> pl.DataFrame:
    """Pairs of `node` and `other` that join the nodes which agree in all further columns."""
    ends = groups.select("node", other=pl.col("node").min().over(groups.drop("node").columns))
    return ends.filter(pl.col("node") != pl.col("other")).unique()


def components(size: int, *linked: pl.DataFrame) -> pl.Series:
    """For each of `size` nodes, the lowest node that it is linked to. A row links two nodes."""
    lowest = list(range(size))

    def root(node: int) -> int:
        while lowest[node] != node:
            lowest[node] = lowest[lowest[node]]  # This halves a long chain.
            node = lowest[node]
        return node

    for frame in linked:
        for one, other in frame.rows():
            ours, theirs = root(one), root(other)
            lowest[ours] = lowest[theirs] = min(ours, theirs)
    # A node points to a lower one, which is settled by then.
    for node, parent in enumerate(lowest):
        lowest[node] = lowest[parent]
    return pl.Series(lowest, dtype=pl.UInt32)
