"""Stage 2: from comparisons to updates. A row is one fact, facing the way its seed decides."""

import polars as pl

from ..facts import NO_DIFFERENCE, PAIR, draw, face, with_ids, with_pair
from ..rules.groups import with_group
from ..rules.model import Rules
from ..rules.outcomes import NO_DIFFERENCE_KINDS
from ..schema import UPDATES
from .endpoints import CONTENT, choose_endpoints
from .result import Result, Sieve
from .studies import STUDY

FACT = (*STUDY, "context", *PAIR, "endpoint", "endpoint_type", "first_answer")
SAME_PAPERS = ("date", "cited_key", "condition", "context", *PAIR, "endpoint_key")
_CONDITION = pl.format("{} ({})", "disease", "cancer_stages").fill_null(pl.col("disease"))
_LISTED = ("regimen_modifier", "comparator_modifier", "biomarker")
_DETAIL = [column.name for column in UPDATES]


def canonicalize(
    comparisons: pl.DataFrame, studies: pl.DataFrame, rules: Rules, seed: int
) -> Result:
    sieve = Sieve()
    rows = sieve.drop(
        with_pair(comparisons).join(studies.select(*STUDY, "date"), STUDY, "left"),
        {
            "compares a treatment with itself": pl.col("regimen") == pl.col("comparator"),
            "no reference with a PMID and a date": pl.col("date").is_null(),
        },
    )
    rows = choose_endpoints(rows, rules, sieve)
    first_leads = draw(seed, "direction", "disease", *PAIR) % 2 == 0
    rows = rows.with_columns(lead=pl.when(first_leads).then("first").otherwise("second"))
    facts = (
        _merge_mirrors(rows).join(studies.drop("date"), STUDY).with_columns(condition=_CONDITION)
    )
    facts = _settle_duplicates(facts, rules, sieve)
    updates = with_group(with_ids(facts, "study", ["context"]), rules).with_columns(
        column.value.alias(column.name) for column in UPDATES if column.value is not None
    )
    updates = updates.with_columns(
        erratum_basis=pl.lit(None, pl.String),
        favoured_arm=pl.lit(None, pl.String),
        earlier_answer=pl.lit(None, pl.String),
        regimen_members=pl.lit(None, pl.List(pl.String)),
        comparator_members=pl.lit(None, pl.List(pl.String)),
    )
    known = [name for name in _DETAIL if name in updates.columns]
    return sieve.result(updates.select(*known, "cited").sort("date", "id"))


def _merge_mirrors(rows: pl.DataFrame) -> pl.DataFrame:
    """One row per fact. Its detail is that of a row with an estimate, facing our way if any."""
    claim, estimate = pl.col("claim"), pl.col("estimate")
    preference = (estimate.is_null(), pl.col("regimen") != pl.col("lead"), "pooled")
    no_difference = (pl.col("answer") == NO_DIFFERENCE) & claim.is_in(NO_DIFFERENCE_KINDS)
    # Two doses or subgroups with one result are one fact, which names them all.
    listed = pl.col(_LISTED)
    rows = rows.sort(*preference, *CONTENT, nulls_last=True).with_columns(
        pl.when(~listed.str.contains(r"(?i)^(none\|?)+$")).then(listed),
        no_difference_kind=pl.when(no_difference).then(claim),
        estimate_arm=pl.when(estimate.is_not_null()).then("regimen"),
    )
    merged = {
        **{name: pl.col(name).drop_nulls().unique().sort().str.join("|") for name in _LISTED},
        "pooled": pl.col("pooled").any(),
        "erratum": pl.col("erratum").min(),
        "source_rows": pl.col("source_row").unique().sort(),
    }
    from_one_row = [n for n in _DETAIL if n in rows.columns and n not in {*FACT, *merged}]
    facts = (
        face(rows, pl.col("lead"))
        .group_by(FACT)
        .agg(pl.col(*from_one_row, "endpoint_key").first(), **merged)
    )
    return facts.with_columns(pl.when(listed != "").then(listed))


def _settle_duplicates(facts: pl.DataFrame, rules: Rules, sieve: Sieve) -> pl.DataFrame:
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
