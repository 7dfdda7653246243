"""What a sentence of an outline says about the first treatment.

A claim counts only if its clause has one of a few forms, and no unknown word. Such a word may name
a third treatment, a subgroup or another endpoint.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from ...facts import INFERIOR, LABELS, NO_DIFFERENCE, SUPERIOR
from .outline import ARM, LABEL, OURS


class Claim(NamedTuple):
    """A clause that states no label may still rule some out. One in doubt rules out all."""

    states: str | None
    allows: frozenset[str]
    on_the_endpoint: bool | None  # None where the clause names no endpoint
    is_caveat: bool = False  # It takes back whatever was stated before it.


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


def has_claim(words: str) -> bool:
    return bool(_CLAIM.search(words))


@lru_cache(2**16)
def claims(sentence: str, implied: bool) -> tuple[Claim, ...]:
    """`implied` says whether "it" can only be the first treatment."""
    found: list[Claim] = []
    for part in re.split("(?=BUT |SO |BECAUSE )", sentence):
        opening = ""
        for clause in re.findall("[^,:]+(?:[,:] |$)", part):
            topic = True if re.search(OURS, clause) else False if "OTHER" in clause else None
            if not has_claim(clause):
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
    if not (label := _label(comparison, clause, implied)):
        # "..., with longer PFS" goes along with either win.
        return None, _ANY - _NO_WIN if words.startswith("WITH ") else _IN_DOUBT
    return (None, _ANY - {label}) if comparison["denied"] else (label, frozenset([label]))


def _label(comparison: re.Match[str], clause: str, implied: bool) -> str | None:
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
