"""The patients whom a result is about. HemOnc often tags only one of two mirror rows."""

import polars as pl

from ...facts import PAIR
from ...rules.model import Rules
from ...rules.phrases import is_one_of, matching
from ..extract.sides import key, shares
from ..result import Sieve
from ..studies import STUDY

OPPOSES_BIOMARKER = "names no biomarker, and opposes a row that does"
SEVERAL_BIOMARKERS = "names no biomarker, and fits the rows of several"
_RESULT = (*STUDY, *PAIR, "endpoint_key")


def with_population(rows: pl.DataFrame, rules: Rules, sieve: Sieve) -> pl.DataFrame:
    """Add `population`: the row's biomarker, or that of the other rows of the same result."""
    biomarker = pl.col("biomarker")
    placeholder = matching(rows, "biomarker", is_one_of(biomarker, rules.placeholder_names))
    rows = rows.with_columns(pl.when(~placeholder).then(biomarker), result=key(*_RESULT))
    rows = rows.with_columns(claim_of=key("result", "first_answer"))
    tags = rows.select("claim_of", "biomarker").drop_nulls().unique()
    claim, untagged = pl.col("claim_of"), biomarker.is_null()
    several = tags.filter(claim.is_duplicated())["claim_of"]
    rows = sieve.drop(
        rows,
        {
            OPPOSES_BIOMARKER: shares("result", ~untagged) & ~shares(claim, ~untagged),
            SEVERAL_BIOMARKERS: untagged & claim.is_in(several.implode()),
        },
    )
    tags = tags.filter(claim.is_unique())
    carried = claim.replace_strict(tags["claim_of"], tags["biomarker"], default=None)
    rows = rows.with_columns(biomarker.fill_null(carried))
    return rows.with_columns(population=biomarker).drop("result", "claim_of")
