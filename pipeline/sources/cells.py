"""Turning text cells into dates and ids, however a spreadsheet has spelt them."""

from pathlib import Path

import polars as pl

from ..base.errors import MedkitError
from ..base.tables import RECORD

_TIME_OF_DAY = r"(?i)[T ]\s*\d{1,2}:\d\d(:\d\d(\.\d+)?)?\s*([AP]M)?\s*(Z|UTC|[+-]\d\d:?\d\d)?$"
_UNAMBIGUOUS = ("%Y-%m-%d", "%d-%B-%Y", "%B-%d-%Y")
_SPREADSHEET_NUMBER = r"^\d([.,]\d+)?[eE]\+\d+$"


def refuse(path: Path, table: pl.DataFrame, column: str, bad: pl.Expr, problem: str) -> None:
    """Stop at the first record where `bad` holds."""
    offenders = table.filter(bad)
    if offenders.height:
        record, value = offenders.select(RECORD, column).row(0)
        others = f" ({offenders.height} records in all)" if offenders.height > 1 else ""
        shown = "" if value is None else f" {value[:80]!r}"
        raise MedkitError(f"{path}, record {record}{others}: {column}{shown} {problem}")


def refuse_rounded_ids(path: Path, table: pl.DataFrame, column: str) -> None:
    refuse(
        path,
        table,
        column,
        pl.col(column).str.contains(_SPREADSHEET_NUMBER),
        "is an id that a spreadsheet has put in exponent form, which loses digits. "
        "Start from the original file, and import the column as text.",
    )


def without_decimal_point(text: pl.Expr) -> pl.Expr:
    return text.str.replace(r"^(\d+)[.,]0+$", "$1")


def read_pmids(path: Path, table: pl.DataFrame, column: str) -> pl.Series:
    refuse_rounded_ids(path, table, column)
    pmid = without_decimal_point(pl.col(column)).cast(pl.Int64, strict=False)
    refuse(
        path,
        table,
        column,
        pl.col(column).is_not_null() & (pmid.fill_null(-1) < 0),
        "is not a PMID. Write its digits alone, or leave the cell empty.",
    )
    return table.select(pmid).to_series()


def read_dates(path: Path, table: pl.DataFrame, column: str) -> pl.Series:
    """Read a column of dates. The whole column decides between day first and month first."""
    text = pl.col(column)
    dashed = text.str.replace(_TIME_OF_DAY, "").str.strip_chars().str.replace_all(r"[/., ]+", "-")

    def parsed(*layouts: str) -> pl.Expr:
        dates = (pl.col("dashed").str.to_date(layout, strict=False) for layout in layouts)
        # A two-digit year parses as the first century, and cannot say which one was meant.
        return pl.coalesce(
            pl.when(date.dt.year().is_between(1000, 9999)).then(date) for date in dates
        )

    table = table.select(RECORD, column, dashed=dashed).with_columns(
        day_first=parsed(*_UNAMBIGUOUS, "%d-%m-%Y"),
        month_first=parsed(*_UNAMBIGUOUS, "%m-%d-%Y"),
    )
    day_first, month_first = pl.col("day_first"), pl.col("month_first")
    fix = "Write dates as YYYY-MM-DD."
    unreadable = text.is_not_null() & day_first.is_null() & month_first.is_null()
    refuse(path, table, column, unreadable, f"is not a full date with a four-digit year. {fix}")

    day_gaps, month_gaps = table["day_first"].null_count(), table["month_first"].null_count()
    dotted = table.select(text.str.contains(r"^\d\d?\.\d\d?\.").any()).item()
    if day_gaps == month_gaps and not dotted:  # Dates with dots are never American.
        refuse(
            path,
            table,
            column,
            day_first != month_first,
            f"is ambiguous: the whole column reads both day first and month first. {fix}",
        )
    chosen = "day_first" if day_gaps <= month_gaps else "month_first"
    refuse(
        path,
        table,
        column,
        text.is_not_null() & pl.col(chosen).is_null(),
        f"orders day and month unlike the column's other dates. {fix}",
    )
    return table[chosen].alias(column)
