"""Reading a label out of a reply's outline, without a judge. In doubt it reads none.

A label that is given outright decides. Failing that, the claims of the reply's sentences do. A claim
counts only if its clause has one of a few forms, and no unknown word. Such a word may name a third
treatment, a subgroup or another endpoint.
"""

import re
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

import polars as pl

from ...facts import INFERIOR, LABELS, NO_DIFFERENCE, SUPERIOR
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

_ANY, _NO_WIN, _IN_DOUBT = frozenset(LABELS), frozenset([NO_DIFFERENCE]), frozenset[str]()
# After "In frail patients," or "Opdivo:", a claim may be about something else.
_LIMITS = re.compile("(?:^|, )WITH [^,:]*UNKNOWN|(?:UNKNOWN |NOT [^,:]*): ")
_WINS = "SUPERIOR|BETTER|LONGER|IMPROVED"
_WIN_OR_LOSS = f"(?:{_WINS}|INFERIOR|WORSE|SHORTER|FAVOURS) "
_CLAIM = re.compile(f"{_WIN_OR_LOSS}|TIE|ALIKE|INSIGNIFICANT")
_HARMLESS = re.compile(
    rf"(?:WITH |AND )?(?:KNOWN )*(?:{OURS}|RESULT |TRIAL |DISEASE )"
    "|KNOWN |IS |MARK |ACTUALLY |SO |BUT |BECAUSE "
)
_TIE = re.compile(rf"(?:{ARM}|AND |THAN |WITH |IT |DIFFERENCE |TIE |ALIKE |INSIGNIFICANT )+")
_AGAINST = rf"THAN (?:WITH )?(?P<object{{}}>{ARM})"
_COMPARISON = re.compile(
    rf"(?:{_AGAINST.format(1)})?(?:WITH )?(?:(?P<subject>{ARM})|IT )?(?:{_AGAINST.format(2)})?"
    rf"(?P<denied>NOT )?(?P<claim>{_WIN_OR_LOSS})"
    rf"(?:(?:WITH |(?<=FAVOURS ))(?P<late_subject>{ARM}))?(?:{_AGAINST.format(3)})?(?:WITH )*"
)


class Claim(NamedTuple):
    """A clause that states no label may still rule some out. One in doubt rules out all."""

    states: str | None
    allows: frozenset[str]
    on_the_endpoint: bool | None  # None where the clause names no endpoint
    is_caveat: bool = False  # It takes back whatever was stated before it.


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
        led = answers[0] or (len(sentences) > 1 and _has_claim(sentences[0]))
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


def _has_claim(words: str) -> bool:
    return bool(_CLAIM.search(words))


def _own_turn(sentences: list[str]) -> list[str]:
    """A reply may repeat its question first. Any other question is one that it asks itself."""
    answered = False
    for place, sentence in enumerate(sentences):
        is_next_turn = sentence.startswith("ASKS")
        if not is_next_turn and "?" not in sentence:
            answered = answered or _has_claim(sentence)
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
    return after.partition("BUT ")[2] if guess and not _has_claim(before) else sentence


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
    if not any(map(_has_claim, later)):
        return label
    return (
        label
        if all(each.states in (None, label) for each in _endpoint_claims(later, implied))
        else None
    )


def _endpoint_claims(sentences: list[str], implied: bool) -> list[Claim]:
    """Those on the asked endpoint. One that names none is about the one that was named last."""
    found, on_the_endpoint = [], True
    for sentence in sentences:
        meant = _without_guess(sentence) if _has_claim(sentence) else sentence
        for claim in _claims(meant, implied):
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
    for claim in _endpoint_claims(sentences, implied):
        if stated and claim.is_caveat:
            return None
        stated = claim.states or stated
        allowed &= claim.allows
    if stated:
        return stated if stated in allowed else None
    denied = set(LABELS) - allowed
    return f"not {denied.pop()}" if len(denied) == 1 and "NOT" in sentences[0] else None


@lru_cache(2**16)
def _claims(sentence: str, implied: bool) -> tuple[Claim, ...]:
    """`implied` says whether "it" can only be the first treatment."""
    found: list[Claim] = []
    for part in re.split("(?=BUT |SO |BECAUSE )", sentence):
        opening = ""
        for clause in re.findall("[^,:]+(?:[,:] |$)", part):
            topic = True if re.search(OURS, clause) else False if "OTHER" in clause else None
            if not _has_claim(clause):
                # What is added to a claim in unknown words may take it back.
                adds = "UNKNOWN" in clause and any(claim.states for claim in found)
                is_caveat = (
                    adds or clause.startswith("BUT ") or bool(re.search("NOT|MAYBE", clause))
                )
                found.append(Claim(None, _left_open(clause), topic, is_caveat))
                opening += clause
                continue
            if "INSIGNIFICANT" in clause and topic is not False:
                # "A did better, but this was not significant" finds no difference.
                found = [claim for claim in found if not claim.states]
            if re.search("(?:^|, )UNKNOWN , $", opening) and re.match(ARM, clause):
                found.append(Claim(None, _IN_DOUBT, topic))  # It may end a longer list of drugs.
            # A clause that restates the whole question has only the disease before it.
            restates = topic and "FIRST" in clause and "SECOND" in clause
            limited = _LIMITS.search(opening) and not restates
            found.append(Claim(*((None, _IN_DOUBT) if limited else _read(clause, implied)), topic))
    return tuple(found)


def _left_open(clause: str) -> frozenset[str]:
    """The labels that a clause with no claim allows."""
    if "WEAK" in clause:
        return _NO_WIN
    return _ANY - _NO_WIN if "GAIN" in clause and "NOT" not in clause else _ANY


def _read(clause: str, implied: bool) -> tuple[str | None, frozenset[str]]:
    words = _HARMLESS.sub("", clause.rstrip(",: ") + " ").replace("WEAK ", "").removeprefix("AND ")
    if _TIE.fullmatch(words):
        return NO_DIFFERENCE, _NO_WIN
    if not (comparison := _COMPARISON.fullmatch(words)):
        return None, _IN_DOUBT
    if "WEAK" in clause:
        return None, _NO_WIN
    if not (label := _label_of_comparison(comparison, clause, implied)):
        # "..., with longer PFS" goes along with either win.
        return None, _ANY - _NO_WIN if words.startswith("WITH ") else _IN_DOUBT
    return (None, _ANY - {label}) if comparison["denied"] else (label, frozenset([label]))


def _label_of_comparison(comparison: re.Match[str], clause: str, implied: bool) -> str | None:
    claim = comparison["claim"].strip()
    # Longer is better only of survival, and a patient too can improve.
    needs = {"LONGER": "SURVIVAL", "SHORTER": "SURVIVAL", "IMPROVED": f"{OURS}|RESULT"}
    if not re.search(needs.get(claim, ""), clause):
        return None
    if claim == "FAVOURS" and not comparison["late_subject"]:
        return None
    is_first = {
        (arm == "FIRST ") == ("subject" in role)
        for role, arm in comparison.groupdict().items()
        if arm in ("FIRST ", "SECOND ")
    }
    if (
        not is_first
        and implied
        and re.match(f"(?:BUT |SO )?(?:IT (?:IS )?)?(?:NOT )?{LABEL}", clause)
    ):
        is_first = {True}
    if len(is_first) != 1:
        return None
    return SUPERIOR if is_first.pop() == (claim in f"{_WINS}|FAVOURS") else INFERIOR
