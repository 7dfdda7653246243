"""Stage 2: from comparisons to updates. A row is one fact, facing the way its seed decides."""

from dataclasses import replace

import polars as pl

from ...facts import PAIR, draw, with_ids, with_pair
from ...rules.groups import with_group
from ...rules.model import Rules
from ...rules.phrases import has_word, is_one_of, matching
from ...schema import UPDATES
from ..extract.errata import apply_errata_to_updates
from ..extract.sides import key
from ..result import Result, Sieve
from ..studies import STUDY, of_updates
from .biomarkers import with_population
from .endpoints import choose_endpoints
from .filing import file_once
from .merge import merge_mirrors, settle_duplicates
from .reports import keep_latest_report


def canonicalize(
    comparisons: pl.DataFrame, studies: pl.DataFrame, rules: Rules, seed: int
) -> Result:
    first_leads = draw(seed, "direction", "disease", *PAIR) % 2 == 0
    lead = pl.when(first_leads).then("first").otherwise("second")
    facts = find_facts(comparisons, studies, rules, lead)
    updates = with_group(facts.rows, rules).with_columns(
        column.value.alias(column.name) for column in UPDATES if column.value is not None
    )
    known = [column.name for column in UPDATES if column.name in updates.columns]
    return replace(facts, rows=updates.select(*known, "cited", "papers").sort("date", "id"))


def find_facts(
    comparisons: pl.DataFrame, studies: pl.DataFrame, rules: Rules, lead: pl.Expr
) -> Result:
    """A row for each fact, with its id. `lead` is the treatment that becomes its regimen."""
    sieve = Sieve()
    dated = studies.select(key(*STUDY)).to_series()
    rows = sieve.drop(
        with_pair(comparisons),
        {
            "compares a treatment with itself": pl.col("regimen") == pl.col("comparator"),
            "no reference with a PMID and a date": ~key(*STUDY).is_in(dated.implode()),
        },
    )
    rows, notes = apply_errata_to_updates(_reconcile(rows, rules, sieve), rules, sieve)
    rows = choose_endpoints(rows, rules, sieve).with_columns(lead=lead)
    facts = merge_mirrors(rows).join(of_updates(studies, rows), STUDY)
    facts = settle_duplicates(_with_condition(facts, rules), rules, sieve)
    return sieve.result(with_ids(facts, "study", ["context", "population"]), *notes)


def _reconcile(rows: pl.DataFrame, rules: Rules, sieve: Sieve) -> pl.DataFrame:
    """Bring together the rows that HemOnc files apart, as far as the rule set asks for it."""
    switches, nothing = rules.switches, pl.lit(None, pl.String)
    rows = rows.with_columns(
        population=nothing, earlier_answer=nothing, outdated=False, filed_under="disease"
    )
    if rules.settles_arms and rows.height:
        rows = file_once(rows, rules, sieve)
    if switches.biomarker_in_condition:
        rows = with_population(rows, rules, sieve)
    if switches.latest_report_stands:
        rows = keep_latest_report(rows, rules, sieve)
    return rows.drop("comparison")


def _with_condition(facts: pl.DataFrame, rules: Rules) -> pl.DataFrame:
    """The disease, and in brackets its biomarker and the stages that fit the context."""
    stages = pl.col("cancer_stages")
    for misfit in rules.stage_misfits:
        fitting = stages.list.filter(~is_one_of(pl.element(), misfit.stages))
        applies = matching(facts, "context", has_word(pl.col("context"), misfit.contexts))
        facts = facts.with_columns(pl.when(applies).then(fitting).otherwise(stages))
    bracket = pl.concat_list("population", stages.fill_null([])).list.join(", ")
    named = pl.format("{} ({})", "disease", bracket)
    return facts.with_columns(condition=pl.when(bracket != "").then(named).otherwise("disease"))
