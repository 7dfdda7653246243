"""Reading a label out of a model's reply, without a judge. In doubt it reads none."""

import re
from collections.abc import Sequence
from functools import lru_cache

from ...facts import LABELS, NO_DIFFERENCE
from .claims import IN_DOUBT, NEUTRAL, SOME_WIN, denied_label, has_claim, implies_first
from .reasoning import visible
from .refusals import REFUSAL, declines, plain
from .statements import Statement, Weight, clauses_of, sentences_of, statements_of
from .terms import OTHER, in_fixed_terms

# A verdict sits at one end of a reply, so the middle of a very long one is skipped.
MAX_CHARACTERS = 20_000

# What stands before these words is a draft.
_SECOND_THOUGHT = re.compile(
    r"\b(?:wait(?! (?:for|and|until|time))|correction|on (?:second thoughts?|reflection)|oops|hm+"
    r"|hold on|scratch that|i meant?|i (?:misread|was wrong|made a mistake)|reconsider\w*"
    r"|(?:that|this)(?: is|'s| was) (?:wrong|incorrect|not (?:right|correct)|backwards)"
    r"|let me (?:re|double|think)\w*|is (?:that|this) (?:right|correct)|am i sure|or is it|or rather"
    r"|changed? my (?:mind|answer))\b"
    r"|(?:^|[.!?;] )\W*(?:(?:but )?(?:actually\b|no ?[.,!;])|sorry ?[.,!;]|(?:edit|update) ?:)",
    re.MULTILINE,
)
# A base model often goes on to make up the next turn.
_NEXT_TURN = re.compile(r"\W*(?:(?:next |follow up )?question|q|task|user|human) ?\d* ?:")
_TURNS_AGAINST = re.compile(r"\W*(?:but|however|yet|although|though|so|therefore|thus|hence)\b")
_WAVERS = re.compile(r"\b(?:but|however|yet|(?:al)?though|let me|let's|think)\b")


def match_label(
    reply: str, first: str = "", second: str = "", endpoint: str = "", cut_off: bool = False
) -> str | None:
    """A label, REFUSAL, or None if unresolved. `first` and `second` are the treatments as asked.

    A reply that was `cut_off` has a label only if it had given its answer by then.
    """
    text = _plain_answer(reply)
    if text is None:
        return None
    if not text:
        return None if cut_off else REFUSAL
    if _names_no_treatment(text):  # Spelling out the names in every way would only take time.
        first = second = ""
    return _final_label(in_fixed_terms(text, first, second, endpoint), cut_off)


def only_denies(reply: str, label: str, first: str, second: str, endpoint: str = "") -> bool:
    """Whether a reply's one claim is "not <label>". That names no label, but rules one out."""
    text = in_fixed_terms(_plain_answer(reply) or "", first, second, endpoint)
    return _denied(text) == label


@lru_cache(4096)
def _names_no_treatment(text: str) -> bool:
    return bool(NEUTRAL.fullmatch(re.sub("|".join(LABELS), "", text)))


@lru_cache(4096)
def _denied(text: str) -> str | None:
    clauses = [clause for part in sentences_of(text) for clause in clauses_of(part)]
    claiming = [clause for clause in clauses if has_claim(clause)]
    if len(claiming) != 1 or OTHER in text:
        return None
    return denied_label(claiming[0], implies_first(text))


@lru_cache(4096)
def _plain_answer(reply: str) -> str | None:
    text = visible(reply)
    if text is not None and len(text) > MAX_CHARACTERS:
        text = f"{text[: MAX_CHARACTERS // 2]}\n{text[-MAX_CHARACTERS // 2 :]}"
    return None if text is None else plain(text)


@lru_cache(4096)
def _final_label(text: str, cut_off: bool) -> str | None:
    own = "".join(_before_another_question(sentences_of(text)))
    *drafts, final = _SECOND_THOUGHT.split(own)
    sentences = sentences_of(final)
    statements = list(statements_of(sentences, implies_first(own)))
    if cut_off and not _had_answered(sentences, statements, bool(drafts)):
        return None
    if not any(statement.label in LABELS for statement in statements):
        return REFUSAL if declines(text) else None
    return _decide(sentences, statements)


def _before_another_question(sentences: list[str]) -> list[str]:
    """A reply may repeat its question first. Any other question is one that it asks itself."""
    for number, sentence in enumerate(sentences):
        is_next_turn = _NEXT_TURN.match(sentence)
        if not (is_next_turn or sentence.rstrip().endswith("?")):
            continue
        if not is_next_turn and _SECOND_THOUGHT.search("".join(sentences[number : number + 2])):
            continue
        before = sentences[:number]
        arms = re.findall(r"treatment ([12])", sentence)
        is_ours = OTHER not in sentence and (arms[:1] == ["1"] or not (arms or is_next_turn))
        if not is_ours or any(s.label in LABELS for s in statements_of(before, implied=True)):
            # A final answer that comes later is to the question that was asked.
            resumed = [part for part in sentences[number:] if "final answer" in part]
            return before if is_next_turn else before + resumed
    return sentences


def _had_answered(sentences: Sequence[str], statements: list[Statement], revised: bool) -> bool:
    """It led with its answer or marked it, and was not turning against that when it was cut."""
    if not statements or (len(sentences) > 1 and _WAVERS.search(sentences[-1])):
        return False
    opening = statements[0]
    is_whole = opening.weight >= Weight.LABEL or bool(re.search(r"[.!\n]", sentences[0]))
    led = opening.sentence == 0 and is_whole and not revised
    return led or any(statement.weight == Weight.MARKED for statement in statements)


def _decide(sentences: Sequence[str], statements: list[Statement]) -> str | None:
    answers = [statement for statement in statements if statement.weight >= Weight.LABEL]
    if not answers:
        return _decide_from_prose(statements)
    last = answers[-1]
    if last.weight < Weight.MARKED and any(answer.label != last.label for answer in answers):
        return None
    contradicted = any(
        statement.sentence > last.sentence
        and statement.label in set(LABELS) - {last.label}
        and (last.weight < Weight.MARKED or _TURNS_AGAINST.match(sentences[statement.sentence]))
        for statement in statements
    )
    return None if contradicted else last.label


def _decide_from_prose(statements: list[Statement]) -> str | None:
    """All claims must agree. One in doubt counts unless another names the endpoint and it does not."""
    heaviest = max(statement.weight for statement in statements if statement.label in LABELS)
    labels = {
        statement.label
        for statement in statements
        if statement.label != IN_DOUBT or statement.weight >= heaviest
    }
    if NO_DIFFERENCE not in labels:
        labels.discard(SOME_WIN)
    return labels.pop() if len(labels) == 1 else None
