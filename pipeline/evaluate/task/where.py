"""The condition of `--where`: one expression in DuckDB's SQL, as in `medkit-build sql`."""

import re
from typing import Any

import duckdb
import polars as pl

from ...base.errors import MedkitError

_SETTINGS: dict[str, Any] = {
    # The condition sees the updates, and no file, extension or Python variable.
    "enable_external_access": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "threads": 1,
}
# `group` is a column of ours and a word of SQL's. Quoted text is matched only to be passed over.
_BARE_GROUP = re.compile(r"""('[^']*'|"[^"]*")|\bgroup\b(?!\s+by\b)""", re.IGNORECASE)


def ids_where(updates: pl.DataFrame, condition: str) -> list[str]:
    """The ids of the updates for which the condition is true."""
    sql = _BARE_GROUP.sub(lambda match: match[1] or '"group"', condition)
    with duckdb.connect(config=_SETTINGS) as database:
        # A condition that calls random() must select the same updates in `run` and in `score`.
        database.execute("select setseed(0)").fetchall()
        # DuckDB takes the frame itself only through pyarrow.
        rows = database.from_arrow(updates.__arrow_c_stream__())
        try:
            if rows.select(duckdb.SQLExpression(sql)).types != ["BOOLEAN"]:
                raise MedkitError(_message(condition, "It is not true or false.", updates))
            # Without the brackets, a word after a forgotten `and` would pass for an alias.
            return [found for (found,) in rows.filter(f"({sql}\n)").select("id").fetchall()]
        except duckdb.Error as error:
            cause = str(error).partition("\n")[0]
            raise MedkitError(_message(condition, cause, updates)) from error


def _message(condition: str, cause: str, updates: pl.DataFrame) -> str:
    columns = ", ".join(f'"{name}"' if " " in name else name for name in updates.columns)
    return (
        f"--where cannot use `{condition}`. {cause}\n"
        "It takes one SQL condition, with text in single quotes, such as "
        "\"answer = 'superior' and year >= 2020\". A bare file or an older build has fewer columns "
        f"than a new build. This release has: {columns}."
    )
