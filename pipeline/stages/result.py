"""What a stage returns, and the only way that it drops a row."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import polars as pl

from ..facts import ARMS

DROPPED_SCHEMA = {
    "source_row": pl.Int64,
    "regimen": pl.String,
    "comparator": pl.String,
    "reason": pl.String,
}


@dataclass(frozen=True)
class Result:
    rows: pl.DataFrame
    # Per comparison. A record with pooled arms may lose one and keep another.
    dropped: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=DROPPED_SCHEMA))
    notes: tuple[str, ...] = ()


class Sieve:
    """Collects the rows that a stage drops, each with its reason."""

    def __init__(self) -> None:
        self._dropped = [pl.DataFrame(schema=DROPPED_SCHEMA)]

    def drop(self, frame: pl.DataFrame, reasons: Mapping[str, pl.Expr]) -> pl.DataFrame:
        """Keep the rows for which no reason holds."""
        reason = pl.coalesce(pl.when(holds).then(pl.lit(text)) for text, holds in reasons.items())
        return self.drop_where(frame, reason)

    def drop_where(self, frame: pl.DataFrame, reason: pl.Expr) -> pl.DataFrame:
        """Keep the rows whose reason is null."""
        frame = frame.with_columns(reason=reason)
        if not frame["reason"].count():
            return frame.drop("reason")
        records = "source_rows" if "source_rows" in frame.columns else pl.concat_list("source_row")
        dropped = frame.select(*ARMS, "reason", source_row=records).drop_nulls("reason")
        self._dropped.append(dropped.explode("source_row").select(*DROPPED_SCHEMA))
        return frame.filter(pl.col("reason").is_null()).drop("reason")

    def result(self, rows: pl.DataFrame, *notes: str) -> Result:
        return Result(rows, pl.concat(self._dropped).sort(*DROPPED_SCHEMA), notes)
