"""The process's DuckDB, which reads delimited text and writes the staging database.

Importing this module starts it.
"""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import duckdb

from .queries import SETTINGS

_OUR_SETTINGS: dict[str, Any] = {
    "threads": 1,
    "fsync_mode": "none",  # A build writes to a draft folder, like all its other files.
    "force_compression": "uncompressed",  # The staged Parquet files are the compact copy.
}
# Starting one takes longer than reading most tables, so it starts while other modules load.
_STARTING = ThreadPoolExecutor(1).submit(duckdb.connect, config=SETTINGS | _OUR_SETTINGS)
if sys.platform != "win32":  # A forked process lacks that thread, and would wait for ever.
    os.register_at_fork(before=_STARTING.result)


def new_cursor() -> duckdb.DuckDBPyConnection:
    return _STARTING.result().cursor()
