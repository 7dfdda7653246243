"""What a check of the audit is, and what it reads."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from ..facts import PAIR, with_pair
from ..rules.model import Rules, load_rules

# Both an update and its source rows have these, so that a detail can speak as the update faces.
OWN = pl.col("regimen", "comparator", "answer", "biomarker").name.prefix("own_")
LABELLED = pl.format("{} is labelled {}", "own_regimen", "own_answer")


@dataclass(frozen=True)
class Audited:
    """`updates` has the columns of `with_pair` and `OWN`. The other tables are None for a bare file."""

    updates: pl.DataFrame
    comparisons: pl.DataFrame | None
    documents: pl.DataFrame | None
    results: pl.DataFrame | None

    @cached_property
    def rules(self) -> Rules:
        return load_rules("corrected").rules

    @cached_property
    def labelled(self) -> pl.DataFrame:
        """The labelled source rows. Only a build has them."""
        assert self.comparisons is not None
        rows = with_pair(self.comparisons)
        if "trend_answer" in rows.columns:
            return rows
        # An older build tells no trend from a win.
        return rows.with_columns(trend_answer=pl.lit(None, pl.String))

    @cached_property
    def sources(self) -> pl.DataFrame:
        """The source rows of each update, with its id and `OWN`. A mirror row is `turned`."""
        return (
            self.updates.select("id", *PAIR, OWN, source_row="source_rows")
            .explode("source_row")
            .join(self.labelled, ["source_row", *PAIR])
            .with_columns(turned=pl.col("regimen") != pl.col("own_regimen"))
        )


Finder = Callable[[Audited], pl.DataFrame]


@dataclass(frozen=True)
class Check:
    title: str
    meaning: str
    find: Finder
    # A detail column without which it cannot run, and which a bare file or an older build lacks.
    needs: str | None


def check(title: str, needs: str | None = None) -> Callable[[Finder], Check]:
    """Make a check of a function that gives id and detail. Users see its name and its docstring."""
    return lambda find: Check(title, " ".join((find.__doc__ or "").split()), find, needs)
