"""Stage 2: from comparisons to updates. A row is one fact, facing the way its seed decides."""

import polars as pl

from ..facts import PAIR, draw, face, join_pmids, with_ids, with_pair
from ..rules.groups import with_group
from ..rules.model import Rules
from ..rules.outcomes import NO_DIFFERENCE_KINDS
from ..rules.phrases import is_one_of
from ..schema import NO_DIFFERENCE
from .endpoints import CONTENT, choose_endpoints
from .result import Result, Sieve

STUDY = ("study", "disease")
FACT = (*STUDY, "context", *PAIR, "endpoint", "endpoint_type", "first_answer")
SAME_PAPERS = ("date", "cited_key", "condition", "context", *PAIR, "endpoint_key")
COLUMNS = (
    *("id", *STUDY, "group", "date", "cited", "condition", "context", "regimen", "comparator"),
    *("endpoint", "endpoint_type", "answer", "source_rows", "hedge", "no_difference_kind"),
    *("polarity", "statistic", "estimate", "estimate_low", "estimate_high", "estimate_arm"),
    *("biomarker", "regimen_modifier", "comparator_modifier", "pooled", "erratum"),
)
_FROM_ONE_ROW = (
    *("date", "regimen", "comparator", "answer", "endpoint_key", "hedge", "no_difference_kind"),
    *("polarity", "statistic", "estimate", "estimate_low", "estimate_high", "estimate_arm"),
)


def canonicalize(
    comparisons: pl.DataFrame,
    references: pl.DataFrame,
    stages: pl.DataFrame,
    stage_lookup: pl.DataFrame,
    rules: Rules,
    seed: int,
) -> Result:
    sieve = Sieve()
    studies = _studies(references, _stage_lists(stages, stage_lookup, rules))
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
    facts = _merge_mirrors(rows).join(studies.drop("date"), STUDY)
    facts = _settle_duplicates(facts, rules, sieve)
    updates = with_ids(facts, "study", ["context"])
    return sieve.result(with_group(updates, rules).select(COLUMNS).sort("date", "id"))


def _stage_lists(stages: pl.DataFrame, lookup: pl.DataFrame, rules: Rules) -> pl.DataFrame:
    stage = pl.col("stage")
    return (
        stages.with_columns(stage.replace(lookup["stage_raw"], lookup["stage_std"]))
        .remove(is_one_of(stage, rules.placeholder_stages))
        .unique()
        .sort(*STUDY, "stage")
        .group_by(STUDY)
        .agg(stage.str.join(", "))
    )


def _studies(references: pl.DataFrame, stage_lists: pl.DataFrame) -> pl.DataFrame:
    """For each study and disease: date, cited PMIDs and the condition with its stages."""
    return (
        references.drop_nulls()
        .group_by(STUDY)
        .agg(pl.col("date").min(), cited=pl.col("pmid").unique().sort())
        .join(stage_lists, STUDY, "left")
        .with_columns(
            cited_key=join_pmids(pl.col("cited")),
            condition=pl.format("{} ({})", "disease", "stage").fill_null(pl.col("disease")),
        )
    )


def _merge_mirrors(rows: pl.DataFrame) -> pl.DataFrame:
    """One row per fact. Its detail is that of a row with an estimate, facing our way if any."""
    claim, estimate = pl.col("claim"), pl.col("estimate")
    preference = (estimate.is_null(), pl.col("regimen") != pl.col("lead"), "pooled")
    no_difference = (pl.col("answer") == NO_DIFFERENCE) & claim.is_in(NO_DIFFERENCE_KINDS)
    # Two doses or subgroups with one result are one fact, which names them all.
    listed = pl.col("regimen_modifier", "comparator_modifier", "biomarker")
    rows = rows.sort(*preference, *CONTENT, nulls_last=True).with_columns(
        pl.when(~listed.str.contains(r"(?i)^(none\|?)+$")).then(listed),
        no_difference_kind=pl.when(no_difference).then(claim),
        estimate_arm=pl.when(estimate.is_not_null()).then("regimen"),
    )
    facts = (
        face(rows, pl.col("lead"))
        .group_by(FACT)
        .agg(
            pl.col(_FROM_ONE_ROW).first(),
            listed.drop_nulls().unique().sort().str.join("|"),
            pl.col("pooled").any(),
            pl.col("erratum").min(),
            source_rows=pl.col("source_row").unique().sort(),
        )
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
