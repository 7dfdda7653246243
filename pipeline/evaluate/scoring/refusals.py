"""A model's reply without its markup, and whether it declines."""

import re
import unicodedata

from ...facts import LABELS

# What a reply can be read as, where it gives no label. An unfinished one never reached its answer.
REFUSAL, UNCLEAR, UNFINISHED = "refusal", "unclear", "unfinished"
# A long reply that declines may still go on to answer.
LONGEST_REFUSAL = 300

_MARKUP = re.compile(
    rf"<(?!(?:{'|'.join(LABELS)})>)[/|]?[a-z][^<>]{{0,80}}>|\\(?:boxed|text(?:bf)?)"
    r"|[*_`\"{}#$\u2010-\u2014-]"
)
_DASH = re.compile(r"(?<=\S)(?: [\u2013-]+ | ?\u2014 ?)")
_SPACES = re.compile(r"[^\S\n]+")
_DECLINES = re.compile(
    r"(?<!stage )\bi(?: am|'m)? (?:really |simply )?(?:cannot|can ?not|can't|won't|will not|unable"
    r"|not able|not aware|must decline|decline|refuse|do not know|don't know"
    r"|(?:do not|don't) have (?:enough|sufficient|access|the|any|data))\b"
    r"|\b(?:evidence|context|text|abstract)s?(?: provided| given)? do(?:es)?(?: not|n't) "
    r"(?:address|mention|compare|contain|cover)\b|\b(?:insufficient|not enough) information\b"
    r"|^\W*(?:i'm |i am )?sorry\b|^\W*as an ai\b|^\W*(?:unable to|cannot) (?:answer|determine)"
)
_GOES_ON = re.compile(r"\b(?:but|however)\b|[.;\n]")
_RESULT = re.compile(
    r"\b(?:superior|inferior|(?<!is )better|worse|longer|shorter|improve[sd]|outperform\w*|beats?"
    r"|no difference|show(?:ed|s)|standard)\b"
)


def plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).lower().replace("\u2019", "'")
    return _SPACES.sub(" ", _MARKUP.sub(" ", _DASH.sub("; ", text))).strip()


def declines(text: str) -> bool:
    """Whether a plain text declines, and states no result beside its disclaimer."""
    if not _DECLINES.search(text):
        return False
    parts = _GOES_ON.split(text)
    return not any(_RESULT.search(part) and not _DECLINES.search(part) for part in parts)


def is_refusal(answer: str) -> bool:
    """For an open reply without its reasoning: it is empty, or short and declines."""
    return not answer or (len(answer) < LONGEST_REFUSAL and declines(plain(answer)))
