"""Queries on the staging database of a finished build."""

import re
from pathlib import Path

import duckdb
import polars as pl

from ..base.errors import MedkitError
from ..schema import PUBLISHED_PROBES
from .store import DATABASE, SETTINGS, parquet_source, quoted


def run_query(build: Path, query: str) -> pl.DataFrame:
    """Query a build's staging database, with temporary views for what it leaves out."""
    updates, table = (
        parquet_source(build / "updates.parquet"),
        parquet_source(build / "medkit.parquet"),
    )
    prompts = ", ".join(quoted(probe.question, '"') for probe in PUBLISHED_PROBES)
    views = {
        "updates": f"from {updates}",
        "medkit": f"select * from (select id from updates) positional join {table}",
        "prompts": f"select id, {prompts} from medkit",
    }
    path = build / "staging" / DATABASE
    try:
        database = duckdb.connect(path, read_only=True, config=SETTINGS)
    except duckdb.Error as error:
        raise MedkitError(
            f"Cannot open {path}: {error} Close any program that has it open for writing, "
            "or build again."
        ) from error
    with database:
        try:
            for name, definition in views.items():
                database.execute(f"create temporary view {name} as {definition}")
            relation = database.sql(query)
            return pl.DataFrame() if relation is None else _as_frame(relation)
        except (duckdb.Error, pl.exceptions.PolarsError) as error:
            raise MedkitError(
                f"{error}\nCorrect the query. It cannot change the database; `show tables` lists "
                "what there is."
            ) from error


def _as_frame(relation: duckdb.DuckDBPyRelation) -> pl.DataFrame:
    """Polars takes no repeated name, so those are numbered, and no interval or union, so those are text."""
    numbered = relation.query("result", "from (from result)")
    assert numbered is not None
    columns = (
        f"{name}::varchar as {name}" if re.search("INTERVAL|UNION", str(kind)) else name
        for name, kind in zip(
            (quoted(c, '"') for c in numbered.columns), numbered.types, strict=True
        )
    )
    return pl.DataFrame(numbered.project(", ".join(columns)))
