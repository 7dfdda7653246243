"""A reply as an outline, in which each word gives way to its class in vocabulary.toml.

"Panitumumab had better PFS." becomes "SECOND KNOWN BETTER SURVIVAL . ". Replies that all differ
have few outlines, so whole columns are outlined here, and only the outlines are read one by one.
"""

import re
import tomllib
from collections.abc import Mapping
from functools import cache, lru_cache
from importlib.resources import files

import polars as pl

from ...facts import INFERIOR, NO_DIFFERENCE, SUPERIOR, UNDETERMINED

LABEL_WORDS = {"SUPERIOR": SUPERIOR, "INFERIOR": INFERIOR, "TIE": NO_DIFFERENCE}
LABEL = "(?:SUPERIOR|INFERIOR|TIE) "
ARM = "(?:FIRST|SECOND) "
OURS = "(?:ASKED|SURVIVAL) "

_VOCABULARY = tomllib.loads(files(__package__).joinpath("vocabulary.toml").read_text("utf-8"))
_VOCABULARY["classes"]["OTHER"] = ",".join(_VOCABULARY["endpoints"].values())
_ENDPOINTS = {kind: names.split(", ") for kind, names in _VOCABULARY["endpoints"].items()}
_LOOK_ALIKES = {sign: plain for plain, signs in _VOCABULARY["signs"].items() for sign in signs}
_TO = r" ?(?:-|to|,) ?"
# Each pattern with what replaces it, in this order.
_MARKUP = {
    r"\\(?:boxed|fbox) ?\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}": " final answer: $1 ; ",
    r"<(superior|inferior|no difference)>": " $1 ",
    r"<[/|]?[a-z][^<>]{0,80}>|\\[,;:!()\[\]]": " ",
    r"\\(?:text|math|operator|q?quad|space|m?box|display)[a-z]*": " ",
    # Figures that show significance go. Any other p value or interval is WEAK.
    r"p(?:[ -]value)? ?(?:[=<≤] ?0?\.0[0-4]\d*|< ?0?\.050*(?-u:\b))": "0",
    rf"(?:ci|confidence interval)[ :,=\[]*(?:0?\.\d+{_TO}0?\.|[1-9]\.\d*[1-9]\d*{_TO}\d)": "0",
    rf"(?:0[.,]|\D\.)\d+{_TO}1(?-u:\b)|n\.s\.": "$0 ns ",
    r"([a-z]{2})\.([a-z])": "$1. $2",
}
_SIGNS = {
    **dict.fromkeys([" - ", " -- ", "—", "|", "->", "→", "="], " : "),
    **{sign: f" {sign} " for sign in "\n?,;:()/+"},
    **dict.fromkeys(["!", "..."], " . "),
    **dict.fromkeys(["&nbsp;", *'*_`"{}[]<>≤≥#$\\~%-\t\r'], " "),
    "vs.": "vs ",
}
_PUNCTUATION, _TERMS = "\n.?,;:()", ("FIRST", "SECOND", "ASKED", "SURVIVAL", "UNKNOWN")
_BRACKET = re.compile(r" \( [^()]* \) ")

_FIGURES = "(?:KNOWN|IS|TRIAL|RESULT|DISEASE|ASKED|SURVIVAL|THAN|OR|,|;|:) "
_NUMBER = "(?:ONE|TWO|THREE|LETTER) "
_STARTS = r"(\A|[\n.;?] )"
# What gives an outline fewer forms, in this order.
_REWRITES = {
    # "Answer: 2" names an option. Any other number or letter counts a list's items.
    **{
        rf"(\A|MARK (?:IS |: |\n )*)(?:\( )?{number} (?:\) )?((?:[.;\n] )*\z|; )": f"${{1}}{word} $2"
        for number, word in zip(("ONE", "TWO", "THREE"), LABEL_WORDS, strict=True)
    },
    rf"\( {_NUMBER}\) |{_STARTS}{_NUMBER}\) |{_NUMBER}": "$1",
    rf"NEITHER (?:KNOWN |IS |OR |{ARM})*(?:SUPERIOR|INFERIOR|BETTER) (?:OR \w+ )?": "ALIKE ",
    # A reply may repeat its choices.
    rf"{LABEL}(?:(?:, OR |, |OR ){LABEL}){{2}}|{LABEL}(?:OR {LABEL}|, {LABEL}(?:\. )?\z)": "UNKNOWN ",
    # An abbreviation or figures in brackets, a trial's name and the disease change no claim.
    rf"({ARM}|DISEASE |KNOWN |TRIAL )\( (?:{_FIGURES}|UNKNOWN )*\) |\( (?:{_FIGURES})*\) ": "$1",
    rf"\( (?:{_FIGURES}|WEAK )*\) ": "WEAK ",
    r"WITH (?:(?:KNOWN )*UNKNOWN (?:KNOWN )*TRIAL|(?:KNOWN |WITH |AND |UNKNOWN )*DISEASE) ": "KNOWN ",
    "[()]": ",",
    # What holds of "PFS and OS" holds of either.
    rf"(?:OTHER (?:AND|OR|,) )+({OURS})|({OURS})(?:(?:AND|OR) OTHER )+": "$1$2",
    rf"NOT (?:KNOWN |IS |({OURS}))*DIFFERENCE ": "ALIKE $1",
    # A heading belongs to its value, also on the next line.
    rf"(MARK (?:IS )?|(?:\A|\n )(?:: |WITH )?(?:{OURS}|OTHER |{ARM}))(?:[:\n] )+": "$1: ",
    rf"({ARM}|{OURS}|OTHER ): (?:(?:FINAL )?MARK : )?({LABEL})": "$1$2",
    # In "superior (OS)", "superior: no" and "superior, but not ...", the label does not stand alone.
    rf"({LABEL})[,:;] ((?:WITH )?OTHER (?:[,.\n]|\z)|(?:SECOND|NOT) (?:[,.\n]|\z)|BUT NOT )": "$1$2",
    # "Actually" and "No," are second thoughts only where they open a sentence.
    rf"{_STARTS}(?:BUT )?(?:ACTUALLY |NOT [,.;] |{LABEL}\? )": "${1}RETHINK ",
    "(?:UNKNOWN )?ASKS": "\n ASKS",
    rf"{_STARTS}(?:[,:.;\n] )+": "$1",
}


