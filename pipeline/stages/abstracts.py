"""How an abstract writes a result: its sentences, their ratios and figures, and their verdict."""

import polars as pl

from ..rules.phrases import EDGE

# The classes are ASCII, which is much faster.
_DECIMAL = r"[0-9]*\.[0-9]+"
_NUMBER = rf"(?:{_DECIMAL}|[0-9]+)"
_SPACE = r"[\s\u200b]"
_UNIT = rf"%|{EDGE}(?:mo(?:nth)?|w(?:ee)?k|d(?:ay)?|y(?:ea)?r?)s?{EDGE}"
_DASH = r"[-\u2010-\u2015\u2212~]"
_P_VALUE = rf"{EDGE}[Pp](?:</[a-z]+>)?(?:[-\s]value)?\s*(?:[=<>≤≥]|&[lg]t;)\s*{_NUMBER}"
_NAME_WITH_DIGITS = r"[A-Za-z]-?[0-9]+"

_CLOSERS = r")\]\"'\u2019\u201d"
_STOP = rf"[.?!][{_CLOSERS}]*"
_ASIDE = r"\((?:[^()]|\([^()]*\))*[^().?!]\)|\[[^\[\]]*[^\[\].?!]\]"
_VERSUS = rf"(?:<i>)?{EDGE}(?:[Vv]\.?[Ss]|v)(?:</i>)?\.{_SPACE}"
_NEVER_ENDS = r"[Ee]\.?g|i\.?e|[Aa]pprox|ca|cf|incl|Figs?|Suppl?|Dr|Prof|St"
_MAY_END = r"(?:[A-Za-z]\.)+[A-Za-z]|mos?|mths?|wks?|yrs?|pts?|[Nn]os?|al|resp|max|min|[Rr]ef"
# A sentence runs to the first stop that is in none of these. The first that fits is taken.
_INSIDE = (
    _ASIDE,
    rf"{_VERSUS}|{EDGE}(?:{_NEVER_ENDS})\.{_SPACE}",
    rf"{EDGE}(?:{_MAY_END})\.{_SPACE}+(?:{_VERSUS}|[a-z]+{EDGE}|[0-9=]|{_ASIDE})",
    r"[^.?!]",
    rf"{_STOP}[^.{_SPACE}{_CLOSERS}]",  # No space follows, as in 0.37.
    # No sentence starts with a plain word in lower case, or with a statistic in brackets.
    rf"{_STOP}{_SPACE}+(?:{_VERSUS}|[a-z]+[\s,;)]|[(\[](?:[^A-Z]|[A-Z][^a-z])[^()\[\]]*)",
)
_SENTENCE = rf"(?:{'|'.join(_INSIDE)})+(?:{_STOP})*"

# No other number may stand between an estimate and its interval, but a P value or the level.
_GAP = rf"(?:{_P_VALUE}|{_NAME_WITH_DIGITS}|[^0-9])"
_LEVEL = r"[89][0-9](?:\.[0-9]+)?\s*(?:%|per\s?cent)?"
_INTERVAL = r"(?:C\.?r?[IiLl]|[Cc]onfidence|credible)"
_NAMED_INTERVAL = rf"(?:{_LEVEL}-?\s*(?:[a-z-]+\s+)?{_INTERVAL}|CI(?:\s*{_LEVEL})?)"
_RANGE = rf"{_NUMBER}\s*(?:{_DASH}|to)\s*{_NUMBER}"
_BOUNDS = rf"{_NUMBER}\s*(?:{_DASH}|to|and|[,;])\s*{_NUMBER}"
_RATIO = (
    rf"{_DECIMAL}{_GAP}+?(?:{_NAMED_INTERVAL}[^0-9]*?{_BOUNDS}|(?:{_LEVEL}[\s,:(\[]+)?{_RANGE})"
)

# Numbers that are no arm's median or rate.
_OTHER_NUMBERS = "|".join(
    [
        rf"(?:CI|IQR|interval|range)[^0-9()]*{_NUMBER}%?\s*(?:{_DASH}|to|,)\s*{_NUMBER}?%?",
        rf"{_LEVEL}\s*{_INTERVAL}(?:[^0-9]*{_NUMBER}%?\s*(?:{_DASH}|to|,)\s*{_NUMBER}?%?)?",
        rf"[(\[]{_NUMBER}%?\s*to\s*{_NUMBER}%?",
        rf"{_NUMBER}%?{_DASH}(?:{_NUMBER}%?|[a-z])",
        rf"(?:follow-up|{EDGE}(?:[Aa]t|[Aa]fter))(?: of| was| time)* {_NUMBER} ?[a-z]",
        rf"{EDGE}[Nn]\s*=\s*[0-9]+",
        _P_VALUE,
        _NAME_WITH_DIGITS,
    ]
)

