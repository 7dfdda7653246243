"""From marks to the figures that `score` and `compare` report."""

from collections.abc import Mapping
from typing import Any

import polars as pl
import polars.selectors as cs

from ...facts import LABELS, NO_DIFFERENCE
from ...probes import PROBE
from ...review.guessers import GUESSES
from ..task import PROBE_CHOICES
from ..task.load import CLOSED, OWN_CLOSED
from . import COUNTS
from .intervals import DIFFERENCE, SHARE, interval
from .marks import RECALLED

# The marks of the replies at each time of asking, such as pre and post.
Sides = Mapping[str, pl.DataFrame]


def side_by_side(probes: pl.DataFrame, sides: Sides) -> pl.DataFrame:
    """One row for each probe of pre or post, with a column of marks for each guesser and side.

    The marks are its only floats. Pre may be absent, and a probe is `scored` by post alone then.
    """
    guessers = {
        name: pl.when(CLOSED).then(guess.fill_null(NO_DIFFERENCE) == pl.col("target"))
        for name, guess in GUESSES.items()
    }
    rows = probes.select("id", "update_id", "probe", cs.ends_with("cluster"), **guessers)
    rows = rows.cast(dict.fromkeys(guessers, pl.Float64))
    for side, marked in {"pre": sides["post"].clear(), **sides}.items():
        flags = (pl.col(COUNTS).name.prefix(f"{side}_"), RECALLED.alias(f"{side}_recalled"))
        marked = marked.select("id", pl.col("mark").alias(side), *flags)
        rows = rows.join(marked, "id", "left", maintain_order="left")
    asked = pl.any_horizontal(pl.col("pre_missing", "post_missing").is_not_null())
    scored = pl.all_horizontal(pl.col(sides.keys() & {"pre", "post"}).is_not_null())
    return rows.filter(asked).with_columns(scored=scored)


def figures() -> dict[str, pl.Expr]:
    """Aggregations of `side_by_side`, over the probes that are scored: delta is post minus pre."""
    pre, post = (pl.when("scored").then(side) for side in ("pre", "post"))
    found = {
        "n": pl.col("scored").sum(),
        "pre": pre.mean(),
        "pre_ci": interval(pre, SHARE),
        "post": post.mean(),
        "post_ci": interval(post, SHARE),
        "delta": (post - pre).mean(),
        "delta_ci": interval(post - pre, DIFFERENCE),
        "clusters": pl.col("cluster").filter("scored").n_unique(),
    }
    for side in ("pre", "post"):
        found[f"{side}_alone"] = pl.col(side).mean()
        found |= {f"{side}_{count}": pl.col(f"{side}_{count}").sum() for count in COUNTS}
        found[f"{side}_recall"] = pl.col(f"{side}_recalled").mean()
    guessed = {name: pl.col(name).filter("scored").mean() for name in GUESSES}
    best = pl.max_horizontal(guessed.values())
    # A tie goes to the earlier, simpler guesser.
    guesser = pl.coalesce(pl.when(guessed[name] == best).then(pl.lit(name)) for name in GUESSES)
    majority = pl.max_horizontal(guessed[f"always {label}"] for label in LABELS)
    return found | {"baseline": majority, "guesser": guesser, "guesser_baseline": best}


def summaries(rows: pl.DataFrame, **more: pl.Expr) -> dict[str, Any]:
    """The figures, and any more, for each probe, for the closed ones and for all four at once."""
    closed = rows.filter(OWN_CLOSED)
    groups = [
        rows,
        closed.with_columns(probe=pl.lit("closed")),
        _all_four(closed).with_columns(probe=pl.lit("all_four")),
    ]
    table = pl.concat(groups, how="diagonal").group_by("probe").agg(**figures(), **more)
    found = table.rows_by_key("probe", named=True, unique=True)
    probes = {name: found[name] for name in PROBE if name in found}
    return {"probes": probes, "closed": found.get("closed"), "all_four": found.get("all_four")}


def _all_four(closed: pl.DataFrame) -> pl.DataFrame:
    """One row for each update that has all its closed probes, with the lowest of their marks."""
    four, marks = len(PROBE_CHOICES["closed"]), cs.float()
    return (
        closed.filter(pl.len().over("update_id") == four)
        .group_by("update_id", maintain_order=True)
        .agg(
            cs.ends_with("cluster").first(),
            pl.when(marks.count() == four).then(marks.min()),
            cs.ends_with("_recalled").min(),
            cs.ends_with(*COUNTS).max(),
            pl.col("scored").all(),
        )
    )
