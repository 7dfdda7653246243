"""The patients whom a result is about. HemOnc often tags only one of two mirror rows."""

import polars as pl

from ...facts import PAIR
from ...rules.model import Rules
from ...rules.phrases import is_one_of
from ..result import Sieve
from ..studies import STUDY

OPPOSES_BIOMARKER = "names no biomarker, and opposes a row that does"
SEVERAL_BIOMARKERS = "names no biomarker, and fits the rows of several"
_RESULT = (*STUDY, *PAIR, "endpoint_key")


def with_population(rows: pl.DataFrame, rules: Rules, sieve: Sieve) -> pl.DataFrame:
    """Add `population`: the row's biomarker, or that of the other rows of the same result."""
    biomarker = pl.col("biomarker")
    rows = rows.with_columns(
        pl.when(~is_one_of(biomarker, rules.placeholder_names)).then(biomarker)
    )
    tagged = rows.drop_nulls("biomarker")
    tiers = {"agreeing": (*_RESULT, "first_answer"), "any_answer": _RESULT}
    for name, key in tiers.items():
        found = tagged.group_by(key).agg(biomarker.unique().alias(name))
        rows = rows.join(found, key, "left", maintain_order="left")
    candidates = pl.col("agreeing")
    untagged = biomarker.is_null()
    opposed = candidates.is_null() & pl.col("any_answer").is_not_null()
    rows = sieve.drop(
        rows,
        {
            OPPOSES_BIOMARKER: untagged & opposed,
            SEVERAL_BIOMARKERS: untagged & (candidates.list.len() > 1),
        },
    )
    population = pl.coalesce(biomarker, candidates.list.first())
    return rows.with_columns(biomarker=population, population=population).drop(*tiers)