def outlines(rows: pl.DataFrame) -> pl.Series:
    """Of each row's answer_text, which was asked about its regimen, comparator and endpoint."""
    asked = rows.select(pl.col("regimen", "comparator", "endpoint").fill_null(""))
    names = pl.concat(asked.get_columns()).unique()
    words = dict(zip(names, _words(names), strict=True)) | {UNDETERMINED: ""}
    named = []
    for text, (first, second, endpoint) in zip(
        _words(rows["answer_text"]), asked.rows(), strict=True
    ):
        for phrase, term in _terms(words[first], words[second], words[endpoint]):
            text = text.replace(phrase, term)
        named.append(text)
    classes = {phrase: f"{name} ".lstrip() for phrase, name in _phrases("classes")}
    classes |= {f" {word} ": f"{word} " for word in (*_PUNCTUATION, *_TERMS)}
    # Only the words with no class still have a space before them. Numbers do not matter.
    outline = (
        pl.Series(named, dtype=pl.String)
        .str.replace_many(classes, leftmost=True)
        .str.replace_all(rf" (?:[^ \p{{L}}{_PUNCTUATION}]|\.[^ \p{{L}}])[^ \p{{L}}]* ", "")
        .str.replace_all(r"(?: [^ A-Z]*[\p{L}--A-Z][^ ]* )+", "UNKNOWN ")
    )
    distinct = outline.unique()
    return outline.replace_strict(distinct, _rewritten(distinct, _REWRITES))


def _rewritten(text: pl.Series, rules: Mapping[str, str]) -> pl.Series:
    for pattern, replacement in rules.items():
        text = text.str.replace_all(pattern, replacement)
    return text


def _words(text: pl.Series) -> pl.Series:
    """Small letters and no markup. Each word has a space of its own on either side."""
    text = _rewritten(text.str.to_lowercase().str.replace_many(_LOOK_ALIKES), _MARKUP)
    text = (" " + text + " ").str.replace_many(_SIGNS, leftmost=True)
    text = text.str.replace_all(r"'?\.'? ", " . ").str.replace_all(" [ ']+|' +", " ")
    text = " " + text.str.strip_chars(" ").str.replace_all(" ", "  ", literal=True) + " "
    spellings = {phrase: _spaced(word) for phrase, word in _phrases("spellings")}
    return text.str.replace_many(spellings, leftmost=True)


def _spaced(phrase: str) -> str:
    return "".join(f" {word} " for word in phrase.split())


@cache
def _phrases(table: str) -> list[tuple[str, str]]:
    """Each phrase in a table of the vocabulary, with its entry's name."""
    entries = _VOCABULARY[table].items()
    return _longest_first(
        {_spaced(p): name for name, phrases in entries for p in phrases.split(",")}
    )


def _longest_first(phrases: Mapping[str, str]) -> list[tuple[str, str]]:
    return sorted(phrases.items(), key=lambda entry: (-len(entry[0]), entry[0]))


@lru_cache(2**14)
def _terms(first: str, second: str, endpoint: str) -> list[tuple[str, str]]:
    """What one question's own words stand for."""
    terms: dict[str, str] = {}
    for name, other, term in ((first, second, " FIRST "), (second, first, " SECOND ")):
        terms |= dict.fromkeys(_spellings(name, other), term)
        if other.startswith(f"{name} ( "):  # Any other bracket may be that one in other words.
            terms[f"{name} ( "] = " UNKNOWN  ( "
    survivals = _ENDPOINTS["survivals"]
    own = {endpoint.strip(), re.sub(r"\d+  (?:year|month)", "", endpoint).strip()} - {""}
    for name in own or survivals + _ENDPOINTS["efficacy"]:
        terms[f" {name} "] = " SURVIVAL " if name in survivals else " ASKED "
    return _longest_first(terms)


def _spellings(name: str, other: str) -> set[str]:
    """A treatment's name, also without its brackets. What fits both names is no name."""
    if name == other or not name.strip():
        return set()
    short, short_other = (_BRACKET.sub("", each) for each in (name, other))
    spellings = {name, short} if short.strip() and short != short_other else {name}
    start, comma, last = short.rpartition(" , ")
    if comma and short in spellings:
        spellings |= {f"{start} ,  and {last}", f"{start} and {last}"}
    if short.startswith(f"{short_other} and "):
        added = short.removeprefix(f"{short_other} and ")
        spellings |= {f"{added} and {short_other}", f" adding {added} to {short_other}"}
    return spellings - {other}
