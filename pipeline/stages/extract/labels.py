"""A row's label, and the rows whose label cannot be trusted."""

import polars as pl

from ...facts import ENDPOINT_KEY, INFERIOR, NO_DIFFERENCE, SUPERIOR, inverse
from ...rules.estimates import FIGURES_ANSWER, PLAIN_RATIO_ANSWER, RATIO_ANSWER
from ...rules.model import Rules
from ...rules.outcomes import NO_DIFFERENCE_KINDS, opening_answer
from ...rules.phrases import first_that_holds, has_word
from ..result import Sieve

TREND, TREND_HEDGE = "trend", "might"
REVERSED = "its wording opposes its own ratio and figures"
MIRRORS_REVERSED = "another row of this result has wording that opposes its numbers"


def with_label(rows: pl.DataFrame, outcome_lookup: pl.DataFrame, rules: Rules) -> pl.DataFrame:
    """Add `answer`, its detail, and `rule`: the first source of labels that has one for the row."""
    switches = rules.switches
    looked_up = (
        pl.col("efficacy")
        .replace_strict(
            outcome_lookup["efficacy_raw"], outcome_lookup["efficacy_std"], default=None
        )
        .cast(pl.String)
        .str.to_lowercase()
        .str.strip_prefix("might be ")
    )
    no_label = pl.lit(None, pl.String)
    sources = {
        "outcome lookup": (
            pl.when(looked_up != "other").then(looked_up)
            if switches.use_outcome_lookup
            else no_label
        ),
        "opening words": opening_answer(rules.openings),
        "grammar": pl.col("reading") if switches.use_grammar else no_label,
    }
    rows = (
        rows.with_columns(label.alias(f"by {name}") for name, label in sources.items())
        .with_columns(
            answer=pl.coalesce(f"by {name}" for name in sources),
            rule=first_that_holds((pl.col(f"by {name}").is_not_null(), name) for name in sources),
        )
        .drop(f"by {name}" for name in sources)
    )
    answer, claim = pl.col("answer"), pl.col("claim")
    trend = pl.all_horizontal(
        pl.lit(switches.trends_are_no_difference),
        pl.col("hedge").eq_missing(TREND_HEDGE),
        answer.is_in([SUPERIOR, INFERIOR]),
    )
    stated_kind = pl.when(answer == NO_DIFFERENCE, claim.is_in(NO_DIFFERENCE_KINDS)).then(claim)
    return rows.with_columns(
        answer=pl.when(trend).then(pl.lit(NO_DIFFERENCE)).otherwise(answer),
        no_difference_kind=pl.when(trend).then(pl.lit(TREND)).otherwise(stated_kind),
        trend_answer=pl.when(trend).then(answer),
    )


def drop_doubtful(rows: pl.DataFrame, rules: Rules, sieve: Sieve) -> pl.DataFrame:
    """Reject what a rule shows to be wrong, unless an erratum has already put it right."""
    unchecked = pl.col("erratum").is_null()
    reasons = {
        misfit.reason: unchecked
        & has_word(pl.col("endpoint"), misfit.endpoints)
        & has_word(pl.col("context"), misfit.contexts)
        for misfit in rules.misfits
    }
    if rules.switches.reject_reversed_wording:
        opposite = inverse(pl.col("answer"))
        is_reversed = pl.all_horizontal(
            unchecked,
            opposite != NO_DIFFERENCE,
            opposite == pl.coalesce(RATIO_ANSWER, PLAIN_RATIO_ANSWER),
            opposite == FIGURES_ANSWER,
        )
        rows = rows.with_columns(reversed=is_reversed)
        # HemOnc derives a mirror row from the wording, under every condition and context.
        same_result = pl.col("reversed").any().over("study", "matchup", ENDPOINT_KEY)
        reasons |= {REVERSED: pl.col("reversed"), MIRRORS_REVERSED: unchecked & same_result}
    return sieve.drop(rows, reasons).drop("reversed", strict=False) if reasons else rows
