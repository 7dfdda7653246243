"""Stage 1: from results records to labelled comparisons. A row is one directed comparison."""

import polars as pl

from ...facts import ARMS, ARMS_AND_MODIFIERS, LABELS, plain_spaces
from ...rules.model import RuleSet
from ..result import Result, Sieve
from .arms import with_arms
from .endpoint_names import with_endpoint_names
from .errata import apply_errata, list_members, with_errata_columns
from .labels import drop_doubtful, with_label

NEEDED = {
    "study": "study",
    "disease": "condition",
    "regimen": "regimen",
    "comparator": "comparator",
    "efficacy": "outcome text",
    "context": "context",
}
_NAMES = ("study", "disease", "context", "biomarker", "endpoint", *ARMS_AND_MODIFIERS)


def extract(results: pl.DataFrame, outcome_lookup: pl.DataFrame, rule_set: RuleSet) -> Result:
    """`results` has the columns of `with_reading`, which two rule sets can share."""
    rules, sieve = rule_set.rules, Sieve()
    if rules.switches.merge_spellings:
        results = results.with_columns(plain_spaces(pl.col(_NAMES)))
    rows = with_errata_columns(results, rules)
    rows = sieve.drop(rows, {f"no {name}": pl.col(c).is_null() for c, name in NEEDED.items()})
    rows = with_label(rows, outcome_lookup, rules)
    # An erratum may use HemOnc's words or an update's, so both are kept until it is applied.
    rows = rows.with_columns(pl.col(*ARMS, "endpoint").name.prefix("source_"))
    rows, unlisted = list_members(rows, rule_set)
    rows = with_arms(with_endpoint_names(rows, rules), rules, sieve)
    rows, notes = apply_errata(rows, rule_set, sieve)
    rows = sieve.drop(
        rows.drop("source_regimen", "source_comparator", "source_endpoint", "^.*_aliases$"),
        {
            "outcome text gives no label": pl.col("answer").is_null(),
            "outcome lookup gives an unknown label": ~pl.col("answer").is_in(LABELS),
        },
    )
    rows = drop_doubtful(rows, rules, sieve).drop("matchup")
    # A record's comparisons follow each other. A comparison goes by its first record's number.
    place = pl.int_range(pl.len())
    start = pl.when(pl.col("source_row").is_first_distinct()).then(place).forward_fill()
    rows = rows.with_columns(
        part=place - start + 1, comparison=pl.col("source_row").min().over("comparison")
    )
    if unranked := sorted(set(rows["endpoint_type"].drop_nulls()) - set(rules.endpoint_types)):
        notes.append(
            f"Unknown endpoint types rank last: {', '.join(map(repr, unranked[:10]))}. "
            "Respell them, or list them under `endpoint_types` in a rule file."
        )
    return sieve.result(rows, *unlisted, *notes)
