"""How an abstract writes a result: its sentences, their ratios and figures, and their verdict."""

import polars as pl

from ..rules.phrases import EDGE

# The Lancet writes 0·37, and others write .37. The classes are ASCII, which is much faster.
_POINTS = ("·", "∙", "⋅", "•")
_POINT = f"[.{''.join(_POINTS)}]"
_DECIMAL = rf"[0-9]*{_POINT}[0-9]+"
_NUMBER = rf"(?:{_DECIMAL}|[0-9]+)"
_DASH = r"[-\u2010-\u2015\u2212~]"
_P_VALUE = rf"{EDGE}[Pp](?:</[a-z]+>)?(?:[- ]value)?\s*(?:[=<>≤≥]|&[lg]t;)\s*{_NUMBER}"
_NAME_WITH_DIGITS = r"[A-Za-z]-?[0-9]+"

# A full stop ends no sentence after one of these, nor before a bracket or a word in lower case.
_ABBREVIATION = rf"{EDGE}(?:[Vv]s|v|e\.g|i\.e|al|approx|ca|cf|No|St|C\.I|H\.R)\.\s"
_SENTENCE = rf"(?:{_ABBREVIATION}|[^.?\n]|[.?]\S|\.\s(?:[a-z]+[ ,;)]|[(\[]))+[.?]?"

# No other number may stand between an estimate and its interval, but a P value or the level.
_GAP = rf"(?:{_P_VALUE}|{_NAME_WITH_DIGITS}|[^0-9])"
_LEVEL = rf"[89][0-9](?:{_POINT}[0-9]+)?\s*(?:%|per ?cent)?"
_INTERVAL = r"(?:C\.?r?[IiLl]|[Cc]onfidence|credible)"
_NAMED_INTERVAL = rf"(?:{_LEVEL}[- ]?\s*(?:[a-z-]+ )?{_INTERVAL}|CI(?:\s*{_LEVEL})?)"
_RANGE = rf"{_NUMBER}\s*(?:{_DASH}|to)\s*{_NUMBER}"
_BOUNDS = rf"{_NUMBER}\s*(?:{_DASH}|to|and|[,;])\s*{_NUMBER}"
_RATIO = rf"{_DECIMAL}{_GAP}+?(?:{_NAMED_INTERVAL}[^0-9]*?{_BOUNDS}|(?:{_LEVEL}[ ,:(\[]+)?{_RANGE})"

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


def sentences(documents: pl.DataFrame) -> pl.DataFrame:
    """A row for each sentence with a number: pmid, `sentence`, and `place`, which orders them."""
    sentence = pl.col("sentence")
    return (
        documents.select("pmid", sentence=pl.col("doc").str.extract_all(_SENTENCE))
        .explode("sentence")
        .filter(sentence.str.contains("[0-9]"))
        .with_columns(sentence.str.strip_chars())
        .with_row_index("place")
    )


def with_full_stops(text: pl.Expr) -> pl.Expr:
    """The text with every decimal point written as a full stop."""
    return text.str.replace_many(dict.fromkeys(_POINTS, "."))


def ratios(sentences: pl.DataFrame) -> pl.DataFrame:
    """A row for each estimate with an interval. `written` is its text in the sentence."""
    numbers = pl.col("numbers")
    return (
        sentences.with_columns(written=pl.col("sentence").str.extract_all(_RATIO))
        .explode("written")
        .drop_nulls("written")
        .with_columns(numbers=with_full_stops(pl.col("written")).str.extract_all(_NUMBER))
        .with_columns(
            numbers.list.get(position).cast(pl.Float64).alias(name)
            for name, position in {"ratio": 0, "low": -2, "high": -1}.items()
        )
        .drop("numbers")
    )


def figures(sentences: pl.DataFrame) -> pl.DataFrame:
    """A row for each number that could be an arm's median or rate, in the sentence's order.

    `unit` is the first letter or the per cent sign that follows it.
    """
    plain = with_full_stops(pl.col("sentence")).str.replace_all(_OTHER_NUMBERS, "")
    token = pl.col("token")
    return (
        sentences.select("place", token=plain.str.extract_all(rf"{_NUMBER}[^0-9.]*"))
        .explode("token")
        .drop_nulls()
        .select(
            "place",
            written=token.str.extract(_NUMBER, 0),
            unit=token.str.replace(" ?per ?cent", "%").str.extract(
                rf"%|{EDGE}(?:mo(?:nth)?|w(?:ee)?k|d(?:ay)?|y(?:ea)?r?)s?{EDGE}", 0
            ),
        )
        .with_columns(pl.col("unit").str.head(1), figure=pl.col("written").cast(pl.Float64))
        .with_row_index("position")
    )


def denials(finds: pl.DataFrame) -> pl.DataFrame:
    """The rows whose `sentence` denies a significant difference in the numbers in `written`.

    One sentence often reports two endpoints, so only the numbers' own clause counts.
    """
    sentence, written = (with_full_stops(pl.col(name)) for name in ("sentence", "written"))
    parts = sentence.str.splitn(written, 2).struct.rename_fields(["before", "after"])
    before, after = (
        pl.col(part).str.to_lowercase().str.replace_all(_BRACKETS, "")
        for part in ("before", "after")
    )
    # What is left of a bracket is the one around the numbers themselves.
    lead = before.str.replace(r"[(\[].*", "").str.replace_all(_STATISTIC_AFTER_SEMICOLON, "")
    last_verdict = lead.str.extract_all(f"{_DENIAL}|{_TURN}").list.last()
    rest = after.str.replace(r"^[^()]*[)\]]", "")
    return (
        finds.filter(pl.col("sentence").str.contains(_NEGATION))
        .with_columns(parts.struct.unnest())
        .filter(last_verdict.str.contains(_DENIAL) | rest.str.contains(_AFTERTHOUGHT))
        .select(finds.columns)
    )
