"""Reading a label out of a model's reply, without a judge."""

import re

from ...facts import LABELS
from ..asking.replies import REFUSAL, declines, plain, visible
from .claims import asserted_label, denied_label, with_arms_numbered

# A verdict sits at one end of a reply, so the middle of a very long one is skipped.
MAX_CHARACTERS = 20_000

_ANSWER_MARK = re.compile(
    r"(?m)(?:\b(?P<final>final )?(?:answer|verdict|conclusion|label)|^\W*response)"
    r"\s*(?:is\b\s*:?|[:=])\s*(?=(?P<line>.{0,500}))"
)
_OPTION = re.compile(r"\W*(?:option|choice)?\W*([123])\W*")
# A base model often goes on to make up the next question.
_RUNS_ON = re.compile(r"\n\W*(?:question|q) ?\d*:")


def match_label(reply: str, first: str = "", second: str = "") -> str | None:
    """A label, REFUSAL, or None if unresolved. `first` and `second` are the treatments as asked."""
    text = _prepared(reply, first, second)
    if text is None:
        return None
    if not text:
        return REFUSAL
    bare = {label for line in text.splitlines() if (label := _bare(line))}
    opening = _opening(text)
    marks = list(_ANSWER_MARK.finditer(text))
    if marks and (marked := _opening(marks[-1]["line"]) or _read(marks[-1]["line"])):
        return marked if marks[-1]["final"] or opening in (None, marked) else None
    stated = bare | {opening} if opening else bare
    if len(stated) == 1:
        return stated.pop()
    return _read(text) or (REFUSAL if declines(text) else None)


def only_denies(reply: str, label: str, first: str, second: str) -> bool:
    """Whether a reply's one claim is "not <label>". That names no label, but rules one out."""
    return denied_label(_prepared(reply, first, second) or "") == label


def _prepared(reply: str, first: str, second: str) -> str | None:
    text = visible(reply)
    if text is None:
        return None
    if len(text) > MAX_CHARACTERS:
        text = f"{text[: MAX_CHARACTERS // 2]}\n{text[-MAX_CHARACTERS // 2 :]}"
    text = plain(text)
    answer = _RUNS_ON.split(text, maxsplit=1)[0]
    if _read(answer.partition("\n")[0]):
        text = answer
    return with_arms_numbered(text, plain(first), plain(second))


def _bare(line: str) -> str | None:
    words = " ".join(re.findall(r"[^\W\d]+", line))
    return words if words in LABELS else None


def _opening(text: str) -> str | None:
    """A label that is the whole first sentence, or the whole of a JSON value."""
    return _bare(re.split(r"[.!\n]| ,", text, maxsplit=1)[0])


def _read(text: str) -> str | None:
    option = _OPTION.fullmatch(text)
    return LABELS[int(option[1]) - 1] if option else asserted_label(text)
