"""What the rules make of each reply: a label, a refusal, or no answer at all."""

from concurrent.futures import ThreadPoolExecutor

import polars as pl

from ...facts import LABELS
from ..task.load import CLOSED
from .matcher import match_labels
from .reasoning import without_reasoning

# What a reply can be read as, where it gives no label. An unfinished one never reached its answer.
REFUSAL, UNCLEAR, UNFINISHED, EMPTY = "refusal", "unclear", "unfinished", "empty"
# A long reply that declines may still go on to answer.
LONGEST_REFUSAL = 300
ROWS_AT_ONCE = 25_000

_DECLINES = (
    r"\bi(?: am|'m)? (?:really |simply )?(?:cannot|can ?not|can't|won't|will not|unable"
    r"|not able|not aware|must decline|decline|refuse|do not know|don't know"
    r"|(?:do not|don't) have (?:enough|sufficient|access|the|any|data))\b"
    r"|\b(?:evidence|context|text|abstract)s?(?: provided| given)? do(?:es)?(?: not|n't) "
    r"(?:address|mention|compare|contain|cover)\b|\b(?:insufficient|not enough) information\b"
    r"|^\W*(?:i'm |i am )?sorry\b|^\W*as an ai\b|^\W*(?:unable to|cannot) (?:answer|determine)"
)
_RESULT = (
    r"\b(?:superior|inferior|worse|longer|shorter|improve[sd]|outperform\w*|beats?"
    r"|(?:does|did|was) better|no difference|show(?:ed|s)|standard)\b"
)


def with_labels(rows: pl.DataFrame) -> pl.DataFrame:
    """Add answer_text and label to rows of `as_asked` that have a response and cut_off.

    The label is null for an open reply that awaits a grade. It is "not superior", for one, where a
    reply only denies the right answer.
    """
    # While Python reads one slice's outlines, Polars makes those of the next.
    with ThreadPoolExecutor(2) as threads:
        return pl.concat(threads.map(_read, list(rows.iter_slices(ROWS_AT_ONCE)) or [rows]))


def _read(rows: pl.DataFrame) -> pl.DataFrame:
    text, found = pl.col("answer_text"), pl.col("label")
    rows = rows.with_columns(answer_text=without_reasoning(rows["response"].fill_null("")))
    # Most closed replies are the label alone, and need no matcher.
    word = text.str.strip_chars(".*").str.head(20).str.to_lowercase()
    rows = rows.with_columns(label=pl.when(CLOSED & word.is_in(LABELS)).then(word))
    others = rows.select((CLOSED & found.is_null() & text.is_not_null()).arg_true()).to_series()
    if others.len():
        rows = rows.with_columns(rows["label"].scatter(others, match_labels(rows[others])))
    may_decline = found.is_null() & (CLOSED | (text.str.len_chars() < LONGEST_REFUSAL))
    label = (
        pl.when(found.is_in(LABELS))
        .then(found)
        .when(text.is_null() | (CLOSED & pl.col("cut_off")))
        .then(pl.lit(UNFINISHED))
        .when(~text.str.replace_all("<[^<> ]*>", "").str.contains(r"\p{L}"))
        .then(pl.lit(EMPTY))
        .when(_declines(pl.when(may_decline).then(text)))
        .then(pl.lit(REFUSAL))
        .when(found == "not " + pl.col("target"))
        .then(found)
        .when(CLOSED)
        .then(pl.lit(UNCLEAR))
    )
    return rows.with_columns(label=label)


def _declines(text: pl.Expr) -> pl.Expr:
    """Whether a reply declines, and states no result beside its disclaimer."""
    plain = {"\u2019": "'", "stage i": "stage", "*": "", " but ": "; ", "however": ";"}
    text = text.str.to_lowercase().str.replace_many(plain)
    # Word boundaries are several times as quick where they need know only ASCII.
    declines, result = (each.replace(r"\b", r"(?-u:\b)") for each in (_DECLINES, _RESULT))
    rest = text.str.replace_all(rf"(?:{declines})[^.;\n]*", "")
    return (rest != text) & ~rest.str.contains(result)
