"""Stage 1: from results records to labelled comparisons. A row is one directed comparison."""

import polars as pl

from ..facts import LABELS
from ..rules.errata import with_errata
from ..rules.model import Erratum, RuleSet
from ..rules.outcomes import opening_answer, with_reading
from ..rules.phrases import first_that_holds, is_one_of
from .result import Result, Sieve

NEEDED = {
    "study": "study",
    "disease": "condition",
    "regimen": "regimen",
    "comparator": "comparator",
    "efficacy": "outcome text",
    "context": "context",
}
ARMS = ("regimen", "comparator")
# Real lists have about ten names at most, and each pair of names becomes a row.
MAX_POOLED_COMPARISONS = 1000


def extract(results: pl.DataFrame, outcome_lookup: pl.DataFrame, rule_set: RuleSet) -> Result:
    rules, sieve = rule_set.rules, Sieve()
    rows = sieve.drop(results, {f"no {name}": pl.col(c).is_null() for c, name in NEEDED.items()})
    rows = rows.with_columns(pooled=pl.any_horizontal(pl.col(ARMS).str.contains("|", literal=True)))
    if rules.switches.split_pooled_arms:
        regimens, comparators = (
            pl.col(arm).str.count_matches("|", literal=True) + 1 for arm in ARMS
        )
        too_many = regimens * comparators > MAX_POOLED_COMPARISONS
        rows = sieve.drop(rows, {"lists too many treatments": too_many})
        rows = _split(_split(rows, "regimen"), "comparator")
    rows = with_errata(rows, rules.errata)
    applied = rows.drop_in_place("entry").unique().to_list()
    notes = [_unmatched(e) for n, e in enumerate(rule_set.own_errata) if n not in applied]
    unanswered = pl.col("erratum_answer").is_null()
    rows = sieve.drop_where(rows, pl.when(unanswered).then(pl.format("erratum: {}", "erratum")))
    placeholder = is_one_of(pl.col(ARMS), rules.placeholder_names) | ~pl.col(ARMS).str.contains(
        r"\w"
    )
    if rules.placeholder_names:
        rows = sieve.drop(rows, {"a placeholder as a treatment": pl.any_horizontal(placeholder)})
    rows = _label(with_reading(rows, rules), outcome_lookup, rule_set)
    rows = sieve.drop(
        rows,
        {
            "outcome text gives no label": pl.col("answer").is_null(),
            "outcome lookup gives an unknown label": ~pl.col("answer").is_in(LABELS),
        },
    )
    return sieve.result(
        rows.with_columns(part=pl.int_range(1, pl.len() + 1).over("source_row")), *notes
    )


def _split(rows: pl.DataFrame, arm: str) -> pl.DataFrame:
    """One row for each treatment of a pooled arm, with the modifier in the same position."""
    modifier = f"{arm}_modifier"
    names, modifiers = pl.col(arm).str.split("|"), pl.col(modifier).str.split("|")
    aligned = modifiers.list.len() == pl.col("count")
    return (
        rows.with_columns(names, count=names.list.len(), position=pl.int_ranges(names.list.len()))
        .explode(arm, "position")
        .with_columns(
            pl.col(arm).str.strip_chars(),
            pl.when(aligned)
            .then(modifiers.list.get(pl.col("position"), null_on_oob=True).str.strip_chars())
            .otherwise(modifier),
        )
        .drop("count", "position")
    )


def _label(rows: pl.DataFrame, outcome_lookup: pl.DataFrame, rule_set: RuleSet) -> pl.DataFrame:
    """Add `answer`, and `rule`: the first source of labels that has one for the row."""
    rules = rule_set.rules
    looked_up = (
        pl.col("efficacy")
        .replace_strict(
            outcome_lookup["efficacy_raw"], outcome_lookup["efficacy_std"], default=None
        )
        .cast(pl.String)
        .str.to_lowercase()
        .str.strip_prefix("might be ")
    )
    sources = {
        "erratum": pl.col("erratum_answer"),
        "outcome lookup": pl.when(rules.switches.use_outcome_lookup, looked_up != "other").then(
            looked_up
        ),
        "opening words": opening_answer(rules.openings),
        "grammar": pl.when(rules.switches.use_grammar).then("reading"),
    }
    return (
        rows.with_columns(label.alias(f"by {name}") for name, label in sources.items())
        .with_columns(
            answer=pl.coalesce(f"by {name}" for name in sources),
            rule=first_that_holds((pl.col(f"by {name}").is_not_null(), name) for name in sources),
        )
        .drop("erratum_answer", *(f"by {name}" for name in sources))
    )


def _unmatched(erratum: Erratum) -> str:
    return (
        f"The erratum for {erratum.study} ({erratum.reason}) matches no row, or only rows that an "
        "earlier one takes. Check its spelling and place; HemOnc may also have renamed the row."
    )
