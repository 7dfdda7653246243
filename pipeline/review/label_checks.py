"""Audit checks that ask whether a label is true. Each gives id and detail."""

import polars as pl

from ..facts import INFERIOR, NO_DIFFERENCE, PAIR, SUPERIOR, inverse, with_pair
from ..rules.outcomes import DOWNWARD, UPWARD
from ..rules.phrases import first_that_holds
from ..rules.polarity import LESS_IS_BETTER

_DIRECTED = pl.col("answer") != NO_DIFFERENCE
_FIRST_LINE = pl.col("efficacy").str.replace(r"(?is)<br.*", "")


def supporting_rows(updates: pl.DataFrame, comparisons: pl.DataFrame) -> pl.DataFrame:
    """The source comparisons behind each update, with its id."""
    links = with_pair(updates).select("id", *PAIR, source_row="source_rows").explode("source_row")
    return links.join(with_pair(comparisons), ["source_row", *PAIR])


def against_polarity(support: pl.DataFrame) -> pl.DataFrame:
    return support.filter(
        pl.col("polarity") == LESS_IS_BETTER,
        pl.col("claim").is_in(UPWARD + DOWNWARD),
        pl.col("answer") != pl.col("reading"),
        pl.col("erratum").is_null(),
    ).select(
        "id",
        detail=pl.format(
            '{} is labelled {} for "{}", but less is better', "regimen", "answer", _FIRST_LINE
        ),
    )


def maybe_against_polarity(updates: pl.DataFrame) -> pl.DataFrame:
    """Without the source's words, every winner on a less-is-better endpoint is a suspect."""
    return updates.filter(_DIRECTED, pl.col("polarity") == LESS_IS_BETTER).select(
        "id", detail=pl.format("less {} is better; the paper rules read this backwards", "endpoint")
    )


def unknown_polarity(updates: pl.DataFrame) -> pl.DataFrame:
    unknown = updates.filter(_DIRECTED, pl.col("polarity").is_null())
    return unknown.select("id", detail=pl.col("endpoint").fill_null("no endpoint"))


def against_estimate(support: pl.DataFrame) -> pl.DataFrame:
    statistic, ratio_of, estimate = pl.col("statistic"), pl.col("ratio_of"), pl.col("estimate")
    hazard, odds = statistic.str.contains("HR$"), statistic.str.contains("(?:OR|RR)$")
    # An odds ratio of survival, or a hazard ratio of a response rate, may count either event.
    above_one_wins = (
        pl.when((ratio_of == "harm") & (hazard | odds) | (ratio_of == "survival") & hazard)
        .then(False)
        .when((ratio_of == "benefit") & hazard | (ratio_of == "rate") & odds)
        .then(True)
    )
    wins = pl.when(estimate != 1).then((estimate > 1) == above_one_wins)
    suggested = first_that_holds([(wins, SUPERIOR), (~wins, INFERIOR)])
    clear = (pl.col("estimate_low") > 1) | (pl.col("estimate_high") < 1)
    missed_but_clear = (pl.col("claim") == "missed endpoint") & clear
    return support.filter(_DIRECTED | missed_but_clear, suggested != pl.col("answer")).select(
        "id",
        detail=pl.format(
            "{} is labelled {}, but {} {} suggests {}",
            "regimen",
            "answer",
            statistic,
            estimate,
            suggested,
        ),
    )


def against_other_endpoints(updates: pl.DataFrame, comparisons: pl.DataFrame) -> pl.DataFrame:
    setting = ["study", "disease", "context", *PAIR]
    others = with_pair(comparisons).select(
        *setting, other="endpoint_key", other_answer="first_answer"
    )
    return (
        with_pair(updates)
        .filter(_DIRECTED)
        .join(others.unique(), setting)
        .filter(
            pl.col("other") != pl.col("endpoint_key"),
            pl.col("other_answer") == inverse(pl.col("first_answer")),
        )
        .select(
            "id",
            detail=pl.format(
                "{} is {} on {} but {} on {}",
                "first",
                "first_answer",
                "endpoint_key",
                "other_answer",
                "other",
            ),
        )
    )
