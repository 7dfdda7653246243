"""A result that a later report of the trial revised."""

import polars as pl

from ...facts import PAIR, VERSION, inverse
from ...rules.model import Rules
from ...rules.phrases import rank_in
from ..extract.sides import key, shares
from ..result import Sieve
from ..studies import STUDY

SUPERSEDED = "a later report gives this result another answer"
_RESULT = (*STUDY, "context", "population", *PAIR, "endpoint_key")


def keep_latest_report(rows: pl.DataFrame, rules: Rules, sieve: Sieve) -> pl.DataFrame:
    """Drop the earlier rows that the latest report overrules, and add their `earlier_answer`."""
    answer, result = pl.col("first_answer"), pl.col("result")
    rows = rows.with_columns(result=key(*_RESULT), version=VERSION)
    latest = pl.col("version") == pl.col("version").max().over(result)
    rows = rows.with_columns(latest=latest)
    rows = rows.with_columns(superseded=~shares(key(result, answer), pl.col("latest")))

    revised = (
        rows.filter(shares(result, pl.col("superseded")))
        .with_columns(type_rank=rank_in("endpoint_type", rules.endpoint_types))
        .group_by(result)
        .agg(
            earlier=answer.sort_by("superseded", "version", answer).last(),
            # A follow-up may be filed as a lesser endpoint, but it is still the one that counted.
            best_type=pl.col("endpoint_type").sort_by("type_rank", "endpoint_type").first(),
        )
    )
    rows = sieve.drop(rows, {SUPERSEDED: pl.col("superseded")})
    faces_first = pl.col("regimen") == pl.col("first")
    return (
        rows.join(revised, "result", "left", maintain_order="left")
        .with_columns(
            earlier_answer=pl.when(faces_first)
            .then("earlier")
            .otherwise(inverse(pl.col("earlier"))),
            endpoint_type=pl.coalesce("best_type", "endpoint_type"),
            outdated=~pl.col("latest"),
        )
        .drop("result", "version", "latest", "superseded", "earlier", "best_type")
    )
