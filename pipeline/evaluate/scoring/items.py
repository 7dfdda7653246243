"""The file of `score --items`: every reply, with what was read in it and its mark."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl

from ...base.files import replacing
from ...base.spreadsheets import as_text

_COLUMNS = (
    "update_id",
    "probe",
    "input",
    "target",
    "response",
    "cut_off",
    "prompt_cut",
    "label",
    "judged",
    "mark",
)


def write_items(path: Path, marked: Mapping[str, pl.DataFrame]) -> None:
    """As JSON lines, or as a table if the name ends in .csv."""
    items = pl.concat(
        marks.select("id", pl.lit(side).alias("side"), *_COLUMNS) for side, marks in marked.items()
    )
    with replacing(path) as scratch:
        if path.suffix.lower() == ".csv":
            as_text(items).write_csv(scratch)
        else:
            items.write_ndjson(scratch)
