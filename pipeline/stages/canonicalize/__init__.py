"""Stage 2: from comparisons to updates. A row is one fact, facing the way its seed decides."""

import polars as pl

from ...facts import PAIR, draw, with_ids, with_pair
from ...rules.groups import with_group
from ...rules.model import Rules
from ...schema import UPDATES
from ..extract.errata import apply_errata_to_updates
from ..result import Result, Sieve
from ..studies import STUDY
from .biomarkers import with_population
from .contexts import drop_procedure_copies, merge_contexts
from .endpoints import choose_endpoints
from .merge import merge_mirrors, settle_duplicates
from .reports import keep_latest_report

_BRACKET = pl.concat_str("population", "cancer_stages", separator=", ", ignore_nulls=True)
_CONDITION = (
    pl.when(_BRACKET != "").then(pl.format("{} ({})", "disease", _BRACKET)).otherwise("disease")
)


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
    rows, notes = apply_errata_to_updates(_reconcile(rows, rules, sieve), rules, sieve)
    rows = choose_endpoints(rows, rules, sieve)
    first_leads = draw(seed, "direction", "disease", *PAIR) % 2 == 0
    rows = rows.with_columns(lead=pl.when(first_leads).then("first").otherwise("second"))
    facts = merge_mirrors(rows).join(studies.drop("date"), STUDY).with_columns(condition=_CONDITION)
    facts = settle_duplicates(facts, rules, sieve)
    updates = with_group(with_ids(facts, "study", ["context", "population"]), rules).with_columns(
        column.value.alias(column.name) for column in UPDATES if column.value is not None
    )
    known = [column.name for column in UPDATES if column.name in updates.columns]
    return sieve.result(updates.select(*known, "cited").sort("date", "id"), *notes)


def _reconcile(rows: pl.DataFrame, rules: Rules, sieve: Sieve) -> pl.DataFrame:
    """Bring together the rows that HemOnc files apart, as far as the rule set asks for it."""
    switches, nothing = rules.switches, pl.lit(None, pl.String)
    rows = rows.with_columns(population=nothing, earlier_answer=nothing, outdated=False)
    if rules.procedures:
        rows = drop_procedure_copies(rows, rules, sieve)
    if switches.biomarker_in_condition:
        rows = with_population(rows, rules, sieve)
    if switches.merge_contexts:
        rows = merge_contexts(rows, rules)
    if switches.latest_report_stands:
        rows = keep_latest_report(rows, rules, sieve)
    return rows
