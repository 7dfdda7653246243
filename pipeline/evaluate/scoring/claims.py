"""What a clause asserts of the first treatment. Where its subject is in doubt, it says so."""

import re
from collections.abc import Iterator

from ...facts import INFERIOR, NO_DIFFERENCE, SUPERIOR
from .terms import ASKED, ASKED_SURVIVAL

IN_DOUBT = "in doubt"

_RESULT = rf"(?:median )?(?:{ASKED}|{ASKED_SURVIVAL}|outcomes?|efficacy|results?)"
# "Similar trials" and "better known" are no verdicts.
_OF_THE_RESULT = (
    rf"(?! (?!(?:to|than|in|for|on|with|between|compared|overall|and|across|{_RESULT})\b)\w)"
)
_SURVIVAL = rf"(?:median )?{ASKED_SURVIVAL}"
_SAME = (
    r"no (?:\w+ ){0,4}differences?|not (?:\w+ ){0,2}different|non ?inferior(?:ity)?"
    r"|(?:did|do|does) not (?:\w+ly )?differ"
    r"|difference\b[^,]{0,60}? (?:was|is) not (?:statistically )?significant"
    r"|neither\b[^.]{0,60}?(?:superior|inferior)(?: nor (?:superior|inferior))?"
    r"|not (?:superior|inferior) n?or (?:superior|inferior)"
    rf"|(?:equivalent|comparable|similar){_OF_THE_RESULT}"
)
_WINS = (
    rf"superior|better{_OF_THE_RESULT}|outperform(?:s|ed)(?! by)|improve[sd](?= {_RESULT})"
    rf"|(?:longer|prolong(?:s|ed)|extend(?:s|ed))(?= {_SURVIVAL})"
)
_LOSES = rf"inferior|worse{_OF_THE_RESULT}|outperformed by|shorter(?= {_SURVIVAL})"
_CLAIM = re.compile(
    rf"\b(?:(?P<same>{_SAME})|(?P<wins>{_WINS})|(?P<loses>{_LOSES})"
    rf"|(?P<favours>favou?r(?:s|ed|ing)|in favou?r of)"
    rf"|{_SURVIVAL} (?:was|is) (?:\w+ly )?(?:(?P<longer>longer|improved)|(?P<shorter>shorter)))\b"
)
_NEGATION = re.compile(
    r"\b(?:not|no|never|nor|neither|none|cannot|unable|without|rather than|whether|if|unlikely"
    r"|fail(?:s|ed)? to|instead of)\b|n't|\bnon $"
)
# What was only hoped for, or falls short of significance, is no finding.
_NO_FINDING = re.compile(
    r"\b(?:numerically|trend\w*|non ?significant\w*|insignificant\w*|hypothesi\w+|expected"
    r"|hoped|assum\w+|designed|aim(?:ed)?|thought|believed|means|defined)\b"
)
_DENIAL = re.compile(r"(?:\bnot|n't) (?:\w+ly )?$")
_NOUN = re.compile(r" (?:treatment|option|regimen|therapy|drug|arm|one|choice)s?\b")

_ORDINAL = r" (?:treatment|option|regimen|therapy|drug|arm|one|(?=is\b|was\b))"
_NAME = (
    rf"\b(?:(?P<first>treatment [1a]\b|former\b|first{_ORDINAL})"
    rf"|treatment [2b]\b|latter\b|second{_ORDINAL})"
)
_AGAINST = (
    r"\b(?:(?<!\bassigned )(?<!\brandomi[sz]ed )to|than(?: with| for| in)?"
    r"|(?:compared|comparison) with|versus|vs\.?|over|against|unlike|1 and) "
)
# An arm after "to" or "than" is what the subject is compared with.
_ARM = re.compile(rf"(?P<object>{_AGAINST}(?:the )?)?{_NAME}")
_ARM_AFTER = re.compile(
    rf"(?: \w+){{0,3}}? (?:(?P<object>{_AGAINST})|(?:with|in|for|on) )(?:the )?{_NAME}"
)
_ARM_NEXT = re.compile(rf" (?:the )?{_NAME}")
# "Panitumumab plus best supportive care" names both arms, and is one of them.
_JOINED_ARMS = re.compile(r"treatment [12] ?(?:plus|with|\+|/)|(?:plus|\+|/) ?treatment [12]")
_OURS = (
    rf"(?:{_RESULT}|\d|it|they|there|both|two|treatments?|arms?|groups?|regimens?|options?|drugs?"
    r"|therapies|former|latter|answer|label|terms|trials?|stud(?:y|ies)|patients|that|this|and)\b"
)
_SOMETHING_ELSE_WAS = re.compile(rf"\b(?!{_OURS})\w+ (?:was|were|is|are) (?:\w+ly )?$")
_IN_SOMETHING_ELSE = re.compile(rf" in (?:the )?+(?!{_OURS})")
_HAD = re.compile(r"\b(?:ha[sd]|have|show(?:s|ed|n)?|offers?|provides?) (?:an? )?(?:\w+ly )?$")
# Words that may stand before a label without naming another subject than the one asked about.
NEUTRAL = re.compile(
    r"(?:[^a-z\d]|\d\W|\b(?:a|an|and|answer|appears?|as|assessment|assistant|be|best|call|choice"
    r"|choose|classification|classified|classify|clearly|conclusion|considered|correct|d"
    r"|demonstrated|fares?|final|fits|for|found|generally|had|has|here|i|in|is|it|label(?:l?ed)?"
    r"|likely|most|my|of|on|option|outcome|overall|probably|rated?|response|result|s|say|seems?"
    r"|short|should|showed|shown|significantly|slightly|statistically|terms|that|the|then|think"
    rf"|this|thus|to|treatment|verdict|was|would|{ASKED}|{ASKED_SURVIVAL})\b)*+"
)


