"""A row's label, and the rows whose label cannot be trusted."""

import polars as pl

from ...facts import ENDPOINT_KEY, INFERIOR, NO_DIFFERENCE, SUPERIOR, WINNER
from ...rules.estimates import FIGURES_ANSWER, PLAIN_RATIO_ANSWER, RATIO_ANSWER
from ...rules.model import Rules, Switches
from ...rules.outcomes import NO_DIFFERENCE_KINDS, opening_answer
from ...rules.phrases import first_that_holds, has_word, matching
from ..result import Sieve
from .sides import key

TREND, TREND_HEDGE = "trend", "might"
REVERSED = "its wording opposes its own ratio and figures"
MIRRORS_REVERSED = "another row of this result has wording that opposes its numbers"
OPPOSED = "its ratio and interval oppose its wording, and no figure supports it"
UNCERTAIN_WIN = "it claims a win, but its interval spans 1"
UNEVEN_TIE = "it claims no difference, but its interval excludes 1"
MIRRORS_DOUBTFUL = "another row makes this claim, and its numbers do not bear it out"
NO_ENDPOINT = "it claims a win, and names no endpoint"

_low, _high = pl.col("estimate_low"), pl.col("estimate_high")
_WINS = pl.col("answer") != NO_DIFFERENCE
# A bound of exactly 1.00 may be rounded from either side, so it is in neither.
_IS_RATIO = pl.col("statistic").str.tail(2).is_in(["HR", "OR", "RR"])
_SPANS_ONE = _IS_RATIO & (_low < 1) & (_high > 1)
_EXCLUDES_ONE = _IS_RATIO & ((_low - 1) * (_high - 1) > 0)
_BORNE_OUT = pl.when(_WINS).then(_EXCLUDES_ONE).otherwise(_SPANS_ONE)
_UNCHECKED = pl.col("erratum").is_null()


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
    switches, endpoint, context = rules.switches, pl.col("endpoint"), pl.col("context")
    reasons = {
        misfit.reason: matching(rows, "endpoint", has_word(endpoint, misfit.endpoints))
        & matching(rows, "context", has_word(context, misfit.contexts))
        for misfit in rules.misfits
    }
    if switches.endpoints_from_text:
        reasons[NO_ENDPOINT] = _WINS & endpoint.is_null()
    if switches.reject_reversed_wording or switches.reject_doubtful_numbers:
        reasons |= _doubts(rows, switches)
    reasons = {why: _UNCHECKED & holds for why, holds in reasons.items()}
    return sieve.drop(rows, reasons) if reasons else rows


def _doubts(rows: pl.DataFrame, switches: Switches) -> dict[str, pl.Expr]:
    """The ways in which a result's own numbers can speak against its label. None flips it."""
    answer, opposed = pl.col("answer"), pl.col("opposed")
    doubts = {
        REVERSED: opposed & (answer != FIGURES_ANSWER) & switches.reject_reversed_wording,
        OPPOSED: opposed & _EXCLUDES_ONE & answer.ne_missing(FIGURES_ANSWER),
        UNCERTAIN_WIN: _WINS & _SPANS_ONE,
        UNEVEN_TIE: ~_WINS & _EXCLUDES_ONE,
    }
    doubted = (
        rows.filter(pl.any_horizontal(pl.col("estimate").is_not_null(), _low.is_not_null()))
        .with_columns(opposed=_WINS & (answer != pl.coalesce(RATIO_ANSWER, PLAIN_RATIO_ANSWER)))
        .filter(_UNCHECKED, opposed | ~_BORNE_OUT)
        .with_columns(doubt=first_that_holds((holds, why) for why, holds in doubts.items()))
        .filter(
            pl.col("doubt").is_in(list(doubts) if switches.reject_doubtful_numbers else [REVERSED])
        )
    )

    # HemOnc derives a mirror row from the wording, under every condition and context.
    claim, result = key("comparison", ENDPOINT_KEY, WINNER), key("matchup", ENDPOINT_KEY)
    found = doubted.select("source_row", "doubt", claim=claim, result=result)
    own = pl.col("source_row").replace_strict(found["source_row"], found["doubt"], default=None)
    return {why: own == why for why in doubts} | {
        MIRRORS_REVERSED: result.is_in(found.filter(doubt=REVERSED)["result"].implode()),
        MIRRORS_DOUBTFUL: claim.is_in(found["claim"].implode()) & _BORNE_OUT.ne_missing(True),
    }
