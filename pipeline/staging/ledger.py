"""The ledger of a build: what each stage took in, gave out and dropped."""

from collections.abc import Sequence

import polars as pl

from ..base.errors import MedkitError
from ..base.manifest import Counts
from ..base.progress import log
from ..schema import REJECTS
from ..stages.result import Result
from .checks import CHECKS
from .store import Staging


class Ledger:
    def __init__(self, staging: Staging, results: pl.DataFrame) -> None:
        staging.store("results", results, {})
        self._staging, self._records = staging, results.height
        self._heights: dict[str, int] = {}
        self._dropped: list[pl.DataFrame] = []
        self._notes: list[str] = []
        self._tables: dict[str, pl.DataFrame] = {}

    def record(self, stage: str, result: Result, columns: Sequence[str] = ()) -> pl.DataFrame:
        """Store and check a stage's rows, or only those `columns` of them that it adds."""
        rows = result.rows
        self._dropped.append(result.dropped.with_columns(stage=pl.lit(stage)))
        self._heights[stage] = rows.height
        self._notes += result.notes
        for note in result.notes:
            log.warning("%s", note)
        if rows.is_empty():
            raise MedkitError(self._nothing_left(stage))
        self._tables[stage] = rows.select(columns or rows.columns)
        self._staging.store(stage, self._tables[stage], CHECKS[stage])
        return rows

    def amend(self, updates: pl.DataFrame) -> None:
        """Bring the stored tables of updates into line with a later step that changed them."""
        for stage, table in self._tables.items():
            if "id" in table.columns:
                amended = table.update(updates, on="id", include_nulls=True, maintain_order="left")
                self._staging.store(stage, amended, CHECKS[stage])

    def close(self, updates: pl.DataFrame) -> pl.DataFrame:
        """The rejects: each record that supports no update, with the last reason to drop it."""
        dropped = pl.concat(self._dropped)
        used = updates.select(source_row=pl.col("source_rows").explode())
        rejects = (
            dropped.unique("source_row", keep="last")
            .join(used, "source_row", "anti")
            .select(column.name for column in REJECTS)
            .sort("source_row")
        )
        self._staging.store("dropped", dropped, {})
        self._staging.store("rejects", rejects, CHECKS["rejects"])
        return rejects

    def counts(self, rejects: pl.DataFrame) -> Counts:
        rejected = dict(rejects["stage"].value_counts().rows())
        rows_in = [self._records, *self._heights.values()]
        return {
            "records": {
                "read": self._records,
                "used": self._records - rejects.height,
                "rejected": rejects.height,
            },
            "stages": [
                {"stage": name, "in": taken, "out": given, "rejected": rejected.get(name, 0)}
                for taken, (name, given) in zip(rows_in, self._heights.items(), strict=False)
            ],
            "notes": self._notes,
        }

    def _nothing_left(self, stage: str) -> str:
        reasons = (
            self._dropped[-1]["reason"].value_counts().sort("count", "reason", descending=True)
        )
        listed = "; ".join(f"{reason} ({count})" for reason, count in reasons.head(5).rows())
        return (
            f"No update is left after stage {stage}: {listed or 'the results table has no rows'}. "
            "Check that the snapshot's tables are whole and from one release."
        )
