"""Counting the candidates that meet a wish, by binary search."""

import polars as pl

from .coding import DAYS, SCOPES
from .wishes import NO_ANSWER, WISH, meets_wish

_ANY_ANSWER = NO_ANSWER + 1


def _key(scope: pl.Expr, answer: pl.Expr | int, day: pl.Expr | int) -> pl.Expr:
    """One number that sorts by scope, then by answer, then by day."""
    return (scope * (_ANY_ANSWER + 1) + answer) * DAYS + day


class Census:
    """Files each candidate under each of its scopes, with its own answer and with any answer."""

    def __init__(self, candidates: pl.DataFrame, relatives: pl.DataFrame, coded: pl.DataFrame):
        entries = [
            candidates.select(key=_key(pl.col(scope), answer, pl.col("day")))
            for scope in SCOPES
            for answer in (pl.col("answer"), _ANY_ANSWER)
        ]
        self._keys = pl.lit(pl.concat(entries)["key"].sort().rechunk())
        self._relatives = relatives
        self._coded = coded

    def count(self, wishes: pl.DataFrame) -> pl.Series:
        """For each wish, the candidates that meet it and are not related to its update."""
        barred = (
            self._relatives.join(wishes.select("row", *WISH), "row")
            .filter(meets_wish(self._coded))["row"]
            .value_counts(name="barred")
        )
        meeting = self._in_scope("within") - self._in_scope("outside")
        counts = wishes.join(barred, "row", "left", maintain_order="left")
        return counts.select(meeting - pl.col("barred").fill_null(0)).to_series()

    def _in_scope(self, scope: str) -> pl.Expr:
        """The candidates in a scope, up to the cutoff, without the answer to avoid."""

        def having(answer: pl.Expr | int) -> pl.Expr:
            start = self._keys.search_sorted(_key(pl.col(scope), answer, 0))
            end = self._keys.search_sorted(_key(pl.col(scope), answer, pl.col("cutoff")), "right")
            return end.cast(pl.Int64) - start

        return having(_ANY_ANSWER) - having(pl.col("avoid"))
