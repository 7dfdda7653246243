"""Merging the rows that state one fact."""

import polars as pl

from ...facts import NO_MODIFIER, PAIR, SUPERIOR, face
from ...rules.model import Rules
from ...schema import UPDATES
from ..result import Sieve
from ..studies import STUDY
from .endpoints import CONTENT

FACT = (*STUDY, "population", "context", *PAIR, "endpoint", "endpoint_type", "first_answer")
SAME_PAPERS = ("date", "cited_key", "condition", "context", *PAIR, "endpoint_key")
# Where the rules keep these out of the question, one fact names all that its rows give.
_LISTED = ("regimen_modifier", "comparator_modifier", "biomarker")


def merge_mirrors(rows: pl.DataFrame) -> pl.DataFrame:
    """One row per fact. Its detail is that of the latest row with an estimate, facing our way."""
    estimate, listed, trend = pl.col("estimate"), pl.col(_LISTED), pl.col("trend_answer")
    preference = ("outdated", estimate.is_null(), pl.col("regimen") != pl.col("lead"), "pooled")
    rows = rows.sort(*preference, *CONTENT, nulls_last=True).with_columns(
        pl.when(~listed.str.contains(NO_MODIFIER)).then(listed),
        estimate_arm=pl.when(estimate.is_not_null()).then("regimen"),
        favoured_arm=pl.when(trend == SUPERIOR)
        .then("regimen")
        .when(trend != SUPERIOR)
        .then("comparator"),
    )
    detail = [column.name for column in UPDATES if column.name in rows.columns]
    rows = face(rows, pl.col("lead")).with_columns(fact=pl.struct(FACT).hash())
    merged = rows.group_by("fact").agg(
        pl.col("pooled").any(),
        pl.col("erratum", "erratum_basis", "erratum_effect").min(),
    )
    # Sorting each fact's own list would be many times slower.
    for name in ("source_row", *_LISTED):
        given = rows.select("fact", name).drop_nulls().unique().sort(name)
        merged = merged.join(given.group_by("fact").agg(name), "fact", "left")
    merged = merged.with_columns(listed.list.join("|")).rename({"source_row": "source_rows"})
    first = rows.select(*dict.fromkeys([*FACT, *detail, "endpoint_key", "fact"]))
    first = first.filter(pl.col("fact").is_first_distinct()).drop(merged.columns[1:], strict=False)
    return first.join(merged, "fact")


def settle_duplicates(facts: pl.DataFrame, rules: Rules, sieve: Sieve) -> pl.DataFrame:
    """Facts that put one question to the same papers."""
    repeated = pl.struct(SAME_PAPERS).is_duplicated()
    if not rules.switches.keep_agreeing_duplicates:
        return sieve.drop(facts, {"the same papers answer this question more than once": repeated})
    disagree = pl.col("first_answer").n_unique().over(SAME_PAPERS) > 1
    facts = sieve.drop(facts, {"the same papers give this question two answers": disagree})
    once = (
        facts.filter(repeated)
        .sort(FACT)
        .group_by(SAME_PAPERS)
        .agg(
            pl.exclude(*SAME_PAPERS, "source_rows").first(),
            pl.col("source_rows").explode().unique().sort(),
        )
    )
    return pl.concat([facts.remove(repeated), once.select(facts.columns)])
