"""The staging area: a Parquet file per table, and a DuckDB database with their slim columns."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Self
from uuid import uuid4

import duckdb
import polars as pl

from ..base.database import new_cursor
from ..base.queries import quoted
from ..probes import PROBES
from . import DATABASE

_MANY_BYTES = 2**20
_LONG = {probe.question for probe in PROBES}
# A log would only write each table twice. The old version lets old clients open the file too.
_ATTACHING = "recovery_mode 'no_wal_writes', storage_version 'v1.0.0'"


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
        self._name = f"staging_{uuid4().hex}"  # Other builds may share the engine.
        self._jobs: list[Future[None]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        # The writer detaches, since a second Ctrl-C may stop this thread's wait for it.
        detaching = self._writer.submit(self._detach)
        for job in self._jobs if failure else []:
            job.cancel()
        self._writer.shutdown()
        if failure is None:
            for job in (*self._jobs, detaching):
                job.result()

    def finish(self) -> None:
        """Say that all tables are stored, so that the database is written meanwhile."""
        self._jobs.append(self._writer.submit(self._flush))

    def store(self, name: str, frame: pl.DataFrame) -> None:
        # Polars lets only one thread at a time use a frame, and a clone shares its memory.
        self._jobs.append(self._writer.submit(self._store, name, frame.clone()))

    def _store(self, name: str, frame: pl.DataFrame) -> None:
        write_parquet(frame, self._folder / f"{name}.parquet")
        slim = frame.drop(_LONG, strict=False).__arrow_c_stream__()
        with self._database() as database:
            database.execute(f"drop table if exists {name}").from_arrow(slim).create(name)
        if frame.estimated_size() > _MANY_BYTES:
            self._flush()

    def _flush(self) -> None:
        """Only a checkpoint reports a full disk, and only detaching frees the tables' memory."""
        with self._database() as database:
            database.execute(f"checkpoint; use memory; detach {self._name}")

    def _detach(self) -> None:
        with new_cursor() as database:
            database.execute(f"detach database if exists {self._name}")

    @contextmanager
    def _database(self) -> Iterator[duckdb.DuckDBPyConnection]:
        file = f"{quoted(self._folder / DATABASE)} as {self._name} ({_ATTACHING})"
        try:
            with new_cursor() as database:
                yield database.execute(f"attach if not exists {file}; use {self._name}")
        except (duckdb.OperationalError, duckdb.FatalException) as error:
            raise OSError(str(error)) from error
