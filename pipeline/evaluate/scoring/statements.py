"""A reply's sentences, and what each says about the endpoint that was asked."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

from ...facts import LABELS, NO_DIFFERENCE
from .claims import IN_DOUBT, NEUTRAL, NOT_SIGNIFICANT, claims, has_claim
from .terms import ASKED, ASKED_SURVIVAL, OTHER


class Weight(IntEnum):
    """How plainly a statement answers. The weightiest ones decide."""

    PROSE = 1
    PROSE_ON_THE_ENDPOINT = 2
    LABEL = 3  # the label alone
    MARKED = 4  # after "Answer:"


@dataclass(frozen=True)
class Statement:
    label: str  # or IN_DOUBT
    weight: Weight
    sentence: int  # its place in the reply


_LABEL = "|".join(LABELS)
_OURS = f"{ASKED}|{ASKED_SURVIVAL}"
_ENDPOINT = re.compile(f"{_OURS}|{OTHER}")
_BOTH_ENDPOINTS = re.compile(rf"(?:(?:{_ENDPOINT.pattern})(?:,? and |,? or |, | ?/ ?)?){{2,}}")
_SENTENCE = re.compile(r"(?:[^.!?\n]|(?<=\bvs)\.|\.(?=\d))+[.!?\n]*")
_CLAUSE_END = re.compile(
    r"[;:!?\n]|\.(?!\d)(?<!\bvs\.)|, (?=(?:it|not|and|with|which|making)\b)"
    r"|\b(?:but|however|whereas|while|(?:al)?though|despite|yet|so|because|since|therefore)\b"
)
_PART_END = re.compile(r",|\band\b")
# A reply may repeat the choices that it was given.
_CHOICES = re.compile(
    rf"(?<!\bnot )\b(?:{_LABEL})(?: ?(?:, or|,|/|or) ?(?:{_LABEL})\b(?! (?:to|in|on)\b))+"
    rf"|(?:^\W*(?:\d\W+)?(?:{_LABEL})(?:,? if | ?\()[^\n]*(?:\n|\Z)){{3}}"
    rf"|^\W*(?:{_LABEL}) ?: ?no\W*$",
    re.MULTILINE,
)
_TICKED = re.compile(rf"^\W*({_LABEL}) ?: ?yes\W*$", re.MULTILINE)
_ARM_AS_HEADING = re.compile(rf"(treatment [12]) ?[:;(|] ?(?={_LABEL})")
_ARM_AS_VALUE = re.compile(
    r"\b(superior|inferior)(?: \w+)? ?[:;(] ?(treatment [12])\)? ?(?=[.;,\n]|\Z)"
)
_MARK = re.compile(
    r"(?:\b(?:answer|verdict|conclusion|label)|^\W*response)"
    r"(?: (?:to|for) (?:\w+ ){0,3}?\w+?)?? ?(?:(?:is|would be|should be)\b ?:?|[:=]|(?=\n))"
)
# The label as a whole answer: alone, or followed by its reasons.
_WHOLE_LABEL = re.compile(
    rf"\W*(?:(?:option |choice )?(?:[a-c]|\d)\W+)?(?P<label>{_LABEL})"
    r"(?:\W*$| ?(?:[;,(:]|because\b|since\b))"
    r"|\W*(?:option|choice)?\W*(?P<number>[123])\W*$"
)
# "Superior (OS)", "superior (nivolumab)" and "superior, but not significantly" are no whole answers.
_QUALIFIES_THE_LABEL = re.compile(
    rf"\W*(?:(?:in|on|for) )?{OTHER}\W*?(?:\)|$)|\W*treatment 2 ?(?:\)|\W*$)|\W*but not\b"
)
_TENTATIVE = re.compile(
    r"\b(?:maybe|perhaps|guess|initial(?:ly)?|at first|tempt\w+|draft|could|might|may|unless)\b"
    r"|\bif\b(?! (?:forced|pressed|i (?:had|have) to|i must))"
)


def sentences_of(text: str) -> list[str]:
    text = _TICKED.sub(r"\1", _CHOICES.sub(" ", text))
    text = _ARM_AS_VALUE.sub(r"\2 is \1", _ARM_AS_HEADING.sub(r"\1 is ", text))
    # A table's row is read as a heading and its value.
    text = re.sub(r"(?<=\S) ?\| ?(?=\S)", ": ", text).replace("|", "")
    return [sentence for sentence in _SENTENCE.findall(text) if re.search(r"\w", sentence)]


def statements_of(sentences: list[str], implied: bool) -> Iterator[Statement]:
    """A clause that names no endpoint is about the one that was named last."""
    topic, heading = None, ""
    for number, sentence in enumerate(sentences):
        # A line that only announces something is read together with the next.
        sentence, heading = heading + sentence, ""
        if _is_heading(sentence) and number + 1 < len(sentences):
            heading = sentence.rstrip(":\n ") + ": "
            continue
        if _is_tentative(sentence):
            sentence = sentence.partition(" but ")[2]
        if sentence.rstrip().endswith("?") or _is_tentative(sentence):
            continue
        if whole := _whole_answer(sentence, alone=len(sentences) == 1):
            yield Statement(*whole, number)
            continue
        said: list[Statement] = []
        for clause in clauses_of(sentence):
            topic = _topic(clause) or topic
            if topic == OTHER:
                continue
            if NOT_SIGNIFICANT.search(clause):  # It takes back the win that came before it.
                said = [statement for statement in said if statement.label == NO_DIFFERENCE]
                clause = clause.rpartition(",")[2]
            for label in claims(clause, implied and not _has_strange_heading(sentence)):
                weight = Weight.PROSE_ON_THE_ENDPOINT if topic == ASKED else Weight.PROSE
                said.append(Statement(IN_DOUBT if topic == IN_DOUBT else label, weight, number))
        yield from said


def clauses_of(sentence: str) -> Iterator[str]:
    for clause in _CLAUSE_END.split(sentence):
        if _topic(clause) == IN_DOUBT:
            # "Similar OS and superior PFS" has a claim in each part. "For OS, similar" has not.
            parts = _PART_END.split(clause)
            if all(has_claim(part) and _topic(part) for part in parts if part.strip()):
                yield from parts
                continue
        yield clause


def _topic(clause: str) -> str | None:
    """ASKED, OTHER, IN_DOUBT where it names both apart, or None where it names no endpoint."""
    named = {OTHER if word == OTHER else ASKED for word in _ENDPOINT.findall(clause)}
    if len(named) < 2:
        return named.pop() if named else None
    return IN_DOUBT if _ENDPOINT.search(_BOTH_ENDPOINTS.sub("", clause, count=1)) else ASKED


def _is_heading(sentence: str) -> bool:
    words = sentence.strip()
    return not has_claim(words) and bool(
        words.endswith(":") or _ENDPOINT.fullmatch(words) or _marked_part(sentence) == "\n"
    )


def _is_tentative(sentence: str) -> bool:
    """Whether the sentence opens a guess or a supposition before it gives any label."""
    guess = _TENTATIVE.search(sentence)
    return guess is not None and not has_claim(sentence[: guess.start()])


def _marked_part(sentence: str) -> str | None:
    marks = list(_MARK.finditer(sentence))
    return re.sub(r"\A *\n+\Z", "\n", sentence[marks[-1].end() :]) if marks else None


def _whole_answer(sentence: str, alone: bool) -> tuple[str, Weight] | None:
    marked = _marked_part(sentence)
    heading, _, rest = sentence.partition(":")
    if marked is not None:
        answer, lead = marked, sentence[: -len(marked) or None]
    elif rest and NEUTRAL.fullmatch(heading):
        answer, lead = rest, heading
    else:
        answer, lead = sentence, ""
    whole = _WHOLE_LABEL.match(answer)
    if not whole or OTHER in lead or "for treatment 2" in lead:
        return None
    if _QUALIFIES_THE_LABEL.match(answer, whole.end()):
        return None
    if whole["number"] and not (alone or marked is not None):  # It numbers a list's item.
        return None
    label = whole["label"] or LABELS[int(whole["number"]) - 1]
    return label, Weight.LABEL if marked is None else Weight.MARKED


def _has_strange_heading(sentence: str) -> bool:
    """In "Opdivo: superior" the heading is a subject, and one that is not known."""
    heading, colon, _ = sentence.partition(":")
    return bool(colon) and len(heading.split()) <= 3 and not NEUTRAL.fullmatch(heading)
