"""Column expressions for a treatment comparison, shared by builds and by bare files."""

import hashlib
from collections.abc import Sequence

import polars as pl

SUPERIOR, INFERIOR, NO_DIFFERENCE = LABELS = ("superior", "inferior", "no difference")
VERDICTS = ("sound", "repeat", "relabelled", "dropped")
UNDETERMINED = "Could not be determined"

# The longest real titles have about 400 characters, and real abstracts over 1,000.
TITLE_LENGTH = 500

_faces_first = pl.col("regimen") <= pl.col("comparator")
_endpoint = pl.col("endpoint")

# An empty endpoint and an undetermined one are the same question.
ENDPOINT_KEY = _endpoint.fill_null(UNDETERMINED)
NAMED_ENDPOINT = pl.when(_endpoint != UNDETERMINED).then(_endpoint)
WINNER = (
    pl.when(pl.col("answer") == SUPERIOR)
    .then("regimen")
    .when(pl.col("answer") == INFERIOR)
    .then("comparator")
)
VERSION = pl.col("metric_version").fill_null(1)
PMID_LIST = pl.col("pmids").str.split(";").cast(pl.List(pl.Int64))
GROUND_TRUTH = pl.format(
    "{} {} to {} for {} ({}){}",
    "regimen",
    "answer",
    "comparator",
    "condition",
    "context",
    pl.format(" [endpoint: {}]", _endpoint).fill_null(""),
)
FACT_COLUMNS = ("regimen", "comparator", "condition", "context", "endpoint", "answer")
ARMS = ("regimen", "comparator")
ARMS_AND_MODIFIERS = ("regimen", "regimen_modifier", "comparator", "comparator_modifier")
# How HemOnc says that an arm, or each member of a list, has no dose or schedule to name.
NO_MODIFIER = r"(?i)^((none|not applicable)\|?)+$"
PAIR = ("first", "second")
# What a closed probe asks. Two answers to it are a conflict.
QUESTION = ("condition", "context", ENDPOINT_KEY, "regimen", "comparator")


def inverse(answer: pl.Expr) -> pl.Expr:
    return answer.replace({SUPERIOR: INFERIOR, INFERIOR: SUPERIOR})


def plain_spaces(text: pl.Expr) -> pl.Expr:
    """Text that was copied from a web page has no-break spaces and thin ones."""
    return text.str.replace_all(r"[\p{Zs}--\x20]", " ")


def join_pmids(pmids: pl.Expr) -> pl.Expr:
    return pmids.cast(pl.List(pl.String)).list.join(";")


def _unless_turned(turned: pl.Expr, value: pl.Expr, opposite: pl.Expr) -> pl.Expr:
    return pl.when(turned).then(opposite).otherwise(value)


def with_pair(frame: pl.DataFrame) -> pl.DataFrame:
    """Add the comparison in a form that is the same whichever way it faces."""
    regimen, comparator, answer = pl.col("regimen"), pl.col("comparator"), pl.col("answer")
    return frame.with_columns(
        first=_unless_turned(~_faces_first, regimen, comparator),
        second=_unless_turned(~_faces_first, comparator, regimen),
        first_answer=_unless_turned(~_faces_first, answer, inverse(answer)),
        endpoint_key=ENDPOINT_KEY,
    )


def face(frame: pl.DataFrame, regimen: pl.Expr) -> pl.DataFrame:
    """Turn each comparison so that `regimen` comes first. Null leaves a row as it is."""
    turned = regimen != pl.col("regimen")
    opposites = {
        "regimen": pl.col("comparator"),
        "comparator": pl.col("regimen"),
        "regimen_modifier": pl.col("comparator_modifier"),
        "comparator_modifier": pl.col("regimen_modifier"),
        "regimen_members": pl.col("comparator_members"),
        "comparator_members": pl.col("regimen_members"),
        "answer": inverse(pl.col("answer")),
        "earlier_answer": inverse(pl.col("earlier_answer")),
        "corrected_answer": inverse(pl.col("corrected_answer")),
    }
    return frame.with_columns(
        _unless_turned(turned, pl.col(name), opposite).alias(name)
        for name, opposite in opposites.items()
        if name in frame.columns
    )


def _joined(parts: Sequence[str | pl.Expr]) -> pl.Expr:
    columns = (pl.col(part) if isinstance(part, str) else part for part in parts)
    return pl.concat_str([c.cast(pl.String).fill_null("") for c in columns], separator="\x1f")


def digest(*parts: str | pl.Expr) -> pl.Expr:
    """Twelve hex digits. Polars' own hash may change between its versions; this cannot."""

    def sha256(texts: pl.Series) -> pl.Series:
        digests = [hashlib.sha256(text).hexdigest()[:12] for text in texts.to_list()]
        return pl.Series(digests, dtype=pl.String)

    return _joined(parts).cast(pl.Binary).map_batches(sha256, pl.String, is_elementwise=True)


def draw(seed: int, purpose: str, *parts: str | pl.Expr) -> pl.Expr:
    """A 48-bit number that depends on its arguments alone, never on other rows."""
    return digest(pl.lit(f"{seed} {purpose}"), *parts).str.to_integer(base=16)


def with_ids(
    frame: pl.DataFrame, source: str | pl.Expr, tiebreaks: Sequence[str | pl.Expr]
) -> pl.DataFrame:
    """Add `id`. Each tiebreak joins only those ids that would be shared without it."""
    key = pl.col("id")
    frame = frame.with_columns(id=_joined([source, "disease", "endpoint_key", *PAIR]))
    for tiebreak in tiebreaks:
        frame = frame.with_columns(
            id=pl.when(key.is_duplicated()).then(_joined([key, tiebreak])).otherwise(key)
        )
    # The letter keeps spreadsheets from reading an id such as 12e3 as a number.
    return frame.with_columns(id=pl.lit("u") + digest(key))
