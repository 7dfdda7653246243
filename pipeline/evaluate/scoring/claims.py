"""What a plain text asserts of the first treatment. Where its subject is in doubt, nothing."""

import re

from ...facts import INFERIOR, NO_DIFFERENCE, SUPERIOR

_CLAUSE_END = re.compile(
    r"(?<!\bvs)\.(?!\d)|[:;!?\n]|\b(?:but|however|whereas|while|so|because|therefore)\b"
    r"|, (?=(?:it|not|and)\b)"
)
# "Similar trials" and "better tolerated" are no verdicts.
_OF_THE_RESULT = (
    r"(?! (?!(?:to|than|in|for|on|with|between|compared|efficacy|outcomes?|results?|overall"
    r"|survival|progression|os|pfs)\b)\w)"
)
_CLAIM = re.compile(
    r"\b(?:(?P<same>no (?:\w+ ){0,4}differences?|not (?:\w+ ){0,2}different|non ?inferior"
    r"|neither\b[^.]{0,60}?(?:superior|inferior)(?: nor (?:superior|inferior))?"
    r"|not (?:superior|inferior) n?or (?:superior|inferior)"
    rf"|(?:equivalent|comparable|similar){_OF_THE_RESULT})"
    rf"|(?P<wins>superior|better{_OF_THE_RESULT})|(?P<loses>inferior|worse{_OF_THE_RESULT}))\b"
    r"(?! (?:in )?(?:safety|toxicity|tolerability))"
)
_NEGATION = re.compile(
    r"\b(?:not|no|never|nor|cannot|unable|without|rather than|whether|if|unlikely"
    r"|fail(?:s|ed)? to)\b|n't|\bnon $"
)
_DENIAL = re.compile(r"(?:\bnot|n't) (?:\w+ly )?$")
_NOUN = re.compile(r" (?:treatment|option|regimen|therapy|drug|arm|one)s?\b")

_ORDINAL = r" (?:treatment|option|regimen|therapy|drug|arm|one|(?=is\b|was\b))"
_NAME = (
    rf"\b(?:(?P<first>treatment [1a]\b|former\b|first{_ORDINAL})"
    rf"|treatment [2b]\b|latter\b|second{_ORDINAL})"
)
_AGAINST = r"\b(?:to|than|(?:compared|comparison) with|versus|vs\.?|over|against|unlike|1 and) "
# An arm after "to" or "than" is what the subject is compared with.
_ARM = re.compile(rf"(?P<object>{_AGAINST}(?:the )?)?{_NAME}")
_ARM_AFTER = re.compile(
    rf"(?: \w+){{0,2}}? (?:(?P<object>{_AGAINST})|(?:with|in|for) )(?:the )?{_NAME}"
)
# Words that may stand before a label without naming another subject than the one asked about.
_NEUTRAL = re.compile(
    r"(?:\W|\d\W|\b(?:a|an|and|answer|appears?|as|be|best|call|choose|classified|classify"
    r"|clearly|considered|correct|d|demonstrated|fares?|fits|found|generally|guess|had|has|here"
    r"|i|is|it|label(?:l?ed)?|likely|may|might|most|my|outcome|overall|probably|rated?|result"
    r"|s|say|seems?|should|showed|shown|significantly|slightly|statistically|that|the|then|think"
    r"|this|thus|to|treatment|was|would)\b)*+"
)


def with_arms_numbered(text: str, first: str, second: str) -> str:
    """Each treatment's name, however it is shortened, as "treatment 1" or "treatment 2"."""
    if not (first and second):
        return text
    arms: dict[str, str] = {}
    for name, other, number in ((first, second, "treatment 1"), (second, first, "treatment 2")):
        short = name.removesuffix(" monotherapy")
        joined = (name.replace(" and ", word) for word in (" plus ", " + ", "+", "/", " with "))
        arms |= dict.fromkeys((name, *joined, *([] if short in other else [short])), number)
    names = "|".join(map(re.escape, sorted(arms, key=lambda name: (-len(name), name))))
    text = re.sub(rf"(?<!\w)(?:{names})(?!\w)", lambda name: arms[name[0]], text)
    return re.sub(
        r"(?<=treatment [12]) ?\((?![^()]*erior)[^()]*\)", "", text
    )  # a dose, or a figure


def asserted_label(text: str) -> str | None:
    """The one label that a text asserts."""
    asserted, implied = set(), _implies_first(text)
    for clause in _CLAUSE_END.split(text):
        start = 0
        for claim in _CLAIM.finditer(clause):
            before = clause[start : claim.start()]
            if _NEGATION.search(before):
                break  # "Not superior or inferior" denies both.
            asserted.add(_claimed(claim, before, implied))
            start = claim.end()
    return asserted.pop() if len(asserted) == 1 else None


def denied_label(text: str) -> str | None:
    """The label that a text rules out, if its one claim is "not <label>"."""
    claims = list(_CLAIM.finditer(text))
    if len(claims) != 1:
        return None
    before, denials = _DENIAL.subn("", _CLAUSE_END.split(text[: claims[0].start()])[-1])
    return _claimed(claims[0], before, _implies_first(text)) if denials else None


def _implies_first(text: str) -> bool:
    """Whether "it" can only be the first treatment."""
    return all(arm["first"] or arm["object"] for arm in _ARM.finditer(text))


def _claimed(claim: re.Match[str], before: str, implied: bool) -> str | None:
    if claim["same"]:
        return NO_DIFFERENCE
    subjects = [arm for arm in _ARM.finditer(before) if not arm["object"]]
    after = _ARM_AFTER.match(claim.string, claim.end())
    if subjects:
        about_first = bool(subjects[-1]["first"])
    elif after:
        about_first = bool(after["first"]) != bool(after["object"])
    elif (
        implied
        and claim[0] in (SUPERIOR, INFERIOR)  # "It is better to ask a doctor"
        and _NEUTRAL.fullmatch(before.rpartition(",")[2])
        and not _NOUN.match(claim.string, claim.end())  # "The superior treatment is ..."
    ):
        about_first = True
    else:
        return None
    return SUPERIOR if about_first == bool(claim["wins"]) else INFERIOR
