"""The ledger of a build: what each stage took in, gave out and dropped."""

from collections.abc import Sequence

import polars as pl

from ..base.errors import MedkitError
from ..base.manifest import Counts
from ..base.progress import log
from ..schema import REJECTS
from ..stages.result import Result
from .checks import check
from .store import Staging


class Ledger:
    def __init__(self, staging: Staging, results: pl.DataFrame) -> None:
        staging.store("results", results)
        self._staging, self._read = staging, results["source_row"]
        self._dropped: list[pl.DataFrame] = []
        self._notes: list[str] = []
        self._tables: dict[str, pl.DataFrame] = {}

    def record(self, stage: str, result: Result, columns: Sequence[str] = ()) -> pl.DataFrame:
        """Store and check a stage's rows, or only those `columns` of them that it adds."""
        rows = result.rows
        self._dropped.append(result.dropped.with_columns(stage=pl.lit(stage)))
        self._notes += result.notes
        for note in result.notes:
            log.warning("%s", note)
        if rows.is_empty():
            raise MedkitError(self._nothing_left(stage))
        self._store(stage, rows.select(columns) if columns else rows)
        return rows

    def amend(self, updates: pl.DataFrame) -> None:
        """Bring the stored tables of updates into line with a later step that changed them."""
        for stage, table in self._tables.items():
            if "id" in table.columns:
                amended = table.update(updates, on="id", include_nulls=True, maintain_order="left")
                self._store(stage, amended)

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
        listed = [self._read, used["source_row"].unique(), rejects["source_row"]]
        check("rejects", pl.concat(listed).to_frame())
        self._staging.store("dropped", dropped)
        self._staging.store("rejects", rejects)
        return rejects

    def counts(self, rejects: pl.DataFrame) -> Counts:
        rejected = dict(rejects["stage"].value_counts().rows())
        read = self._read.len()
        heights = {stage: table.height for stage, table in self._tables.items()}
        rows_in = [read, *heights.values()][:-1]  # Each stage takes what the last one gave.
        return {
            "records": {"read": read, "used": read - rejects.height, "rejected": rejects.height},
            "stages": [
                {"stage": name, "in": taken, "out": given, "rejected": rejected.get(name, 0)}
                for taken, (name, given) in zip(rows_in, heights.items(), strict=True)
            ],
            "notes": self._notes,
        }

    def _store(self, stage: str, table: pl.DataFrame) -> None:
        check(stage, table)
        self._tables[stage] = table
        self._staging.store(stage, table)

    def _nothing_left(self, stage: str) -> str:
        reasons = (
            self._dropped[-1]["reason"].value_counts().sort("count", "reason", descending=True)
        )
        listed = "; ".join(f"{reason} ({count})" for reason, count in reasons.head(5).rows())
        return (
            f"No update is left after stage {stage}: {listed or 'the results table has no rows'}. "
            "Check that the snapshot's tables are whole and from one release."
        )
