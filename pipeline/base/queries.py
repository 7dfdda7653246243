"""What any DuckDB query needs, on whichever connection it runs."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, TypeVar

import duckdb

Result = TypeVar("Result")
# No query of ours or of a user may download an extension.
SETTINGS: dict[str, Any] = {"autoinstall_known_extensions": False}
# Once polars is loaded, a wait without any limit is deaf to Ctrl-C.
_A_YEAR = 365 * 24 * 3600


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
