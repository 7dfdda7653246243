"""What a clause asserts of the first treatment.

A claim counts only if every word around it is a known one. Any other word may name a third
treatment, a subgroup or another endpoint, and puts the claim in doubt.
"""

import re
from collections.abc import Iterator

from ...facts import INFERIOR, NO_DIFFERENCE, SUPERIOR
from .terms import ASKED, ASKED_SURVIVAL, OTHER

# A claim that may mean anything, and words that give one arm a win but do not say which.
IN_DOUBT, SOME_WIN = "in doubt", "some win"

_RESULT = rf"(?:median )?(?:{ASKED}|{ASKED_SURVIVAL}|outcomes?|efficacy|results?)"
_SURVIVAL = rf"(?:median )?{ASKED_SURVIVAL}"
NOT_SIGNIFICANT = re.compile(
    r"not (?:statistically )?significant\b|not reach (?:statistical )?significance"
)
_SAME = (
    r"no (?:\w+ ){0,4}differences?|not (?:\w+ ){0,2}different|non ?inferior"
    rf"|(?:did|do|does) not (?:\w+ly )?differ|{NOT_SIGNIFICANT.pattern}"
    r"|neither\b[^.]{0,60}?(?:superior|inferior|better)(?: nor (?:superior|inferior|worse))?"
    r"|not (?:superior|inferior) n?or (?:superior|inferior)"
    r"|equivalent|comparable|similar|equally effective"
)
_WINS = (
    rf"superior|better|more effective|outperform(?:s|ed)(?! by)|improve[sd](?= {_RESULT})"
    rf"|(?:longer|prolong(?:s|ed)|extend(?:s|ed))(?= {_SURVIVAL})"
)
_LOSES = rf"inferior|worse|less effective|outperformed by|(?:shorter|lower)(?= {_SURVIVAL})"
_CLAIM = re.compile(
    rf"\b(?:(?P<same>{_SAME})|(?P<wins>{_WINS})|(?P<loses>{_LOSES})"
    rf"|(?P<favours>favou?r(?:s|ed|ing)|in favou?r of)"
    rf"|{_SURVIVAL} (?:was|is) (?:\w+ly )?(?:(?P<longer>longer|improved)|(?P<shorter>shorter)))\b"
)
_UNREAD_WIN = re.compile(
    r"\b(?:wins?|won|beats?|lost|loses|reduce[sd]|lower(?:s|ed)|halved|fewer|prolongs?|extends?"
    r"|benefit|advantage)\b"
)
_NEGATION = re.compile(
    r"\b(?:not|no|never|nor|neither|none|cannot|unable|without|rather than|whether|if|unlikely"
    r"|fail(?:s|ed)? to|instead of|false|incorrect|wrong)\b|n't|\bnon $"
)
# What falls short of significance is no finding.
_NO_FINDING = re.compile(r"\b(?:numerically|trend\w*|non ?significant\w*|insignificant\w*)\b")
_DENIAL = re.compile(r"(?:\bnot|n't) (?:\w+ly )?$")

