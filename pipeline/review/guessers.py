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
    scores = updates.lazy().select(_score(guess).alias(name) for name, guess in GUESSES.items())
    return scores.collect(engine="in-memory").row(0, named=True)


def _score(guess: pl.Expr) -> pl.Expr:
    right = guess.fill_null(NO_DIFFERENCE) == pl.col("answer")
    right_there = guess == pl.col("answer")
    return pl.struct(
        accuracy=right.mean().round(4),
        applies_to=guess.count(),
        accuracy_there=right_there.mean().round(4),
        # Text is made from the counts, since a rounded share would be rounded twice.
        right=right.sum(),
        right_there=right_there.sum(),
    )
