"""Which of a comparison's endpoints stands for it."""

import polars as pl

from ...facts import ARMS, NAMED_ENDPOINT, PAIR
from ...rules.model import Rules
from ...rules.phrases import rank_in
from ..extract.sides import key, shares
from ..result import Sieve

OUTRANKED = "another result of this comparison ranks higher"
CONTRADICTED = "equally ranked rows contradict each other"
# The row's content before its number, so that the order of the file decides nothing.
CONTENT = (
    "efficacy",
    "endpoint",
    "endpoint_type",
    "answer",
    "biomarker",
    "regimen_modifier",
    "comparator_modifier",
    "statistic",
    "estimate",
    "endpoint_class",
    "source_row",
    "part",
)
_SETTING = ("study", "disease", "context")


def best_first(rules: Rules) -> list[str | pl.Expr]:
    """What to sort a comparison's rows by, with nulls last."""
    ranks = (rank_in("endpoint_type", rules.endpoint_types), rank_in("endpoint", rules.endpoints))
    if not rules.switches.one_update_per_pair:
        return [*ranks, *CONTENT]
    # The endpoint's name breaks ties, since a text would differ between the two directions.
    return [*ranks, NAMED_ENDPOINT, "endpoint", "endpoint_type", "source_row", "part"]


def choose_endpoints(rows: pl.DataFrame, rules: Rules, sieve: Sieve) -> pl.DataFrame:
    rows = rows.sort(best_first(rules), nulls_last=True)
    if rules.switches.one_update_per_pair:
        return _best_per_pair(rows, rules, sieve)
    direction = key(*_SETTING, "population", *ARMS)
    return sieve.drop(rows, {OUTRANKED: ~direction.is_first_distinct()})


def _best_per_pair(rows: pl.DataFrame, rules: Rules, sieve: Sieve) -> pl.DataFrame:
    """Keep every row that reports the best endpoint's result, whichever way it faces."""
    # A comparison goes by the number of its best row.
    rows = rows.with_row_index("comparison").with_columns(
        setting=key(*_SETTING, *PAIR), type_rank=rank_in("endpoint_type", rules.endpoint_types)
    )
    rows = rows.with_columns(pl.col("comparison").min().over(key("setting", "population")))

    def best(column: str) -> pl.Expr:
        return pl.col(column).gather(pl.col("comparison"))

    def as_best(column: str) -> pl.Expr:
        return pl.col(column) == best(column)

    rows = rows.with_columns(
        top=as_best("endpoint_key") & as_best("type_rank"),
        agrees=as_best("endpoint_key") & as_best("first_answer"),
        endpoint=best("endpoint"),
        endpoint_type=best("endpoint_type"),
    )
    # Each biomarker has an update of its own, unless a better result is for all patients.
    # One for all patients in turn needs the best endpoint of all, since it may just lack its tag.
    everyone, place = pl.col("population").is_null(), pl.col("comparison")
    best_of_all = place.min().over("setting")
    best_for_everyone = pl.when(everyone).then(place).min().over("setting")
    outranked = pl.when(everyone).then(best_of_all).otherwise(best_for_everyone) < place
    disputed = shares(place, pl.col("top") & ~pl.col("agrees"))
    reasons = {
        CONTRADICTED: disputed & pl.col("top"),
        OUTRANKED: disputed | outranked | ~pl.col("agrees"),
    }
    return sieve.drop(rows, reasons).drop("comparison", "setting", "type_rank", "top", "agrees")
