"""What closed probes score without a model."""

from collections.abc import Sequence

import polars as pl

from ...facts import LABELS, NO_DIFFERENCE
from ...review.guessers import GUESSES

_MAJORITIES = [f"always {label}" for label in LABELS]


def guessers_right() -> dict[str, pl.Expr]:
    """For each of the audit's guessers, whether it gets a row of `marks.as_asked` right."""
    return {
        name: guess.fill_null(NO_DIFFERENCE) == pl.col("target") for name, guess in GUESSES.items()
    }


def best_guessers(guessed: pl.DataFrame, by: Sequence[str]) -> pl.DataFrame:
    """From the columns of `guessers_right`, for each group: baseline, guesser, guesser_baseline.

    `baseline` is the share of the majority label. A tie goes to the earlier, simpler guesser.
    """
    names = list(GUESSES)
    shares = pl.col(names).mean()
    groups = guessed.group_by(by, maintain_order=True).agg(shares) if by else guessed.select(shares)
    best = pl.max_horizontal(names)
    return groups.select(
        *by,
        baseline=pl.max_horizontal(_MAJORITIES),
        guesser=pl.coalesce(pl.when(pl.col(name) == best).then(pl.lit(name)) for name in names),
        guesser_baseline=best,
    )


def baselines(closed_probes: pl.DataFrame, by: Sequence[str] = ()) -> pl.DataFrame:
    return best_guessers(closed_probes.select(*by, **guessers_right()), by)
