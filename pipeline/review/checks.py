"""What a check of the audit is, and what it reads."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from ..facts import PAIR, with_pair
from ..rules.model import load_rules
from ..rules.polarity import with_polarity

LABELLED = pl.format("{own_regimen} is labelled {own_answer}")
# Both an update and its source rows have these, so that a detail can speak as the update faces.
_OWN = pl.col("regimen", "comparator", "answer", "biomarker").name.prefix("own_")
_NO_TEXT = pl.lit(None, pl.String)


class Audited:
    """The tables that checks read. `comparisons` and `results` are None for a bare file."""

    def __init__(
        self, updates: pl.DataFrame, comparisons: pl.DataFrame | None, results: pl.DataFrame | None
    ) -> None:
        self.rules = load_rules("corrected").rules
        self.is_bare, self.results = comparisons is None, results
        updates = with_pair(updates).with_columns(_OWN)
        self.updates = updates.lazy()
        if comparisons is None:
            # A bare file has no source rows, so each update stands for its own.
            self.updates = self.with_polarity(updates.with_columns(endpoint_class=_NO_TEXT))
            self.labelled = self.sources = self.updates
            return
        # The source rows that have a label. An older build tells no trend from a win.
        self.labelled = with_pair(comparisons).lazy()
        if "trend_answer" not in comparisons.columns:
            self.labelled = self.labelled.with_columns(trend_answer=_NO_TEXT)
        # Those behind each update, with its id. A mirror row is `turned`.
        self.sources = (
            self.updates.select("id", *PAIR, _OWN, source_row="source_rows")
            .explode("source_row")
            .join(self.labelled, ["source_row", *PAIR])
            .with_columns(turned=pl.col("regimen") != pl.col("own_regimen"))
        )

    def with_polarity(self, rows: pl.DataFrame) -> pl.LazyFrame:
        """By the endpoint alone, for rows whose outcome text no rule has read."""
        return with_polarity(rows.with_columns(subject=_NO_TEXT, claim=_NO_TEXT), self.rules).lazy()


Finder = Callable[[Audited], pl.LazyFrame]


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
