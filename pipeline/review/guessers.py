"""What a guesser scores on the closed probes, knowing no medicine."""

import polars as pl

from ..facts import INFERIOR, LABELS, NO_DIFFERENCE, SUPERIOR
from ..rules.phrases import first_that_holds

_NO_DRUG = r"(placebo|observation|best supportive care|no (\w+ )*(therapy|treatment))"
# A name may end in a dose or schedule, and a pooled arm names its members.
_INACTIVE = rf"(?i)^{_NO_DRUG}( \([^()]*\))?( or {_NO_DRUG}( \([^()]*\))?)*$"
_ARMS = (pl.col("regimen"), pl.col("comparator"))


def _larger_wins(ours: pl.Expr, theirs: pl.Expr) -> pl.Expr:
    return first_that_holds([(ours > theirs, SUPERIOR), (ours < theirs, INFERIOR)])


# Each guess is a label for `regimen` against `comparator`, or null where the guesser is silent.
GUESSES: dict[str, pl.Expr] = {
    **{f"always {label}": pl.repeat(label, pl.len()) for label in LABELS},
    "placebo loses": _larger_wins(*(~arm.str.contains(_INACTIVE) for arm in _ARMS)),
    "the longer name wins": _larger_wins(*(arm.str.len_chars() for arm in _ARMS)),
}


def guesser_scores(updates: pl.DataFrame) -> dict[str, dict[str, float | int | None]]:
    """Accuracy overall, guessing "no difference" where a rule is silent, and where it speaks."""
    return {name: _score(updates, guess) for name, guess in GUESSES.items()}


def _score(updates: pl.DataFrame, guess: pl.Expr) -> dict[str, float | int | None]:
    right = guess.fill_null(NO_DIFFERENCE) == pl.col("answer")
    right_there = guess == pl.col("answer")
    return updates.select(
        accuracy=right.mean().round(4),
        applies_to=guess.count(),
        accuracy_there=right_there.mean().round(4),
        # Text is made from the counts, since a rounded share would be rounded twice.
        right=right.sum(),
        right_there=right_there.sum(),
    ).row(0, named=True)
