"""Queries on the staging database of a finished build."""

import re
from pathlib import Path

import duckdb
import polars as pl

from ..base.errors import MedkitError
from ..base.queries import SETTINGS, interruptibly, quoted
from ..release.read import build_folder, read_release
from ..schema import PUBLISHED_PROBES
from ..staging import DATABASE


def query_release(release: str | Path, query: str) -> pl.DataFrame:
    """Run a DuckDB query on a build's staging database, which it cannot change."""
    build = build_folder(release)
    read_release(build)  # The views pair the two tables by position, so they must still agree.
    updates, table = (_parquet_source(build / f"{name}.parquet") for name in ("updates", "medkit"))
    prompts = ", ".join(quoted(probe.question, '"') for probe in PUBLISHED_PROBES)
    # The database leaves these out.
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
            return interruptibly(database, lambda: _as_frame(database.sql(query)))
        except (duckdb.Error, pl.exceptions.PolarsError) as error:
            raise MedkitError(
                f"{error}\nCorrect the query. It cannot change the database; `show tables` lists "
                "what there is."
            ) from error


def _as_frame(relation: duckdb.DuckDBPyRelation | None) -> pl.DataFrame:
    """Polars takes no repeated name, so those are numbered, and no interval or union, so those are text."""
    if relation is None:
        return pl.DataFrame()
    numbered = relation.query("result", "from (from result)")
    assert numbered is not None
    columns = (
        f"{name}::varchar as {name}" if re.search("INTERVAL|UNION", str(kind)) else name
        for name, kind in zip(
            (quoted(c, '"') for c in numbered.columns), numbered.types, strict=True
        )
    )
    return pl.DataFrame(numbered.project(", ".join(columns)))


def _parquet_source(path: Path) -> str:
    # DuckDB would read brackets and stars in a folder's name as a pattern.
    literal = "".join(f"[{c}]" if c in "*?[" else c for c in str(path))
    return f"read_parquet({quoted(literal)}, hive_partitioning = false)"
