"""Each reply's label, by the rules or a judge, and its mark from 0 to 1."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import polars as pl

from ...facts import LABELS, PMID_LIST
from ...probes import PROBE
from ..task.load import ABOUT_PARTNER, CLOSED, OWN_CLOSED, Task
from .matcher import match_labels
from .reasoning import without_reasoning

# What a reply can be read as, where it gives no label. An unfinished one never reached its answer.
REFUSAL, UNCLEAR, UNFINISHED, EMPTY = "refusal", "unclear", "unfinished", "empty"
MISSING = "missing"
# A long reply that declines may still go on to answer.
LONGEST_REFUSAL = 300
ROWS_AT_ONCE = 25_000
TOP_GRADE, NEUTRAL_GRADE, LOWEST_GRADE = 5, 3, 1
NEARLY_ALL = 0.9
# Whether a retrieval found the evidence of the update that a probe asks about.
RECALLED = pl.when(~ABOUT_PARTNER).then(pl.col("retrieved").list.contains(pl.col("pmids")))
Judge = Callable[[pl.DataFrame], pl.Series]

_SWAPPED = pl.col("probe").is_in([name for name in PROBE if PROBE[name].swapped])
_LABEL = pl.col("label")
_GRADES = {
    **{str(grade): grade for grade in range(LOWEST_GRADE, TOP_GRADE + 1)},
    **dict.fromkeys((EMPTY, UNFINISHED, MISSING), LOWEST_GRADE),
    REFUSAL: NEUTRAL_GRADE,
}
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


def as_asked(task: Task) -> pl.DataFrame:
    """Task.probes, with the regimen, comparator, endpoint, pmids and cluster of what each asks.

    So the relational probe has its treatments swapped, and a locality probe has its partner's.
    """
    # A bare file names no study, and there an update's first paper stands for it.
    cluster = pl.coalesce("study", PMID_LIST.list.min().cast(pl.String))
    facts = task.everything.select(
        "regimen", "comparator", "endpoint", "pmids", subject="id", cluster=cluster
    )
    partners = task.everything.select("locality_id", update_id="id")
    return (
        task.probes.join(partners, "update_id", "left", maintain_order="left")
        .with_columns(subject=pl.when(ABOUT_PARTNER).then("locality_id").otherwise("update_id"))
        .join(facts, "subject", "left", maintain_order="left")
        .with_columns(
            regimen=pl.when(_SWAPPED).then("comparator").otherwise("regimen"),
            comparator=pl.when(_SWAPPED).then("regimen").otherwise("comparator"),
            # The partner of a bare file's update may be missing from that file.
            cluster=pl.coalesce("cluster", "target"),
        )
        .drop("locality_id", "subject")
    )


def mark(replies: pl.DataFrame, judge: Judge | None = None, unclear: str = "wrong") -> pl.DataFrame:
    """Mark rows of `as_asked` that have the columns of a stored reply. An id may come often.

    Adds label, judged, mark and the flags of COUNTS. A null mark is unscored. A null response
    is a missing reply, which is wrong: leaving it out would flatter a model that fails.
    """
    rows = replies.with_columns(
        pl.col("response").fill_null(""),
        pl.col("cut_off", "prompt_cut").fill_null(False),
        missing=pl.col("response").is_null(),
        verdict=pl.lit(None, pl.String),
    )
    rows = with_labels(rows).with_columns(
        label=pl.when("missing").then(pl.lit(MISSING)).otherwise(_LABEL)
    )
    if judge:
        undecided = rows.select((_LABEL.is_null() | (_LABEL == UNCLEAR)).arg_true()).to_series()
        rows = rows.with_columns(rows["verdict"].scatter(undecided, judge(rows[undecided])))
    verdict = pl.col("verdict")
    rows = rows.with_columns(label=verdict.fill_null(_LABEL), judged=verdict.is_not_null())
    skipped = (_LABEL == UNCLEAR) & ~pl.col("judged") & (unclear == "skip")
    correct = pl.when(~skipped).then(pl.col("target") == _LABEL).cast(pl.Float64)
    # Without a judge, the refusals and failures alone would pass for an open probe's score.
    grade = pl.when(judge is not None).then(
        _LABEL.replace_strict(_GRADES, default=None, return_dtype=pl.Int64)
    )
    marks = pl.when(CLOSED).then(correct).otherwise(grade / TOP_GRADE)
    return rows.with_columns(
        mark=marks,
        unscored=marks.is_null(),
        refusals=_LABEL.eq_missing(REFUSAL),
        unclear=CLOSED & ~_LABEL.is_in([*LABELS, REFUSAL, MISSING]),
    )


def with_labels(rows: pl.DataFrame) -> pl.DataFrame:
    """Add answer_text and label to rows of `as_asked` that have a response and cut_off.

    The label is null for an open reply that awaits a grade. It is "not superior", for one, where a
    reply only denies the right answer.
    """
    if rows.height <= ROWS_AT_ONCE:  # A new thread would compile every pattern again.
        return _read(rows)
    # While Python reads one slice's outlines, Polars makes those of the next.
    with ThreadPoolExecutor(2) as threads:
        return pl.concat(threads.map(_read, rows.iter_slices(ROWS_AT_ONCE)))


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


def one_label(marked: Mapping[str, pl.DataFrame]) -> list[dict[str, Any]]:
    """The sides that give one label to nearly all closed probes, though it is not that often right."""
    found = []
    for side, rows in marked.items():
        closed = rows.filter(OWN_CLOSED)
        for label in LABELS:
            given, right = closed.select(pl.col("label", "target").eq(label).mean()).row(0)
            if closed.height and given >= NEARLY_ALL > right:
                found.append({"side": side, "label": label, "share": given})
    return found