def claims(clause: str, implied: bool) -> Iterator[str]:
    """Each label that a clause asserts, or IN_DOUBT. `implied` is as `implies_first` gives it."""
    start = 0
    for claim in _CLAIM.finditer(clause):
        before = clause[start : claim.start()]
        if _NEGATION.search(before):
            return  # "Not superior or inferior" denies both.
        if not _NO_FINDING.search(before if claim["same"] else clause[: claim.start()]):
            yield _claimed(claim, before, implied)
        start = claim.end()


def has_claim(clause: str) -> bool:
    return bool(_CLAIM.search(clause))


def denied_label(clause: str, implied: bool) -> str | None:
    """The label that a clause rules out, if it says "not <label>"."""
    if claim := _CLAIM.search(clause):
        before, denials = _DENIAL.subn("", clause[: claim.start()])
        if denials:
            return _claimed(claim, before, implied)
    return None


def implies_first(text: str) -> bool:
    """Whether "it" can only be the first treatment."""
    return all(arm["first"] or arm["object"] for arm in _ARM.finditer(text))


def _claimed(claim: re.Match[str], before: str, implied: bool) -> str:
    if _is_about_something_else(claim, before):
        return IN_DOUBT
    if claim["same"]:
        return NO_DIFFERENCE
    about_first = _is_about_first(claim, before, implied)
    if about_first is None:
        return IN_DOUBT
    wins = bool(claim["wins"] or claim["favours"] or claim["longer"])
    return SUPERIOR if about_first == wins else INFERIOR


def _is_about_something_else(claim: re.Match[str], before: str) -> bool:
    """As in "local control was superior with it", where no table knows the endpoint."""
    after = claim.string[claim.end() :]
    arm = _ARM_AFTER.match(after)
    if claim["same"] and _IN_SOMETHING_ELSE.match(after):
        return True
    if claim["same"] or (arm and not arm["object"]):
        return bool(_SOMETHING_ELSE_WAS.search(before))
    return claim[0] in (SUPERIOR, INFERIOR) and bool(
        _HAD.search(before) and not re.match(rf" {_RESULT}", after)
    )


def _is_about_first(claim: re.Match[str], before: str, implied: bool) -> bool | None:
    if _JOINED_ARMS.search(claim.string):
        return None
    adjacent = _ARM_NEXT.match(claim.string, claim.end())
    if claim["favours"]:
        return bool(adjacent["first"]) if adjacent else None
    if adjacent and claim[0] in (SUPERIOR, INFERIOR):  # "the superior panitumumab"
        return bool(adjacent["first"])
    subjects = [bool(arm["first"]) for arm in _ARM.finditer(before) if not arm["object"]]
    if after := _ARM_AFTER.match(claim.string, claim.end()):
        subjects.append(bool(after["first"]) != bool(after["object"]))
    elif adjacent:  # "outperformed panitumumab"
        subjects.append(not adjacent["first"])
    if subjects:
        # "Compared to A, the new drug is superior" has none, and "A or B is superior" has two.
        return subjects[0] if len(set(subjects)) == 1 else None
    if (
        implied
        and claim[0] in (SUPERIOR, INFERIOR)  # "It is better to ask a doctor"
        and NEUTRAL.fullmatch(before.rpartition(",")[2])
        and not _NOUN.match(claim.string, claim.end())  # "The superior treatment is ..."
    ):
        return True
    return None