_ORDINAL = r" (?:treatment|option|regimen|therapy|drug|arm|one|(?=is\b|was\b))"
_NAME = (
    rf"\b(?:(?P<first>treatment [1a]\b|former\b|first{_ORDINAL})"
    rf"|treatment [2b]\b|latter\b|second(?:{_ORDINAL}|\b(?! \w)))"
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

# Words that may stand before a label without naming another subject than the one asked about.
_NEUTRAL_WORDS = f"""
    a an and answer appear appears as assessment assistant be best call choice choose
    classification classified classify clearly comparison conclusion considered correct
    demonstrated fare fares final fits for found generally had has here i i'd in is it it's label
    labeled labelled likely most my of on option outcome overall probably rate rated response result
    say seem seems short should showed shown significantly slightly statistically terms that the
    then think this thus to treatment verdict was would {ASKED} {ASKED_SURVIVAL}
"""
# Words that may stand around a claim whose subject is known.
_HARMLESS_WORDS = f"""
    according achieved actually against alone also are arm arms assigned associated at available
    based been between both by clinical clinically compared confirmed consistently data deemed
    demonstrate demonstrates did difference do does drug drugs efficacy established evidence
    exhibited exhibits first former group groups have indicate indicated indicates latter led line
    meaningful median monotherapy new observed obviously offers one options other outcomes over
    patients performed performs proved proven provided provides randomised randomized receiving
    regarding regimen regimens relative respect resulted results second seen show shows significant
    studies study substantially suggest suggests than therapies therapy there they treated
    treatments trial trials two versus vs were when which with year yielded yields {OTHER}
"""


def _made_of(words: str) -> re.Pattern[str]:
    longest_first = sorted(words.split(), key=lambda word: (-len(word), word))
    return re.compile(rf"(?:[^a-z+/]|\b(?:treatment [ab]|{'|'.join(longest_first)})\b)*+")


NEUTRAL, _HARMLESS = _made_of(_NEUTRAL_WORDS), _made_of(_NEUTRAL_WORDS + _HARMLESS_WORDS)
# Figures in brackets, a trial's name and the disease change nothing about a claim.
_ASIDE = re.compile(
    r"\((?!treatment \d)[^()]*(?:\d|\b(?:metastatic|advanced|therapy)\b)[^()]*\)?"
    r"|\bin (?:the )?(?:\w+ ){1,3}?(?:\d+|trials?|study)\b(?<!treatment \d)"
    r"|\b(?:in|for|with) (?:(?!treatment \d)\w+ ){0,7}?"
    r"(?:cancer|\w+omas?|leuka?emia|tumou?rs?|nsclc|m?crc|setting)\b"
    r"|, (?:when )?compared (?:to|with) treatment \d,"
)
_SUBGROUP = re.compile(r"\b(?:patients|subgroups?|subsets?|those|women|men)\b")
# After "A is superior to B", only these would change what it says.
_CHANGES_THE_COMPARISON = re.compile(
    r"^\W*(?:plus|and|with|combined|in combination)\b|^ ?[+/]"
    rf"|\b(?:terms of|regarding|respect to|as regards|on) (?!{_RESULT})|{_SUBGROUP.pattern}"
)


def claims(clause: str, implied: bool) -> Iterator[str]:
    """Each label that a clause asserts, IN_DOUBT or SOME_WIN. `implied` is from `implies_first`."""
    clause = _ASIDE.sub("", clause)
    found = list(_CLAIM.finditer(clause))
    if not found and _UNREAD_WIN.search(clause) and not _NEGATION.search(clause):
        yield SOME_WIN
    start = 0
    for claim in found:
        before = clause[start : claim.start()]
        if _NEGATION.search(before):
            return  # "Not superior or inferior" denies both.
        if not _NO_FINDING.search(before) or claim["same"]:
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
    opening, _, subject = before.rpartition(",")
    after = _CLAIM.sub("", claim.string[claim.end() :].partition(",")[0])
    if _SUBGROUP.search(opening) or not (_HARMLESS.fullmatch(subject) and _is_harmless(after)):
        return IN_DOUBT
    if claim["same"]:
        return NO_DIFFERENCE
    about_first = _is_about_first(claim, subject, after, implied)
    if about_first is None:
        return IN_DOUBT
    wins = bool(claim["wins"] or claim["favours"] or claim["longer"])
    return SUPERIOR if about_first == wins else INFERIOR


def _is_harmless(after: str) -> bool:
    against = _ARM_AFTER.match(after)
    if against and against["object"] and _HARMLESS.fullmatch(against[0]):
        rest = after[against.end() :]
        return not (_CHANGES_THE_COMPARISON.search(rest) or _NEGATION.search(rest))
    return bool(_HARMLESS.fullmatch(after))


def _is_about_first(claim: re.Match[str], before: str, after: str, implied: bool) -> bool | None:
    is_label = claim[0] in (SUPERIOR, INFERIOR)
    adjacent = _ARM_NEXT.match(re.sub(r"^ ?\(| is(?= )", " ", after).replace("  ", " "))
    if claim["favours"] or (adjacent and is_label):  # "the superior panitumumab"
        return bool(adjacent["first"]) if adjacent else None
    subjects = [bool(arm["first"]) for arm in _ARM.finditer(before) if not arm["object"]]
    if other := _ARM_AFTER.match(after):
        subjects.append(bool(other["first"]) != bool(other["object"]))
    elif adjacent:  # "outperformed panitumumab"
        subjects.append(not adjacent["first"])
    if subjects:
        # "A with B is superior" has two.
        return subjects[0] if len(set(subjects)) == 1 else None
    return True if implied and is_label and NEUTRAL.fullmatch(before) else None
