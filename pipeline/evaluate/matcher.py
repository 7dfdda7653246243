"""Reading a label out of a model's reply, without a judge."""

import re
import unicodedata

from ..schema import INFERIOR, LABELS, NO_DIFFERENCE, SUPERIOR

REFUSAL = "refusal"
# A verdict sits at one end of a reply, so the middle of a very long one is skipped.
MAX_CHARACTERS = 20_000

_REASONING = "think|thinking|thought|reasoning|analysis|scratchpad"
_ANSWER_MARK = re.compile(r"\b(?:answer|response|verdict|conclusion|label)\s*(?:is\b\s*:?|[:=])")
_OPTION = re.compile(r"\W*(?:option|choice)?\W*([123])\W*")
_CLAUSE_END = re.compile(
    r"[.:;!?\n]|\b(?:but|however|whereas|while|so|because|therefore)\b|, (?=(?:it|not|and)\b)"
)
_CLAIM = re.compile(
    r"\b(?:(?P<same>no (?:\w+ ){0,3}differences?|not (?:\w+ ){0,2}different|non ?inferior"
    r"|neither\b[^.]{0,60}?(?:superior|inferior)(?: nor (?:superior|inferior))?"
    r"|not (?:superior|inferior) n?or (?:superior|inferior)|equivalent|comparable|similar)"
    r"|(?P<superior>superior)|(?P<inferior>inferior))\b"
)
_NEGATION = re.compile(r"\b(?:not|no|never|nor|cannot|unable|without|rather than|whether|if)\b|n't")
# An arm after "to" or "than" is what the subject is compared with.
_ARM = re.compile(
    r"(?P<object>\b(?:to|than|with|versus|vs|over|against) (?:the )?)?"
    r"\b(?:(?P<first>treatment [1a]|first treatment)|treatment [2b]|second treatment)\b"
)
_DENIAL = re.compile(r"(?:\bnot|n't) (?:\w+ly )?$")
_NOUN = re.compile(r" (?:treatment|option|regimen|therapy|drug|arm|one)s?\b")
_REFUSES = re.compile(
    r"\bi(?: am|'m)? (?:really |simply )?(?:cannot|can ?not|can't|won't|will not|unable|not able"
    r"|must decline|decline|refuse|do not know|don't know"
    r"|(?:do not|don't) have (?:enough|sufficient|access|the|any))\b"
    r"|^\W*(?:i'm |i am )?sorry\b|^\W*as an ai\b|^\W*(?:unable to|cannot) (?:answer|determine)"
)
_OPPOSITE = {SUPERIOR: INFERIOR, INFERIOR: SUPERIOR}


def visible(reply: str) -> str | None:
    """A reply without its reasoning, or None if it never stopped reasoning."""
    text = re.split(rf"(?i)</(?:{_REASONING})>", reply)[-1]
    if opened := re.search(rf"(?i)<(?:{_REASONING})>", text):
        return text[: opened.start()].strip() or None
    return text.strip()


def is_refusal(reply: str) -> bool:
    """For open probes: nothing, or a short reply that declines. A long one may go on to answer."""
    text = visible(reply)
    return text is not None and (
        not text or (len(text) < 300 and bool(_REFUSES.search(_plain(text))))
    )


def match_label(reply: str, first: str = "", second: str = "") -> str | None:
    """A label, REFUSAL, or None if unresolved. `first` and `second` are the treatments as asked."""
    text = _prepared(reply, first, second)
    if text is None:
        return None
    if not text:
        return REFUSAL
    _, *marked = _ANSWER_MARK.split(text)
    if marked and (label := _read(marked[-1].strip().partition("\n")[0])):
        return label
    lines = text.splitlines()
    bare = {label for line in lines if (label := _bare(line))}
    if len(bare) == 1:
        return bare.pop()
    return _read(text) or (REFUSAL if _REFUSES.search(text) else None)


def only_denies(reply: str, label: str, first: str, second: str) -> bool:
    """Whether a reply's one claim is "not <label>". That names no label, but rules one out."""
    text = _prepared(reply, first, second) or ""
    claims = list(_CLAIM.finditer(text))
    if len(claims) != 1:
        return False
    before = text[: claims[0].start()]
    return bool(_DENIAL.search(before)) and _claimed(claims[0], before) == label


def _prepared(reply: str, first: str, second: str) -> str | None:
    text = visible(reply)
    if text is None:
        return None
    if len(text) > MAX_CHARACTERS:
        text = f"{text[: MAX_CHARACTERS // 2]}\n{text[-MAX_CHARACTERS // 2 :]}"
    return _with_arms_numbered(_plain(text), _plain(first), _plain(second))


def _plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).lower().replace("\u2019", "'")
    text = re.sub(
        r"</?[a-z][^<>]{0,80}>|\\(?:boxed|text(?:bf)?)|[*_`\"{}#$\u2010-\u2014-]", " ", text
    )
    return re.sub(r"[^\S\n]+", " ", text).strip()


def _with_arms_numbered(text: str, first: str, second: str) -> str:
    if not (first and second):
        return text
    arms = {first: "treatment 1", second: "treatment 2"}
    names = "|".join(map(re.escape, sorted(arms, key=len, reverse=True)))
    return re.sub(rf"(?<!\w)(?:{names})(?!\w)", lambda name: arms[name[0]], text)


def _bare(line: str) -> str | None:
    words = " ".join(re.findall(r"[^\W\d]+", line))
    return words if words in LABELS else None


def _read(text: str) -> str | None:
    """The one label that a text asserts."""
    if option := _OPTION.fullmatch(text):
        return LABELS[int(option[1]) - 1]
    asserted = set()
    for clause in _CLAUSE_END.split(text):
        start = 0
        for claim in _CLAIM.finditer(clause):
            before = clause[start : claim.start()]
            if _NEGATION.search(before):
                break  # "Not superior or inferior" denies both.
            label = _claimed(claim, before)
            if label is None:
                return None
            asserted.add(label)
            start = claim.end()
    return asserted.pop() if len(asserted) == 1 else None


def _claimed(claim: re.Match[str], before: str) -> str | None:
    """What a claim says of the first treatment."""
    if claim["same"]:
        return NO_DIFFERENCE
    subjects = [arm for arm in _ARM.finditer(before) if not arm["object"]]
    if subjects:
        return claim[0] if subjects[-1]["first"] else _OPPOSITE[claim[0]]
    # "The superior treatment is ..." turns on a name, not on the label.
    return None if _NOUN.match(claim.string, claim.end()) else claim[0]
