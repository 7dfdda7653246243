"""A reply's words for the treatments and endpoints, replaced by fixed ones."""

import re
from functools import lru_cache

from ...facts import UNDETERMINED
from .refusals import plain

# The endpoint that was asked about, the same where longer is better, and any other.
ASKED, ASKED_SURVIVAL, OTHER = "askedendpoint", "askedsurvival", "otherendpoint"

_SURVIVALS = (
    r"os\d*|(?:overall )?survival",
    r"r?pfs\d*|progression free survival",
    r"i?dfs\d*|disease free survival",
    r"efs\d*|event free survival",
    r"rfs\d*|(?:relapse|recurrence) free survival",
    r"d?mfs\d*|metastasis free survival",
    r"ffs\d*|failure free survival",
    r"ttp\d*|time to progression",
)
_EFFICACY = (
    *_SURVIVALS,
    r"dor|duration of response",
    r"pcr|pathologic(?:al)? complete response",
    r"orr|(?:(?:overall|objective) )?response rates?|(?:objective|tumou?r) responses?",
    r"cr|complete (?:response|remission)",
    r"mortality",
)
_HARMS = (
    r"toxicit(?:y|ies)|toxic|safety|tolerab\w+|tolerated|adverse (?:events?|effects?)"
    r"|side effects?|aes|neuropathy|neutropenia|nausea|rash|bleeding",
    r"qol|quality of life",
    r"costs?|price|convenience",
)
_FAMILIES = (*_EFFICACY, *_HARMS)
_ENDPOINT = re.compile(rf"\b(?:{'|'.join(f'({family})' for family in _FAMILIES)})\b")
# What a name's own bracket may hold, as against a bracket that holds the verdict.
_DOSE_OR_FIGURE = re.compile(r"(?<=treatment [12]) ?\((?![^()]*(?:erior|difference))[^()]*\)")
_ABBREVIATION = re.compile(r" \(\w{1,6}\)")
# How a reply may name the arm that adds a drug, {1}, to the other arm, {0}.
_WAYS_TO_ADD = (
    *(f"{{0}} {joint} {{1}}" for joint in ("plus", "+", "with", "combined with")),
    *(
        f"{{1}} {joint} {{0}}"
        for joint in ("and", "plus", "+", "with", "combined with", "added to")
    ),
    "adding {1} to {0}",
    "addition of {1} to {0}",
)


def in_fixed_terms(text: str, first: str, second: str, endpoint: str) -> str:
    """A plain text with "treatment 1", "treatment 2", and the three words for endpoints."""
    own, family = _asked(endpoint)
    survival = family is not None and family < len(_SURVIVALS)
    asked = ASKED_SURVIVAL if survival else ASKED
    if first and second:
        text = _DOSE_OR_FIGURE.sub("", _replace(text, _arms(first, second)))
    if own:
        text = _replace(text, {own: asked})

    def fixed(mention: re.Match[str]) -> str:
        found = _family(mention)
        if not own and found < len(_EFFICACY):  # The question is about efficacy as a whole.
            return ASKED_SURVIVAL if found < len(_SURVIVALS) else ASKED
        return asked if found == family else OTHER

    return _ENDPOINT.sub(fixed, text)


def _family(mention: re.Match[str]) -> int:
    return (mention.lastindex or 0) - 1


@lru_cache(4096)
def _asked(endpoint: str) -> tuple[str, int | None]:
    """The endpoint as plain text, and its place among the families if it has one."""
    own = "" if endpoint == UNDETERMINED else plain(endpoint)
    mention = _ENDPOINT.fullmatch(re.sub(r"^median |^\d+ (?:year|month) | rate$|%$", "", own))
    return own, _family(mention) if mention else None


@lru_cache(4096)
def _arms(first: str, second: str) -> dict[str, str]:
    """Each way to shorten or join a treatment's name. One that fits both names is no name."""
    names = {"treatment 1": plain(first), "treatment 2": plain(second)}
    spellings: dict[str, str] = {}
    for number, name in names.items():
        other = next(other for key, other in names.items() if key != number)
        without_dose = re.sub(r" \([^()]*\)$", "", name)
        shorter = {
            without_dose,
            without_dose.removesuffix(" monotherapy"),
            _ABBREVIATION.sub("", name),
        }
        for short in {name} | {
            short for short in shorter if short not in _ABBREVIATION.sub("", other)
        }:
            joints = (" and ", " plus ", " + ", "+", "/", " with ", " ")
            spellings |= {short.replace(" and ", joint): number for joint in joints}
        if name.startswith(f"{other} and "):
            added = name.removeprefix(f"{other} and ")
            for backbone in (other, _ABBREVIATION.sub("", other)):
                spellings |= {way.format(backbone, added): number for way in _WAYS_TO_ADD}
        if name == "best supportive care" and "bsc" not in other:
            spellings["bsc"] = number
    return spellings | {name: number for number, name in names.items()}


def _replace(text: str, spellings: dict[str, str]) -> str:
    """Whole words only, the longest first. A pattern for each pair of names would be slow."""
    found = [spelling for spelling in spellings if spelling and spelling in text]
    # The text passes through placeholders, so that no replacement is replaced again.
    found.sort(key=lambda spelling: (-len(spelling), spelling))
    placeholders = {}
    for number, spelling in enumerate(found):
        placeholder = chr(0xE000 + number)
        placeholders[0xE000 + number] = spellings[spelling]
        start, *rest = text.split(spelling)
        pieces = [start]
        for after in rest:
            inside_a_word = pieces[-1][-1:].isalnum() or after[:1].isalnum()
            pieces += [spelling if inside_a_word else placeholder, after]
        text = "".join(pieces)
    return text.translate(placeholders) if placeholders else text
