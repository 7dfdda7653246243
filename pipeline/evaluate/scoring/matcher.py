"""Reading a label out of a model's reply, without a judge. In doubt it reads none."""

import re
from functools import lru_cache
from itertools import takewhile

import polars as pl

from ...facts import LABELS
from .claims import Claim, claims, has_claim
from .outline import ARM, LABEL, LABEL_WORDS, OURS, outlines

# In the characters of an outline. No sentence that the matcher can read comes near it.
LONGEST_SENTENCE = 1000

# The label as a whole answer, alone or before its reasons.
_ANSWER = re.compile(
    rf"(?:(?P<lead>.*)MARK (?:KNOWN |IS |THAN |WITH |FIRST |{OURS}|: )*"
    rf"|(?:SO |RESULT |KNOWN : |WITH |{OURS}|[,:] )*)(?P<label>{LABEL})(?:$|[,:] |BECAUSE )"
)
# What may lead up to "the answer is ...", and deny it or give it for another endpoint or arm.
_IS_NOT_OURS = re.compile(
    r"(?:NOT|OTHER|MAYBE) (?:(?!BUT|SO|AND)\w+ )*$|^WITH (?:SECOND|OTHER)|SECOND (?:IS )?(?:FINAL )?$"
)
# A later sentence that ends as an answer does, and is no supposition.
_LIKE_AN_ANSWER = re.compile(
    "(?=.*(?::|MARK IS) (SUPERIOR|INFERIOR|TIE) $)(?!MAYBE.*IS |.*OTHER|.*NOT)"
)
_SENTENCE = re.compile(r"[A-Z][^.;?\n]*[.;?\n]?")


def match_labels(rows: pl.DataFrame) -> pl.Series:
    """For each row of `outlines` with its cut_off: a label, "not" and a label, or null."""
    return pl.Series(
        map(_label, outlines(rows).to_list(), rows["cut_off"].to_list()), dtype=pl.String
    )


@lru_cache(2**16)
def _label(outline: str, cut_off: bool) -> str | None:
    sentences = _SENTENCE.findall(outline)
    if "?" in outline or "ASKS" in outline:
        sentences = _own_turn(sentences)
    revised = "RETHINK" in outline and any("RETHINK" in sentence for sentence in sentences)
    if revised:  # What stands before a second thought is a draft.
        sentences = _SENTENCE.findall("".join(sentences).rpartition("RETHINK ")[2])
    sentences = [each.strip(",:.;\n ") + " " for each in sentences if "?" not in each]
    if not sentences or max(map(len, sentences)) > LONGEST_SENTENCE:
        return None
    answers = list(map(_answer, sentences))
    # A reply that thinks aloud, with no mark around its thoughts, must finish them.
    musing = outline.startswith(("MUSING", "RETHINK"))
    if cut_off or (musing and not answers[-1] and not outline.endswith(". ")):
        led = answers[0] or (len(sentences) > 1 and has_claim(sentences[0]))
        wavers = len(sentences) > 1 and re.search("BUT|MUSING", sentences[-1])
        if musing or revised or wavers or not led:
            return None
    # Whether "it" can only be the first treatment.
    implied = outline.count("SECOND") == outline.count("THAN SECOND") and not any(
        sentence.startswith("UNKNOWN IS") for sentence in sentences
    )
    if any(answers):
        return _last_answer(sentences, answers, implied)
    return None if musing else _from_prose(sentences, implied)


def _own_turn(sentences: list[str]) -> list[str]:
    """A reply may repeat its question first. Any other question is one that it asks itself."""
    answered = False
    for place, sentence in enumerate(sentences):
        is_next_turn = sentence.startswith("ASKS")
        if not is_next_turn and "?" not in sentence:
            answered = answered or has_claim(sentence)
            continue
        if not is_next_turn and "RETHINK" in "".join(sentences[place : place + 2]):
            continue
        arms = re.findall(ARM, sentence)
        is_ours = "OTHER" not in sentence and (arms[0] == "FIRST " if arms else not is_next_turn)
        if answered or not is_ours:
            # A final answer that comes later is to the question that was asked.
            rest = takewhile(lambda later: not later.startswith("ASKS"), sentences[place:])
            return sentences[:place] + [later for later in rest if "FINAL MARK" in later]
    return sentences


def _without_guess(sentence: str) -> str:
    """What is left of a sentence that opens a guess or a supposition before it gives any label."""
    before, guess, after = sentence.partition("MAYBE ")
    return after.partition("BUT ")[2] if guess and not has_claim(before) else sentence


@lru_cache(2**16)
def _answer(sentence: str) -> tuple[str, bool] | None:
    """The label that a sentence gives outright, and whether it is marked as the answer."""
    answer = _ANSWER.match(_without_guess(sentence))
    lead = (answer and answer["lead"]) or ""
    if not answer or _IS_NOT_OURS.search(lead):
        return None
    return LABEL_WORDS[answer["label"].strip()], answer["lead"] is not None


def _last_answer(
    sentences: list[str], answers: list[tuple[str, bool] | None], implied: bool
) -> str | None:
    place, (label, marked) = [(place, answer) for place, answer in enumerate(answers) if answer][-1]
    if not marked and any(answer and answer[0] != label for answer in answers):
        return None
    later = sentences[place + 1 :]
    if any(LABEL_WORDS[found[1]] != label for found in map(_LIKE_AN_ANSWER.match, later) if found):
        return None
    # Its reasons may overturn a bare label, but only "but" or "so" overturns a marked answer.
    later = [each for each in later if not marked or each.startswith(("BUT", "SO"))]
    if not any(map(has_claim, later)):
        return label
    return label if all(each.states in (None, label) for each in _claims(later, implied)) else None


def _claims(sentences: list[str], implied: bool) -> list[Claim]:
    """Those on the endpoint. A claim that names none is about the one that was named last."""
    found, on_the_endpoint = [], True
    for sentence in sentences:
        for claim in claims(_without_guess(sentence) if has_claim(sentence) else sentence, implied):
            if claim.on_the_endpoint is not None:
                on_the_endpoint = claim.on_the_endpoint
            # A caveat or a p value that names no endpoint may be meant for any.
            is_remark = claim.on_the_endpoint is None and claim.allows and not claim.states
            if on_the_endpoint or is_remark:
                found.append(claim)
    return found


def _from_prose(sentences: list[str], implied: bool) -> str | None:
    """The label that is stated, if every clause allows it."""
    stated, allowed = None, set(LABELS)
    for claim in _claims(sentences, implied):
        if stated and claim.is_caveat:
            return None
        stated = claim.states or stated
        allowed &= claim.allows
    if stated:
        return stated if stated in allowed else None
    denied = set(LABELS) - allowed
    return f"not {denied.pop()}" if len(denied) == 1 and "NOT" in sentences[0] else None
