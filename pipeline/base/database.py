"""The process's DuckDB, which reads delimited text and writes the staging database."""

import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, TypeVar

import duckdb

Result = TypeVar("Result")
# Once polars is loaded, a wait without any limit is deaf to Ctrl-C.
_A_YEAR = 365 * 24 * 3600

# No query of ours or of a user may download an extension.
SETTINGS: dict[str, Any] = {"autoinstall_known_extensions": False}
_OUR_SETTINGS: dict[str, Any] = {
    "threads": 1,
    "fsync_mode": "none",  # A build writes to a draft folder, like all its other files.
    "force_compression": "uncompressed",  # The staged Parquet files are the compact copy.
    "allocator_bulk_deallocation_flush_threshold": "0B",  # It would keep a large table's memory.
}
# Starting one takes longer than reading most tables, so it starts while other modules load.
_STARTING = ThreadPoolExecutor(1).submit(duckdb.connect, config=SETTINGS | _OUR_SETTINGS)
if sys.platform != "win32":  # A forked process lacks that thread, and would wait for ever.
    os.register_at_fork(before=_STARTING.result)


def new_cursor() -> duckdb.DuckDBPyConnection:
    return _STARTING.result().cursor()


def interruptibly(
    database: duckdb.DuckDBPyConnection, query: Callable[[], Result], seconds: float = _A_YEAR
) -> Result:
    """DuckDB can miss a Ctrl-C. So the query has a thread, and this one takes that and keeps time."""
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(query)
        try:
            return running.result(seconds)
        finally:
            while wait([running], timeout=0.05).not_done:
                database.interrupt()


def quoted(text: object, mark: str = "'") -> str:
    return mark + str(text).replace(mark, mark * 2) + mark
