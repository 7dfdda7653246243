"""95% intervals for marks that come in clusters, such as the probes of one study.

A mean gets Wilson's interval at an effective sample size, as Korn and Graubard (1998) do for
surveys. A paired difference joins the intervals of its gains and its losses, as Newcombe (1998)
does. Unlike the normal interval, neither shrinks to a point when all marks are alike.
"""

from collections.abc import Sequence

import polars as pl

Z_95 = 1.959964
_SIZE = pl.col("size")
_N = _SIZE.sum()


def mean_interval(rows: pl.DataFrame, mark: pl.Expr, by: Sequence[str] = ()) -> pl.DataFrame:
    """For each group of `by`: n, mean and ci of a mark from 0 to 1. Null marks are left out.

    `rows` needs a `cluster` column. With a single cluster, ci is null.
    """
    groups = _figures(rows, by, {"mark": mark})
    low, high = _wilson("mark")
    return groups.select(*by, "n", mean=pl.col("mark").cast(pl.Float64), ci=_bounds(low, high, 0))


def difference_interval(
    rows: pl.DataFrame, difference: pl.Expr, by: Sequence[str] = ()
) -> pl.DataFrame:
    """The same for a difference between two marks of each row, from -1 to 1."""
    parts = {"gain": difference.clip(0, 1), "loss": (-difference).clip(0, 1)}
    covariance = (_errors("gain") * _errors("loss")).sum()
    spread = ((_errors("gain") ** 2).sum() * (_errors("loss") ** 2).sum()).sqrt()
    correlation = pl.when(spread > 1e-12).then(covariance / spread).otherwise(0.0)
    groups = _figures(rows, by, parts, correlation=correlation)
    gain, loss = pl.col("gain"), pl.col("loss")
    (least_gain, most_gain), (least_loss, most_loss) = _wilson("gain"), _wilson("loss")

    def joined(one: pl.Expr, other: pl.Expr) -> pl.Expr:
        return (one**2 + other**2 - 2 * pl.col("correlation") * one * other).clip(0).sqrt()

    low = gain - loss - joined(gain - least_gain, most_loss - loss)
    high = gain - loss + joined(most_gain - gain, loss - least_loss)
    return groups.select(*by, "n", mean=gain - loss, ci=_bounds(low, high, -1))


def _figures(
    rows: pl.DataFrame, by: Sequence[str], marks: dict[str, pl.Expr], **more: pl.Expr
) -> pl.DataFrame:
    """For each group: its size, and each mark's mean and effective sample size."""
    marks = {name: mark.cast(pl.Float64) for name, mark in marks.items()}
    clusters = (
        rows.lazy()
        .select(*by, "cluster", **marks)
        .drop_nulls(list(marks))
        .group_by(*by, "cluster", maintain_order=True)
        .agg(
            pl.col(list(marks)).sum(),
            (pl.col(list(marks)) ** 2).sum().name.suffix("_squares"),
            size=pl.len().cast(pl.Float64),
        )
    )
    figures = {"n": _N.cast(pl.Int64), "clusters": pl.len(), **more}
    for name in marks:
        figures[name] = pl.when(_N > 0).then(_mean(name))
        figures[f"{name}_sample"] = _effective_sample(name)
    if by:
        return clusters.group_by(by, maintain_order=True).agg(**figures).collect()
    return clusters.select(**figures).collect()


def _mean(mark: str) -> pl.Expr:
    return pl.col(mark).sum() / _N


def _errors(mark: str) -> pl.Expr:
    """Each cluster's pull on the mean. A large one hides part of its own, which is put back."""
    return (pl.col(mark) - _SIZE * _mean(mark)) / _N / (1 - _SIZE / _N).sqrt()


def _effective_sample(mark: str) -> pl.Expr:
    """How many independent right-or-wrong marks would say as much as these."""
    mean = _mean(mark)
    binomial = mean * (1 - mean)
    independent = (pl.col(f"{mark}_squares").sum() / _N - mean**2) / _N
    variance = pl.max_horizontal((_errors(mark) ** 2).sum(), independent)
    # If the marks in each cluster always agreed, the rows would be worth this many (Kish).
    worst = _N**2 / (_SIZE**2).sum()
    # Only clusters that hold the rarer mark show how alike a cluster's marks are. The worst case
    # counts as one more of them, so it decides near 0 and 100% and fades elsewhere.
    witnesses = pl.min_horizontal((pl.col(mark) > 0).sum(), (pl.col(mark) < _SIZE).sum())
    seen = pl.when(binomial > 1e-12).then(variance / binomial).otherwise(0.0)
    sample = (witnesses + 1) / (witnesses * seen + 1 / worst)
    # A variance that rests on few clusters is itself uncertain.
    return sample * (Z_95 / _student_95(pl.max_horizontal(worst - 1, 1))) ** 2


def _student_95(freedom: pl.Expr) -> pl.Expr:
    """Student's t, by the series of Abramowitz and Stegun, 26.7.5."""
    return (
        Z_95 + 2.37227 / freedom + 2.8225 / freedom**2 + 2.55585 / freedom**3 + 1.58953 / freedom**4
    )


def _wilson(mark: str) -> tuple[pl.Expr, pl.Expr]:
    mean, weight = pl.col(mark), Z_95**2 / pl.col(f"{mark}_sample")
    centre = (mean + weight / 2) / (1 + weight)
    half = (weight * mean * (1 - mean) + weight**2 / 4).sqrt() / (1 + weight)
    # Rounding must not put a mean of 0 or 1 outside its own interval.
    return pl.min_horizontal(centre - half, mean), pl.max_horizontal(centre + half, mean)


def _bounds(low: pl.Expr, high: pl.Expr, lowest: int) -> pl.Expr:
    bounds = pl.concat_list(low.clip(lowest, 1), high.clip(lowest, 1))
    return pl.when(pl.col("clusters") > 1).then(bounds)
