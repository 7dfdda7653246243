"""Stage 5: flag updates whose question has another answer elsewhere."""

import polars as pl

from ..facts import QUESTION
from .result import Result


def conflicts(updates: pl.DataFrame) -> Result:
    return Result(
        updates.with_columns(conflicting_edit=pl.col("answer").n_unique().over(QUESTION) > 1)
    )
