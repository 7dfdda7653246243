"""What the audit's checks read: a release's updates and, for a build, the rows behind them."""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from ..facts import PAIR, with_pair
from ..rules.model import Rules, load_rules

_OF_THE_UPDATE = ("regimen", "comparator", "answer", "biomarker")


@dataclass(frozen=True)
class Audited:
    """`updates` has the columns of `with_pair`. The other tables are None for a bare file."""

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
        """The source rows of each update, with its id and its own columns, such as `own_answer`.

        A mirror row is `turned`.
        """
        own = pl.col(_OF_THE_UPDATE).name.prefix("own_")
        return (
            self.updates.select("id", *PAIR, own, source_row="source_rows")
            .explode("source_row")
            .join(self.labelled, ["source_row", *PAIR])
            .with_columns(turned=pl.col("regimen") != pl.col("own_regimen"))
        )
