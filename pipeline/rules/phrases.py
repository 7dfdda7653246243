"""The word lists of rule files, as regular expressions."""

import re
from collections.abc import Iterable, Sequence
from functools import cache

import polars as pl

# ASCII boundaries keep the regex engine on its fast path.
EDGE = r"(?-u:\b)"
# Unlike EDGE these look outward only, so a phrase may begin with "β" or end with "+".
_WORD_START, _WORD_END = r"(?-u:\b{start-half})", r"(?-u:\b{end-half})"
_WILDCARDS = {"*": "[0-9A-Za-z]*", " ... ": rf"{EDGE}.*{EDGE}", " ...": rf"{EDGE}.*"}
_LOOSE_GAP = dict.fromkeys(" -", "[- ]?")


@cache
def _pattern(phrase: str, loose: bool) -> str:
    special = _WILDCARDS | _LOOSE_GAP if loose else _WILDCARDS
    # A last hyphen is no gap but a minus sign, as in "MRD-".
    words = phrase.strip().removesuffix("-")
    minus = phrase.strip().removeprefix(words)
    parts = re.split(r"( \.\.\. ?|[* -])", words)
    pattern = "".join(special.get(part) or pl.escape_regex(part) for part in parts) + minus
    # ALL is a leukaemia, and "all" is not.
    abbreviation = re.search(r"[A-Z]\w*[A-Z0-9]", phrase)
    return pattern if abbreviation else f"(?i:{pattern})"


def any_of(phrases: Iterable[str], loose: bool = True) -> str:
    """Matches one of the phrases, longest first. `loose` lets hyphens and spaces vary."""
    ordered = sorted(phrases, key=lambda phrase: (-len(phrase), phrase))
    patterns = (_pattern(phrase, loose) for phrase in ordered)
    return f"(?:{'|'.join(patterns) or '[a&&b]'})"  # An empty list matches nothing.


def has_word(text: pl.Expr, phrases: Iterable[str]) -> pl.Expr:
    """Whether the text has one of the phrases, and not just as a part of a longer word."""
    return text.str.contains(f"{_WORD_START}{any_of(phrases)}{_WORD_END}")


def is_one_of(text: pl.Expr, phrases: Iterable[str]) -> pl.Expr:
    return text.str.contains(rf"(?i)^{any_of(phrases)}\.?$")


def matching(frame: pl.DataFrame, column: str, holds: pl.Expr) -> pl.Expr:
    """A costly test of one column, made once for each of its values."""
    return pl.col(column).is_in(
        frame.select(pl.col(column).unique()).filter(holds)[column].implode()
    )


def first_that_holds(cases: Iterable[tuple[pl.Expr, str | int]]) -> pl.Expr:
    """The value of the first case whose condition is true, or null."""
    return pl.coalesce(*(pl.when(holds).then(pl.lit(value)) for holds, value in cases), None)


def rank_in(column: str, best_first: Sequence[str]) -> pl.Expr:
    """A value's place in a list. Anything else comes after the list."""
    ranks = {name: best_first.index(name) for name in best_first}
    return pl.col(column).replace_strict(ranks, default=len(best_first))
