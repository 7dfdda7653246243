"""SQL over a build folder."""

from pathlib import Path

import polars as pl

from ..release.read import build_folder
from ..staging.query import run_query


def query_release(release: str | Path, query: str) -> pl.DataFrame:
    """Run a DuckDB query on a build's staging database, which it cannot change."""
    return run_query(build_folder(release), query)
