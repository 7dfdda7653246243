"""From marks to the figures that `score` reports."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from ...facts import LABELS, NO_DIFFERENCE
from ...probes import OWN_PROBES, PROBE
from ...review.guessers import GUESSES
from ..task.load import CLOSED, OWN_CLOSED
from . import COUNTS
from .intervals import difference_interval, mean_interval
from .marks import RECALLED

SIDES = ("pre", "post")


def side_by_side(
    probes: pl.DataFrame, pre: pl.DataFrame | None, post: pl.DataFrame
) -> pl.DataFrame:
    """One row for each answered probe, with its marks as `pre` and `post`. Pre may be absent."""
    guessed_right = {
        name: pl.when(CLOSED).then(guess.fill_null(NO_DIFFERENCE) == pl.col("target"))
        for name, guess in GUESSES.items()
    }
    rows = probes.select("id", "update_id", "probe", "batch", "cluster", **guessed_right)
    for side, marks in (("pre", post.clear() if pre is None else pre), ("post", post)):
        marks = marks.with_columns(unscored=pl.col("mark").is_null())
        flags = marks.select(*COUNTS, recalled=RECALLED)
        marks = marks.select("id", pl.col("mark").alias(side)).hstack(
            flags.select(pl.all().name.prefix(f"{side}_"))
        )
        rows = rows.join(marks, "id", "left", maintain_order="left")
    answered = pl.any_horizontal(pl.col("pre_unscored", "post_unscored").is_not_null())
    scored = pl.all_horizontal(pl.col("post" if pre is None else SIDES).is_not_null())
    return rows.filter(answered).with_columns(scored=scored)


def all_closed_right(rows: pl.DataFrame) -> pl.DataFrame:
    """One row for each update that has all its closed probes, with the lowest of their marks."""
    closed_probes = sum(probe.closed for probe in OWN_PROBES)
    lowest = pl.col(*SIDES, *GUESSES)
    return (
        rows.filter(OWN_CLOSED)
        .group_by("update_id", maintain_order=True)
        .agg(
            pl.col("cluster").first(),
            pl.when(lowest.count() == closed_probes).then(lowest.min()),
            pl.col("scored").all(),
            pl.col(f"{side}_{flag}" for side in SIDES for flag in COUNTS).max(),
            pl.col("pre_recalled", "post_recalled").min(),
            answered=pl.len(),
        )
        .filter(pl.col("answered") == closed_probes)
    )


def summaries(rows: pl.DataFrame, by: Sequence[str]) -> dict[tuple[Any, ...], dict[str, Any]]:
    """For each group: means over the probes scored in every file, so delta is post minus pre."""
    scored = rows.filter("scored")
    estimates = {
        "pre": mean_interval(scored, pl.col("pre"), by),
        "post": mean_interval(scored, pl.col("post"), by),
        "delta": difference_interval(scored, pl.col("post") - pl.col("pre"), by),
    }
    figures = {
        "n": pl.col("scored").sum(),
        "clusters": pl.col("cluster").filter("scored").n_unique(),
    }
    for side in SIDES:
        figures[f"{side}_alone"] = pl.col(side).mean()
        figures |= {f"{side}_{count}": pl.col(f"{side}_{count}").sum() for count in COUNTS}
        figures[f"{side}_recall"] = pl.col(f"{side}_recalled").mean()
    groups = rows.group_by(by, maintain_order=True).agg(
        pl.col(*GUESSES).filter("scored").mean(), **figures
    )
    # A tie goes to the earlier, simpler guesser.
    best = pl.max_horizontal(*GUESSES)
    groups = groups.with_columns(
        baseline=pl.max_horizontal(f"always {label}" for label in LABELS),
        guesser=pl.coalesce(pl.when(pl.col(name) == best).then(pl.lit(name)) for name in GUESSES),
        guesser_baseline=best,
    ).drop(*GUESSES)
    for name, estimate in estimates.items():
        estimate = estimate.drop("n").rename({"mean": name, "ci": f"{name}_ci"})
        groups = groups.join(estimate, by, "left", maintain_order="left")
    leading = ["n", *(key for name in estimates for key in (name, f"{name}_ci"))]
    groups = groups.select(*leading, pl.exclude(leading))
    return {tuple(row.pop(key) for key in by): row for row in groups.to_dicts()}


def grouped(rows: pl.DataFrame) -> pl.DataFrame:
    """`side_by_side` with rows for each `group` that has figures: a probe, closed and all_four."""
    groups = [
        rows.with_columns(group="probe"),
        rows.filter(OWN_CLOSED).with_columns(group=pl.lit("closed")),
        all_closed_right(rows).with_columns(group=pl.lit("all_four"), id="update_id"),
    ]
    return pl.concat(groups, how="diagonal_relaxed")


def by_group(rows: pl.DataFrame) -> dict[str, dict[str, Any]]:
    return {name: summary for (name,), summary in summaries(grouped(rows), ["group"]).items()}


def as_reported(figures: Mapping[str, Any]) -> dict[str, Any]:
    probes = {name: figures[name] for name in PROBE if name in figures}
    return {"probes": probes, "closed": figures.get("closed"), "all_four": figures.get("all_four")}
