"""95% intervals for marks that come in clusters, such as the probes of one study.

An interval holds each value that a score test does not reject. The test sums the marks by cluster
and takes their variance around that value, as Durkalski and colleagues (2003) do for paired marks.
For independent right-or-wrong marks it is close to Wilson's, and it never shrinks to a point.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

Z_95 = 1.959964


class Scale(NamedTuple):
    lowest: int
    highest: int
    # The columns that form clusters, and whether their variance is added or subtracted.
    clusterings: dict[tuple[str, ...], int]


SHARE = Scale(0, 1, {("cluster",): 1})
DIFFERENCE = Scale(-1, 1, {("cluster",): 1})
# A gain less its control's. Rows that share both studies would count twice (Cameron, Gelbach and
# Miller 2011). A control that is taught later has one reply in both gains, with opposite signs.
# That can only steady the mean, so the interval need not know of it.
NET = Scale(-2, 2, {("cluster",): 1, ("control_cluster",): 1, ("cluster", "control_cluster"): -1})


def interval(mark: pl.Expr, scale: Scale) -> pl.Expr:
    """An aggregation: the bounds around the mean of each row's mark, or null for a single cluster.

    Rows whose mark is null are left out.
    """
    mark, marked = mark.cast(pl.Float64), mark.is_not_null()

    def with_mates(total: pl.Expr) -> pl.Expr:
        """A total over the rows that share a cluster with this one."""
        return pl.sum_horizontal(sign * total.over(by) for by, sign in scale.clusterings.items())

    mates = with_mates(mark.count().cast(pl.Float64))
    sums = pl.struct(
        n=mark.count(),
        mean=mark.mean(),
        gains=mark.clip(lower_bound=0).mean(),
        squares=(mark**2).mean(),
        products=(mark * with_mates(mark.sum())).mean(),
        weighted=(mark * mates).mean(),
        size=mates.filter(marked).mean(),
    )
    # Being elementwise, it is called once for all groups.
    bounds = sums.map_batches(partial(_bounds, scale), pl.Array(pl.Float64, 2), is_elementwise=True)
    return pl.when(pl.col("cluster").filter(marked).n_unique() > 1).then(bounds)


def _bounds(scale: Scale, sums: pl.Series) -> pl.Series:
    n, mean, gains, squares, products, weighted, size = sums.struct.unnest().to_numpy().T
    lowest, highest, _ = scale

    def fits(value: NDArray[np.float64]) -> NDArray[np.bool_]:
        clustered = products - 2 * value * weighted + size * value**2
        independent = squares - 2 * value * mean + value**2
        # A value may need more of a rare mark than was seen. Those could come in whole clusters.
        seen = np.where(value > 0, gains, gains - mean)
        unseen = size * np.maximum((abs(value) - seen) * (1 - 2 * abs(value)), 0)
        # If each cluster's marks always agreed. The factor is about Student's, for few clusters.
        greatest = size * (highest - value) * (value - lowest) * (1 + 2.4 * size / n)
        variance = np.minimum(np.maximum(clustered, independent) + unseen, greatest)
        return np.asarray(n * (mean - value) ** 2 <= Z_95**2 * variance)

    # Where the test rejects zero, the interval ends before it.
    rejects_zero = ~fits(np.zeros_like(mean))
    below = np.where(rejects_zero & (mean > 0), 0, lowest)
    above = np.where(rejects_zero & (mean < 0), 0, highest)
    # Both bounds by bisection, to nine decimals.
    inside, outside = mean, np.array([below, above])
    for _ in range(32):
        middle = (inside + outside) / 2
        fitting = fits(middle)
        inside, outside = np.where(fitting, middle, inside), np.where(fitting, outside, middle)
    return pl.Series(inside.T)
