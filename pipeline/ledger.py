"""The account of a build: what each stage took in, gave out and dropped."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from .checks import CHECKS
from .errors import MedkitError
from .progress import log
from .schema import REJECTS
from .stages.result import Result
from .staging import Staging


@dataclass(frozen=True)
class Account:
    records: int
    heights: dict[str, int]  # rows out, by stage
    rejects: pl.DataFrame
    notes: list[str]

    def describe(self) -> dict[str, Any]:
        heights = [self.records, *self.heights.values()]
        rejected = dict(self.rejects["stage"].value_counts().rows())
        stages = [
            {
                "stage": name,
                "in": heights[n],
                "out": heights[n + 1],
                "rejected": rejected.get(name, 0),
            }
            for n, name in enumerate(self.heights)
        ]
        used = self.records - self.rejects.height
        records = {"read": self.records, "used": used, "rejected": self.rejects.height}
        return {"records": records, "stages": stages, "notes": self.notes}


class Ledger:
    def __init__(self, staging: Staging, results: pl.DataFrame) -> None:
        staging.store("results", results, {})
        self._staging, self._records = staging, results.height
        self._heights: dict[str, int] = {}
        self._dropped: list[pl.DataFrame] = []
        self._notes: list[str] = []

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
        self._staging.store(stage, rows.select(columns or rows.columns), CHECKS[stage])
        return rows

    def close(self, updates: pl.DataFrame) -> Account:
        """A record that supports no update is rejected, by the stage that dropped its last part."""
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
        return Account(self._records, self._heights, rejects, self._notes)

    def _nothing_left(self, stage: str) -> str:
        reasons = (
            self._dropped[-1]["reason"].value_counts().sort("count", "reason", descending=True)
        )
        listed = "; ".join(f"{reason} ({count})" for reason, count in reasons.head(5).rows())
        return (
            f"No update is left after stage {stage}: {listed or 'the results table has no rows'}. "
            "Check that the snapshot's tables are whole and from one release."
        )
