"""The condition of `--where`: one expression in DuckDB's SQL, as in `medkit-build sql`."""

import re
from typing import Any

import duckdb
import polars as pl

from ...base.errors import MedkitError
from ...base.queries import interruptibly
from ...release.read import Release
from ...schema import VERDICT_COLUMNS
from . import DATE_COLUMNS

LONGEST_SECONDS = 5
_SETTINGS: dict[str, Any] = {
    # The condition sees the updates, and no file, extension or Python variable.
    "enable_external_access": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "temp_directory": "",
    "memory_limit": "1GiB",
    "threads": 1,
}
# `group` is a column of ours and a word of SQL's. Quoted text is matched only to be passed over.
_BARE_GROUP = re.compile(r"""('[^']*'|"[^"]*")|\bgroup\b(?!\s+by\b)""", re.IGNORECASE)
# DuckDB would read '05-01-20' as a day of the year 5.
_SHORT_YEAR = re.compile(r"'\s*\d\d?[-/ ]\d\d?[-/ ]\d\d\s*'")


def ids_where(release: Release, condition: str) -> list[str]:
    """The ids of the updates for which the condition is true."""
    updates = _own_columns(release)
    if day := _SHORT_YEAR.search(condition):
        raise _refusal(condition, f"Write {day[0]} as 'YYYY-MM-DD'.", updates)
    sql = _BARE_GROUP.sub(lambda match: match[1] or '"group"', condition)
    with duckdb.connect(config=_SETTINGS) as database:
        try:
            ids = interruptibly(database, lambda: _query(database, updates, sql), LONGEST_SECONDS)
        except TimeoutError:
            raise MedkitError(
                f"--where `{condition}` ran for over {LONGEST_SECONDS} s. Simplify it."
            ) from None
        except duckdb.Error as error:
            raise _refusal(condition, str(error).partition("\n")[0], updates) from error
    if not ids:
        raise MedkitError(
            f"No update is selected: none meets --where `{condition}`. Text must match in "
            "spelling and in letter case."
        )
    return ids


def _own_columns(release: Release) -> pl.DataFrame:
    """The columns that the release holds, without those that reading adds as empty ones."""
    if release.folder:
        stored = pl.scan_parquet(release.folder / "updates.parquet", glob=False).collect_schema()
        detail = release.updates.select(name for name in release.updates.columns if name in stored)
    else:
        detail = pl.DataFrame([column for column in release.updates if column.is_not_null().any()])
    if release.updates["verdict"].is_null().all():
        detail = detail.drop([column.name for column in VERDICT_COLUMNS], strict=False)
    days = pl.selectors.by_name(*DATE_COLUMNS.values(), "latest_paper_date", require_all=False)
    return detail.with_columns(release.table).with_columns(days.str.to_date("%Y-%m-%d"))


def _query(database: duckdb.DuckDBPyConnection, updates: pl.DataFrame, sql: str) -> list[str]:
    # A condition that calls random() must select the same updates in `run` and in `score`.
    database.execute("select setseed(0)").fetchall()
    # DuckDB takes the frame itself only through pyarrow.
    rows = database.from_arrow(updates.__arrow_c_stream__())
    if rows.select(duckdb.SQLExpression(sql)).types != ["BOOLEAN"]:
        raise duckdb.Error("It is not true or false.")
    # Without the brackets, a word after a forgotten `and` would pass for an alias.
    return [found for (found,) in rows.filter(f"({sql}\n)").select("id").fetchall()]


def _refusal(condition: str, cause: str, updates: pl.DataFrame) -> MedkitError:
    columns = ", ".join(f'"{name}"' if " " in name else name for name in updates.columns)
    if "verdict" not in updates and any(column.name in cause.lower() for column in VERDICT_COLUMNS):
        return MedkitError(
            "This release has no verdicts. Only a build under the paper rules has them, from "
            "version 1.2 on. Build again; for a bare file, build with --match FILE."
        )
    return MedkitError(
        f"--where cannot use `{condition}`. {cause}\n"
        "It takes one SQL condition, with text and days in single quotes, such as "
        "\"answer = 'superior' and date >= '2020-01-31'\". A bare file or an older build has fewer "
        f"columns than a new build. This release has: {columns}."
    )
