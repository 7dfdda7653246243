"""The JSON lines that most exports are made of."""

from pathlib import Path

import polars as pl

from ...base.files import replacing


def write_lines(rows: pl.DataFrame, path: Path) -> Path:
    with replacing(path) as scratch:
        rows.write_ndjson(scratch)
    return path
