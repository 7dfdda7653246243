"""95% intervals for marks that come in clusters, such as the probes of one study.

An interval holds each value that a score test does not reject. The test sums the marks by cluster
and takes their variance around that value, as Durkalski and colleagues (2003) do for paired marks.
For independent right-or-wrong marks it is close to Wilson's, and it never shrinks to a point.
"""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

Z_95 = 1.959964
Values = NDArray[np.float64]
# The columns that form clusters, and whether their variance is added or subtracted.
Clusterings = Mapping[tuple[str, ...], int]

_BY_STUDY: Clusterings = {("cluster",): 1}
# Rows that share both studies would count twice (Cameron, Gelbach and Miller 2011).
_BY_EITHER_STUDY: Clusterings = {
    ("cluster",): 1,
    ("control_cluster",): 1,
    ("cluster", "control_cluster"): -1,
}


def mean_interval(rows: pl.DataFrame, mark: pl.Expr, by: Sequence[str] = ()) -> pl.DataFrame:
    """For each group of `by`: n, mean and ci of a mark from 0 to 1. Null marks are left out.

    `rows` needs a `cluster` column. With a single cluster, ci is null.
    """
    return _interval(_sums(rows, mark, by, _BY_STUDY), by, 0, 1)


def difference_interval(
    rows: pl.DataFrame, difference: pl.Expr, by: Sequence[str] = ()
) -> pl.DataFrame:
    """The same for a difference between two marks of each row, from -1 to 1."""
    return _interval(_sums(rows, difference, by, _BY_STUDY), by, -1, 1)


def net_interval(rows: pl.DataFrame, net: pl.Expr, by: Sequence[str] = ()) -> pl.DataFrame:
    """The same for each row's gain less that of its control, whose study is `control_cluster`.

    A control that is taught later has one reply in both gains, with opposite signs. That can only
    steady the mean, so the interval need not know of it.
    """
    return _interval(_sums(rows, net, by, _BY_EITHER_STUDY), by, -2, 2)


def _sums(
    rows: pl.DataFrame, marks: pl.Expr, by: Sequence[str], clusterings: Clusterings
) -> pl.DataFrame:
    """One row for each group, with all that the test needs to know of its marks."""
    mark = pl.col("mark")
    marked = rows.lazy().with_columns(mark=marks.cast(pl.Float64)).drop_nulls("mark")

    def over_rows(of_cluster: pl.Expr) -> pl.Expr:
        return pl.sum_horizontal(
            sign * of_cluster.over(*by, *columns) for columns, sign in clusterings.items()
        )

    # The rows that share a cluster with this one: how many they are, and the sum of their marks.
    marked = marked.with_columns(
        mates=over_rows(pl.len().cast(pl.Float64)), their_marks=over_rows(mark.sum())
    )
    sums = {
        "n": pl.len().cast(pl.Int64),
        "clusters": pl.col("cluster").n_unique(),
        "mean": mark.mean(),
        "gains": mark.clip(lower_bound=0).mean(),
        "squares": (mark**2).mean(),
        "products": (mark * pl.col("their_marks")).mean(),
        "weighted": (mark * pl.col("mates")).mean(),
        "size": pl.col("mates").mean(),
    }
    groups = marked.group_by(by, maintain_order=True).agg(**sums) if by else marked.select(**sums)
    return groups.collect()


def _interval(sums: pl.DataFrame, by: Sequence[str], lowest: int, highest: int) -> pl.DataFrame:
    n, mean, gains, squares, products, weighted, size = (
        sums[name].to_numpy()
        for name in ("n", "mean", "gains", "squares", "products", "weighted", "size")
    )

    def fits(value: Values) -> NDArray[np.bool_]:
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
    low = _last_fit(fits, mean, np.where(rejects_zero & (mean > 0), 0, lowest))
    high = _last_fit(fits, mean, np.where(rejects_zero & (mean < 0), 0, highest))
    bounds = pl.concat_list(pl.lit(pl.Series(low)), pl.lit(pl.Series(high)))
    return sums.select(*by, "n", "mean", ci=pl.when(pl.col("clusters") > 1).then(bounds))


def _last_fit(
    fits: Callable[[Values], NDArray[np.bool_]], inside: Values, outside: Values
) -> Values:
    """By bisection, to nine decimals."""
    for _ in range(32):
        middle = (inside + outside) / 2
        fitting = fits(middle)
        inside, outside = np.where(fitting, middle, inside), np.where(fitting, outside, middle)
    return inside
