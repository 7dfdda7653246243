"""The staging area: a Parquet file per table, and a DuckDB database with their slim columns."""

import re
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, Self

import duckdb
import polars as pl

from .errors import MedkitError
from .schema import PROBES

DATABASE = "staging.duckdb"
_PROMPTS = {probe.question for probe in PROBES}
# No query of ours or of a user may download an extension.
_SETTINGS: dict[str, Any] = {"autoinstall_known_extensions": False}
_WRITING: dict[str, Any] = {
    "storage_compatibility_version": "v1.0.0",  # so that old clients open it too
    "threads": 1,
    "enable_external_file_cache": False,
    "force_compression": "uncompressed",  # The Parquet files are the compact copy.
}


def quoted(text: object, mark: str = "'") -> str:
    return mark + str(text).replace(mark, mark * 2) + mark


def _parquet(path: Path) -> str:
    # DuckDB would read brackets and stars in a folder's name as a pattern.
    literal = "".join(f"[{c}]" if c in "*?[" else c for c in str(path))
    return f"read_parquet({quoted(literal)}, hive_partitioning = false)"


def write_parquet(frame: pl.DataFrame, path: Path) -> None:
    # Fixed row groups give the same bytes however many threads made the frame.
    frame.rechunk().write_parquet(path, compression_level=1, row_group_size=1024, statistics=False)


class Staging:
    """Stores tables on a second thread, so that the next stage need not wait."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._worker = ThreadPoolExecutor(1)
        self._jobs: list[Future[None]] = []

    def __enter__(self) -> Self:
        self._folder.mkdir()
        self._jobs.append(self._worker.submit(self._open))
        return self

    def store(self, name: str, frame: pl.DataFrame, checks: Mapping[str, str]) -> None:
        """Write a table and check it. A check is a query for offending rows of `stored`."""
        self._jobs.append(self._worker.submit(self._store, name, frame, checks))

    def __exit__(self, *_: object) -> None:
        """Wait for the work, and raise the first failure."""
        self._jobs.append(self._worker.submit(lambda: self._database.close()))
        self._worker.shutdown()
        try:
            for job in self._jobs:
                job.result()
        except (duckdb.OperationalError, duckdb.FatalException) as error:
            raise OSError(str(error)) from error

    def _open(self) -> None:
        self._database = duckdb.connect(self._folder / DATABASE, config=_SETTINGS | _WRITING)

    def _store(self, name: str, frame: pl.DataFrame, checks: Mapping[str, str]) -> None:
        path = self._folder / f"{name}.parquet"
        write_parquet(frame, path)
        slim = ", ".join(quoted(column, '"') for column in frame.columns if column not in _PROMPTS)
        self._database.execute(f"create table {name} as select {slim} from {_parquet(path)}")
        self._database.execute("checkpoint")  # It frees memory. Closing would hide a full disk.
        for claim, offenders in checks.items():
            query = f"with stored as not materialized (from {_parquet(path)}) {offenders} limit 1"
            if offender := self._database.execute(query).fetchone():
                raise MedkitError(
                    f"Stage {name} fails its check '{claim}' at {offender[0]}. If you gave your "
                    "own rules or templates, look there; otherwise please report this."
                )


def run_query(build: Path, query: str) -> pl.DataFrame:
    """Query a build's staging database, with temporary views for what it leaves out."""
    updates, table = _parquet(build / "updates.parquet"), _parquet(build / "medkit.parquet")
    prompts = ", ".join(quoted(probe.question, '"') for probe in PROBES)
    views = {
        "updates": f"from {updates}",
        "medkit": f"select * from (select id from updates) positional join {table}",
        "prompts": f"select id, {prompts} from medkit",
    }
    path = build / "staging" / DATABASE
    try:
        database = duckdb.connect(path, read_only=True, config=_SETTINGS)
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
