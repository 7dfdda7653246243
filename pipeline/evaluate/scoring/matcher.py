"""Reading a label out of a model's reply, without a judge. In doubt it reads none."""

import re
from functools import lru_cache
from itertools import takewhile

import polars as pl

from ...facts import LABELS
from .claims import ARM, LABEL, LABEL_WORDS, OURS, Claim, claims, has_claim
from .outline import outlines

# In the characters of an outline. No sentence that the matcher can read comes near it.
LONGEST_SENTENCE = 1000

_PLAIN = "(?:KNOWN|IS|TRIAL|RESULT|DISEASE|ASKED|SURVIVAL|THAN|OR|,|;|:) "
_NUMBER = "(?:ONE|TWO|THREE|LETTER) "
_LINE_STARTS = r"(\A|[\n.;?] )"
# What gives an outline fewer forms: each pattern with what replaces it, in this order.
_REWRITES = {
    **{
        rf"(\A|MARK (?:IS |: |\n )*)(?:\( )?{number} (?:\) )?((?:[.;\n] )*\z|; )": f"${{1}}{word} $2"
        for number, word in zip(("ONE", "TWO", "THREE"), LABEL_WORDS, strict=True)
    },
    rf"\( {_NUMBER}\) |{_LINE_STARTS}{_NUMBER}\) |{_NUMBER}": "$1",
    rf"NEITHER (?:KNOWN |IS |OR |{ARM})*(?:SUPERIOR|INFERIOR|BETTER) (?:OR \w+ )?": "ALIKE ",
    # A reply may repeat its choices.
    rf"{LABEL}(?:(?:, OR |, |OR ){LABEL}){{2}}|{LABEL}(?:OR {LABEL}|, {LABEL}(?:\. )?\z)": "UNKNOWN ",
    # Figures in brackets, a trial's name and the disease change nothing about a claim.
    rf"({ARM}|DISEASE |KNOWN |TRIAL )\( (?:{_PLAIN}|UNKNOWN )*\) |\( (?:{_PLAIN})*\) ": "$1",
    rf"\( (?:{_PLAIN})*(?:WEAK (?:{_PLAIN})*)+\) ": "WEAK ",
    r"WITH (?:(?:KNOWN )*UNKNOWN (?:KNOWN )*TRIAL|(?:KNOWN |WITH |AND |UNKNOWN )*DISEASE) ": "KNOWN ",
    "[()]": ",",
    rf"(?:OTHER (?:AND|OR|,) )+({OURS})|({OURS})(?:(?:AND|OR) OTHER )+": "$1$2",
    rf"NOT (?:KNOWN |IS |({OURS}))*DIFFERENCE ": "ALIKE $1",
    # A heading belongs to its value, and "Superior: no" or "superior (OS)" is no answer.
    rf"(MARK (?:IS )?|(?:\A|\n )(?:: |WITH )?(?:{OURS}|OTHER |{ARM}))(?:[:\n] )+": "$1: ",
    rf"({ARM}|{OURS}|OTHER ): (?:(?:FINAL )?MARK : )?({LABEL})": "$1$2",
    rf"({LABEL})[,:;] ((?:WITH )?OTHER (?:[,.\n]|\z)|(?:SECOND|NOT) (?:[,.\n]|\z)|BUT NOT )": "$1$2",
    rf"{_LINE_STARTS}(?:BUT )?(?:ACTUALLY |NOT [,.;] |{LABEL}\? )": "${1}RETHINK ",
    "(?:UNKNOWN )?ASKS": "\n ASKS",
    rf"{_LINE_STARTS}(?:[,:.;\n] )+": "$1",
}
# The label as a whole answer, alone or before its reasons.
_ANSWER = re.compile(
    rf"(?:(?P<lead>.*)MARK (?:KNOWN |IS |THAN |WITH |FIRST |{OURS}|: )*"
    rf"|(?:SO |RESULT |KNOWN : |WITH |{OURS}|[,:] )*)(?P<label>{LABEL})(?:$|[,:] |BECAUSE )"
)
# What may lead up to "the answer is ...", and deny it or give it for another endpoint or arm.
_IS_NOT_OURS = re.compile(
    r"(?:NOT|OTHER|MAYBE) (?:(?!BUT|SO|AND)\w+ )*$|^WITH (?:SECOND|OTHER)|SECOND (?:IS )?(?:FINAL )?$"
)
_LIKE_AN_ANSWER = re.compile(
    "(?!MAYBE.*IS |.*OTHER|.*NOT).*(?::|MARK IS) (SUPERIOR|INFERIOR|TIE) $"
)
_LABEL_ENDS = tuple(f"{word} " for word in LABEL_WORDS)
_SENTENCE = re.compile(r"[A-Z][^.;?\n]*[.;?\n]?")


def match_labels(rows: pl.DataFrame) -> pl.Series:
    """For each row of `outlines` with its cut_off: a label, "not" and a label, or null."""
    outlined = pl.DataFrame({"outline": outlines(rows), "cut_off": rows["cut_off"]})
    distinct, tidy = outlined.unique(), pl.col("outline")
    for pattern, replacement in _REWRITES.items():
        tidy = tidy.str.replace_all(pattern, replacement)
    labels = [_label(*row) for row in distinct.select(tidy, "cut_off").rows()]
    distinct = distinct.with_columns(label=pl.Series(labels, dtype=pl.String))
    return outlined.join(distinct, outlined.columns, "left", maintain_order="left")["label"]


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
    likely = (_LIKE_AN_ANSWER.match(each) for each in later if each.endswith(_LABEL_ENDS))
    if any(found and LABEL_WORDS[found[1]] != label for found in likely):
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
            if on_the_endpoint or (
                claim.on_the_endpoint is None and claim.allows and not claim.states
            ):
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
