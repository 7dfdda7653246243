"""The staging area: a Parquet file per table, and a DuckDB database with their slim columns."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, Self

import duckdb
import polars as pl

from ..base.background import Background
from ..base.errors import MedkitError
from ..probes import PROBES

DATABASE = "staging.duckdb"
_MANY_BYTES = 2**20
_LONG = {probe.question for probe in PROBES}
# No query of ours or of a user may download an extension.
SETTINGS: dict[str, Any] = {"autoinstall_known_extensions": False}
_WRITING: dict[str, Any] = {
    "storage_compatibility_version": "v1.0.0",  # so that old clients open it too
    "allocator_flush_threshold": "1MB",
    "allocator_bulk_deallocation_flush_threshold": "1MB",
    "threads": 1,
    "enable_external_file_cache": False,
    "checkpoint_threshold": "0B",  # A log would only write each table twice.
    "force_compression": "uncompressed",  # The Parquet files are the compact copy.
}


def quoted(text: object, mark: str = "'") -> str:
    return mark + str(text).replace(mark, mark * 2) + mark


def parquet_source(path: Path) -> str:
    # DuckDB would read brackets and stars in a folder's name as a pattern.
    literal = "".join(f"[{c}]" if c in "*?[" else c for c in str(path))
    return f"read_parquet({quoted(literal)}, hive_partitioning = false)"


def write_parquet(frame: pl.DataFrame, path: Path, group_rows: int = 1024) -> None:
    # Fixed row groups give the same bytes however many threads made the frame.
    frame.rechunk().write_parquet(
        path, compression_level=1, row_group_size=group_rows, statistics=False
    )


class Staging:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def __enter__(self) -> Self:
        self._folder.mkdir()
        self._database = duckdb.connect(config=SETTINGS | _WRITING)
        self._background = Background()
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self._background.finish()
        finally:
            self._database.close()

    def store(self, name: str, frame: pl.DataFrame, checks: Mapping[str, str]) -> None:
        """Write a table and check it. A check is a query for offending rows of `stored`.

        That happens in the background, so a failure shows at `wait` or at the end of the block.
        """
        # Polars lets only one thread at a time use a frame, and a clone shares its memory.
        self._background.start(partial(self._store, name, frame.clone(), checks))

    def wait(self) -> None:
        self._background.wait()

    def _store(self, name: str, frame: pl.DataFrame, checks: Mapping[str, str]) -> None:
        path = self._folder / f"{name}.parquet"
        # Large groups are quicker, and small ones need less memory for long text.
        write_parquet(frame, path, 1024 if _LONG & set(frame.columns) else 16_384)
        source = parquet_source(path)
        slim = ", ".join(quoted(column, '"') for column in frame.columns if column not in _LONG)
        try:
            self._database.execute(
                f"attach if not exists {quoted(self._folder / DATABASE)} as file"
            )
            self._database.execute("use file")
            self._database.execute(f"create or replace table {name} as select {slim} from {source}")
            # This reports a full disk, which detaching would hide.
            self._database.execute("checkpoint")
            for claim, offenders in checks.items():
                query = f"with stored as not materialized (from {source}) {offenders} limit 1"
                if offender := self._database.execute(query).fetchone():
                    raise MedkitError(
                        f"Stage {name} fails its check '{claim}' at {offender[0]}. If you gave "
                        "your own rules or templates, look there; otherwise please report this."
                    )
            if frame.estimated_size() > _MANY_BYTES:  # Only detaching frees a table's memory.
                self._database.execute("use memory; detach file")
        except (duckdb.OperationalError, duckdb.FatalException) as error:
            raise OSError(str(error)) from error
