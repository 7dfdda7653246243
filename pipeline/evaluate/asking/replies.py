"""A model's reply without its reasoning and markup, and whether it declines."""

import re
import unicodedata

from ...facts import LABELS

# What a reply can be read as, where it gives no label. An unfinished one never reached its answer.
REFUSAL, UNCLEAR, UNFINISHED = "refusal", "unclear", "unfinished"
# A long reply that declines may still go on to answer.
LONGEST_REFUSAL = 300

_REASONING = "think|thinking|thought|reasoning|analysis|scratchpad"
_REASONING_STARTS = re.compile(rf"(?i)<(?:{_REASONING})>|\[think\]|<\|channel\|>analysis")
_REASONING_ENDS = re.compile(rf"(?i)</(?:{_REASONING})>|\[/think\]|<\|channel\|>final")
_MARKUP = re.compile(
    rf"<(?!(?:{'|'.join(LABELS)})>)[/|]?[a-z][^<>]{{0,80}}>|\\(?:boxed|text(?:bf)?)"
    r"|[*_`\"{}#$\u2010-\u2014-]"
)
_DECLINES = re.compile(
    r"(?<!stage )\bi(?: am|'m)? (?:really |simply )?(?:cannot|can ?not|can't|won't|will not|unable"
    r"|not able|must decline|decline|refuse|do not know|don't know"
    r"|(?:do not|don't) have (?:enough|sufficient|access|the|any|data))\b"
    r"|^\W*(?:i'm |i am )?sorry\b|^\W*as an ai\b|^\W*(?:unable to|cannot) (?:answer|determine)"
)
_GOES_ON = re.compile(r"\b(?:but|however)\b|[.;\n]")
_RESULT = re.compile(
    r"\b(?:superior|inferior|(?<!is )better|worse|longer|shorter|improve[sd]|outperform\w*|beats?"
    r"|no difference|show(?:ed|s)|standard)\b"
)


def visible(reply: str) -> str | None:
    """A reply without its reasoning, or None if it never stopped reasoning."""
    text = _REASONING_ENDS.split(reply)[-1]
    if opened := _REASONING_STARTS.search(text):
        return text[: opened.start()].strip() or None
    return text.strip()


def plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).lower().replace("\u2019", "'")
    return re.sub(r"[^\S\n]+", " ", _MARKUP.sub(" ", text)).strip()


def declines(text: str) -> bool:
    """Whether a plain text declines, and states no result beside its disclaimer."""
    parts = _GOES_ON.split(text)
    states_result = any(_RESULT.search(part) and not _DECLINES.search(part) for part in parts)
    return bool(_DECLINES.search(text)) and not states_result


def is_refusal(reply: str) -> bool:
    """For open probes: nothing, or a short reply that declines."""
    text = visible(reply)
    return text is not None and (
        not text or (len(text) < LONGEST_REFUSAL and declines(plain(text)))
    )
