"""The staging area: a Parquet file per table, and a DuckDB database with their slim columns."""

from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, Self

import duckdb
import polars as pl

from ..probes import PROBES

DATABASE = "staging.duckdb"
_MANY_BYTES = 2**20
# Only detaching frees a table's memory, and only a checkpoint reports a full disk.
_FLUSH = "checkpoint; use memory; detach file"
_LONG = {probe.question for probe in PROBES}
# No query of ours or of a user may download an extension.
SETTINGS: dict[str, Any] = {"autoinstall_known_extensions": False}
_WRITING: dict[str, Any] = {
    "storage_compatibility_version": "v1.0.0",  # so that old clients open it too
    "allocator_flush_threshold": "1MB",
    "allocator_bulk_deallocation_flush_threshold": "0B",
    "threads": 1,
    "enable_external_file_cache": False,
    "force_compression": "uncompressed",  # The Parquet files are the compact copy.
}


def quoted(text: object, mark: str = "'") -> str:
    return mark + str(text).replace(mark, mark * 2) + mark


def parquet_source(path: Path) -> str:
    # DuckDB would read brackets and stars in a folder's name as a pattern.
    literal = "".join(f"[{c}]" if c in "*?[" else c for c in str(path))
    return f"read_parquet({quoted(literal)}, hive_partitioning = false)"


def write_parquet(frame: pl.DataFrame, path: Path) -> None:
    # Large groups are quicker, and small ones need less memory for long text.
    group_rows = 1024 if _LONG & set(frame.columns) else 16_384
    try:
        # Fixed row groups give the same bytes however many threads made the frame.
        frame.rechunk().write_parquet(
            path, compression_level=1, row_group_size=group_rows, statistics=False
        )
    except pl.exceptions.ComputeError as error:  # This is how polars reports a full disk.
        raise OSError(str(error)) from error


class Staging:
    """Stores tables on a second thread. Leaving the block waits for it, and raises its error."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir()
        self._folder = folder
        self._writer = ThreadPoolExecutor(1)
        self._opening = self._writer.submit(duckdb.connect, config=SETTINGS | _WRITING)
        self._jobs: list[Future[None]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self._writer.shutdown(cancel_futures=failure is not None)
        with self._opening.result():
            if failure is None:
                for job in self._jobs:
                    job.result()

    def finish(self) -> None:
        """Say that all tables are stored, so that the database is written meanwhile."""
        self._jobs.append(self._writer.submit(self._execute, _FLUSH))

    def store(self, name: str, frame: pl.DataFrame) -> None:
        # Polars lets only one thread at a time use a frame, and a clone shares its memory.
        self._jobs.append(self._writer.submit(self._store, name, frame.clone()))

    def _store(self, name: str, frame: pl.DataFrame) -> None:
        path = self._folder / f"{name}.parquet"
        write_parquet(frame, path)
        slim = ", ".join(quoted(column, '"') for column in frame.columns if column not in _LONG)
        self._execute(
            f"create or replace table {name} as select {slim} from {parquet_source(path)}"
        )
        if frame.estimated_size() > _MANY_BYTES:
            self._execute(_FLUSH)

    def _execute(self, statement: str) -> None:
        # A log would only write each table twice.
        file = f"{quoted(self._folder / DATABASE)} as file (recovery_mode 'no_wal_writes')"
        try:
            self._opening.result().execute(f"attach if not exists {file}; use file; {statement}")
        except (duckdb.OperationalError, duckdb.FatalException) as error:
            raise OSError(str(error)) from error