_NEGATION = rf"{EDGE}(?:[Nn]o[nrt]?|[Nn]either|nonsignifican[a-z]+|without|failed|similar){EDGE}"
_DENIAL = "|".join(
    [
        r"\b(?:not?|nor|neither|without) (?:(?:a|an|any|in|to|result|lead|show|translate|into"
        r"|associated|with|reach|achieve|statistically|statistical) )*significan\w+(?: \w+)?",
        r"\bnon-?significan\w+(?: \w+)?",
        r"\b(?:not|failed to) (?:meet|reach|cross|achieve) (?:the|its) [^,;]*?"
        r"(?:significance|threshold|boundary)",
        r"\bfailed to (?:reach|achieve) (?:statistical )?significance",
        r"\b(?:not|failed to) (?:statistically )?(?:differ|improve|prolong)\w*(?: significantly)?",
        r"\bno (?:evidence of (?:a |any )?)?(?:statistical )?(?:difference|improvement)",
        r"\b(?:was|were) similar (?:between|in (?:both|the two|the 2))",
    ]
)
# What ends the reach of a denial: a new clause, or a claim of a difference.
_TURN = (
    r";|, and\b|\b(?:but|whereas|while|however|although|significantly"
    r"|(?:was|were) (?:longer|shorter|higher|lower|better|worse|improved|superior|inferior))\b"
    r"|, (?:[^,n]|\Bn|n[^o])*?\b(?:improved|prolonged|reduced|extended|increased|lowered)\b"
)
_STATISTIC_AFTER_SEMICOLON = r";\s*(?:[0-9]|(?:\w+ )?(?:a?hr|hazard|odds)\b|(?:<i>)?p\b)"
_BRACKETS = r"\((?:[^()]|\([^()]*\))*\)|\[[^\[\]]*\]"
# After the numbers, only a denial without a subject of its own is about them.
_AFTERTHOUGHT = (
    r"^[^;]*?(?:\b(?:but|although|though|which|however)\b|^\W*),? ?"
    r"(?:(?:this|that|it|the|difference|result|improvement|benefit|did|was|is) )*"
    r"(?:(?:not|failed to) (?:(?:reach|achieve|meet|cross|the|its|prespecified|pre-specified"
    r"|predefined|threshold|boundary|level|for|of|statistical|statistically) )*"
    r"(?:significance|significant|threshold|boundary)|non-?significant)\b"
)


def with_full_stops(text: pl.Expr) -> pl.Expr:
    """The text with 0.37 for 0·37 or 0,37. The comma in "0.25,0.54" stays."""
    return text.str.replace_all("[·∙⋅•]", ".").str.replace_all(r"([^0-9.,][0-9]+),([0-9])", "$1.$2")


def sentences(documents: pl.DataFrame) -> pl.DataFrame:
    """A row for each `sentence` with a number. `plain` has ordinary spaces and decimal points."""
    sentence = pl.col("sentence")
    spaced = sentence.str.replace_all(rf"{_SPACE}{{2,}}|[{_SPACE}--\x20]", " ")
    return (
        documents.select("pmid", sentence=pl.col("doc").str.extract_all(_SENTENCE))
        .explode("sentence")
        .filter(sentence.str.contains("[0-9]"))
        .with_columns(plain=with_full_stops(spaced))
        .with_row_index("place")
    )


def ratios(sentences: pl.DataFrame) -> pl.DataFrame:
    """A row for each estimate with an interval. `written` is its text in the plain sentence."""
    numbers = pl.col("numbers")
    return (
        sentences.with_columns(written=pl.col("plain").str.extract_all(_RATIO))
        .explode("written")
        .with_columns(numbers=pl.col("written").str.extract_all(_NUMBER))
        .with_columns(
            numbers.list.get(position).cast(pl.Float64).alias(name)
            for name, position in {"ratio": 0, "low": -2, "high": -1}.items()
        )
    )


def figures(sentences: pl.DataFrame) -> pl.DataFrame:
    """A row for each number that could be an arm's median or rate, in the sentence's order.

    `unit` is the first letter or the per cent sign that follows it.
    """
    plain = pl.col("plain").str.replace_all(_OTHER_NUMBERS, "")
    token = pl.col("token")
    return (
        sentences.select("place", token=plain.str.extract_all(rf"{_NUMBER}[^0-9.]*"))
        .explode("token")
        .drop_nulls()
        .select(
            "place",
            written=token.str.extract(_NUMBER, 0),
            unit=token.str.replace(" ?per ?cent", "%").str.extract(_UNIT, 0),
        )
        .with_columns(pl.col("unit").str.head(1), figure=pl.col("written").cast(pl.Float64))
        .with_row_index("position")
    )


def denials(finds: pl.DataFrame) -> pl.DataFrame:
    """The rows whose `sentence` denies a significant difference in the numbers in `written`.

    One sentence often reports two endpoints, so only the numbers' own clause counts.
    """
    parts = (
        pl.col("plain").str.splitn(pl.col("written"), 2).struct.rename_fields(["before", "after"])
    )
    before, after = (
        pl.col(part).str.to_lowercase().str.replace_all(_BRACKETS, "")
        for part in ("before", "after")
    )
    # What is left of a bracket is the one around the numbers themselves.
    lead = before.str.replace(r"[(\[].*", "").str.replace_all(_STATISTIC_AFTER_SEMICOLON, "")
    last_verdict = lead.str.extract_all(f"{_DENIAL}|{_TURN}").list.last()
    rest = after.str.replace(r"^[^()]*[)\]]", "")
    return (
        finds.filter(pl.col("plain").str.contains(_NEGATION))
        .with_columns(parts.struct.unnest())
        .filter(last_verdict.str.contains(_DENIAL) | rest.str.contains(_AFTERTHOUGHT))
        .select(finds.columns)
    )
