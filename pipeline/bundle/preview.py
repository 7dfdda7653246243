"""A small, stratified sample of a release, for a first look in a spreadsheet."""

from pathlib import Path

import polars as pl

from ..base.spreadsheets import as_text
from ..facts import draw
from ..release.table import spelt_as_pandas

PREVIEW = "medkit_sample_100.csv"
PREVIEW_ROWS = 100


def write_preview(folder: Path, table: pl.DataFrame, updates: pl.DataFrame, seed: int) -> None:
    strata = ("group", "answer")
    place = pl.int_range(pl.len()).over(strata)
    # Every stratum's first row comes first. The rest follow in proportion to its size.
    rows = (
        updates.select("id", *strata, lot=draw(seed, "preview", "id"))
        .with_row_index()
        .sort("lot", "id")
        .sort(place / pl.len().over(strata), "lot", "id")
        .head(PREVIEW_ROWS)["index"]
    )
    as_text(spelt_as_pandas(table[rows.sort()])).write_csv(folder / PREVIEW)
