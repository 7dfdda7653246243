"""Turning text cells into dates and ids, however a spreadsheet has spelt them."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from ..base.errors import MedkitError
from ..base.progress import log
from ..base.tables import RECORD

EVERY_RECORD = pl.lit(True)
# What pandas reads as missing, as the published rules do. "none" and "NONE" are words.
MISSING = ("", "NA", "N/A", "n/a", "<NA>", "#NA", "#N/A", "None", "NULL", "null", "NaN", "nan")

_TIME_OF_DAY = r"(?i)[T ]\s*\d{1,2}:\d\d(:\d\d(\.\d+)?)?\s*([AP]M)?\s*(Z|UTC|[+-]\d\d:?\d\d)?$"
# A two-digit year parses as the first century, and cannot say which one was meant.
_YEARS = (1000, 9999)
_UNAMBIGUOUS = ("%Y-%m-%d", "%d-%B-%Y", "%B-%d-%Y")
# As in 1,095, whose mark may part decimals or thousands.
_GROUPED = r"^[1-9]\d{0,2}[.,]\d{3}$"
_DECIMAL = r"^-?\d*([.,])\d+$"
_SPREADSHEET_NUMBER = r"^\d([.,]\d+)?[eE]\+\d+$"


def refuse(path: Path, table: pl.DataFrame, column: str, bad: pl.Expr, problem: str) -> None:
    """Stop at the first record where `bad` holds."""
    offenders = table.filter(bad)
    if offenders.height:
        record, value = offenders.select(RECORD, column).row(0)
        others = f" ({offenders.height} records in all)" if offenders.height > 1 else ""
        shown = "" if value is None else f" {value[:80]!r}"
        raise MedkitError(f"{path}, record {record}{others}: {column}{shown} {problem}")


def unless_missing(cells: pl.Expr) -> pl.Expr:
    return pl.when(~cells.is_in(MISSING)).then(cells)


def refuse_rounded_ids(path: Path, table: pl.DataFrame, column: str) -> None:
    problem = (
        "is an id that a spreadsheet has put in exponent form, which loses digits. "
        "Start from the original file, and import the column as text."
    )
    refuse(path, table, column, pl.col(column).str.contains(_SPREADSHEET_NUMBER), problem)


def whole_number(text: pl.Expr) -> pl.Expr:
    """Spreadsheets write 123 as 123.0."""
    return text.str.replace(r"[.,]0+$", "").cast(pl.Int64, strict=False)


def read_pmids(
    path: Path, table: pl.DataFrame, column: str, needed: pl.Expr = EVERY_RECORD
) -> pl.Series:
    """A cell that is no PMID is an error in a `needed` record, and missing in any other."""
    numbers = table.select(whole_number(pl.col(column))).to_series()
    pmids = numbers.set(numbers < 0, None)
    if pmids.null_count() > table[column].null_count():
        unread = table.filter(pl.col(column).is_not_null(), pmids.is_null(), needed)
        refuse_rounded_ids(path, unread, column)
        problem = "is not a PMID. Write its digits alone, or leave the cell empty."
        refuse(path, unread, column, EVERY_RECORD, problem)
    return pmids


def read_numbers(path: Path, table: pl.DataFrame, columns: Sequence[str]) -> pl.DataFrame:
    """The table with these columns as numbers. Its other numbers decide what 1,095 means.

    HemOnc also writes words in these columns, such as "not reported". They count as missing.
    """
    cells = table.unpivot(columns, index=RECORD).drop_nulls()

    def holding(some: pl.Series) -> Iterator[tuple[str, pl.DataFrame]]:
        for found in cells.filter(pl.col("value").is_in(some.implode())).partition_by("variable"):
            yield found[0, "variable"], found.rename({"value": found[0, "variable"]})

    texts = cells["value"].unique()
    plain = texts.str.strip_suffix("%").str.strip_chars()
    grouped = plain.str.contains(_GROUPED)
    marks = set(plain.filter(~grouped).str.extract(_DECIMAL).drop_nulls())
    if marks == {"."}:
        plain = plain.str.replace(",", "").zip_with(grouped, plain)
    else:
        ambiguous = grouped & plain.str.contains(r"\." if marks == {","} else ",")
        problem = "reads both with decimals and with thousands. Write numbers as in 1095.5."
        for column, found in holding(texts.filter(ambiguous)):
            refuse(path, found, column, EVERY_RECORD, problem)
    values = plain.str.replace(",", ".").cast(pl.Float64, strict=False)
    values = values.set(~values.is_finite(), None)
    for column, found in holding(texts.filter(values.is_null() & texts.str.contains(r"\d"))):
        log.warning(
            f"{path}, record {found[0, RECORD]}: {column} {found[0, column][:80]!r} is not a "
            f"number, and counts as missing ({found.height} such cells)."
        )
    numbers = pl.col(columns).replace_strict(texts, values, default=None, return_dtype=pl.Float64)
    return table.with_columns(numbers)


def read_dates(
    path: Path, table: pl.DataFrame, column: str, needed: pl.Expr = EVERY_RECORD
) -> pl.Series:
    """Read a column of dates. The whole column decides between day first and month first.

    A cell that is no date is an error in a `needed` record, and missing in any other.
    """
    text = pl.col(column)
    plain = table[column].str.to_date("%Y-%m-%d", strict=False)
    if plain.dt.year().is_between(*_YEARS).sum() == table[column].count():
        return plain
    dashed = text.str.replace(_TIME_OF_DAY, "").str.strip_chars().str.replace_all(r"[/., ]+", "-")
    table = table.with_columns(dashed=dashed, needed=needed & text.is_not_null()).with_columns(
        day_first=_parsed(pl.col("dashed"), *_UNAMBIGUOUS, "%d-%m-%Y"),
        month_first=_parsed(pl.col("dashed"), *_UNAMBIGUOUS, "%m-%d-%Y"),
    )
    checked = table.filter("needed")
    day_first, month_first = pl.col("day_first"), pl.col("month_first")
    fix = "Write dates as YYYY-MM-DD."
    unreadable = day_first.is_null() & month_first.is_null()
    refuse(path, checked, column, unreadable, f"is not a full date with a four-digit year. {fix}")

    day_gaps, month_gaps = (
        (checked[order].null_count(), table[order].null_count())
        for order in ("day_first", "month_first")
    )
    dotted = checked.select(text.str.contains(r"^\d\d?\.\d\d?\.").any()).item()
    if day_gaps == month_gaps and not dotted:  # Dates with dots are never American.
        problem = f"is ambiguous: the whole column reads both day first and month first. {fix}"
        refuse(path, checked, column, day_first != month_first, problem)
    chosen = "day_first" if day_gaps <= month_gaps else "month_first"
    problem = f"orders day and month unlike the column's other dates. {fix}"
    refuse(path, checked, column, pl.col(chosen).is_null(), problem)
    return table[chosen].alias(column)


def _parsed(text: pl.Expr, *layouts: str) -> pl.Expr:
    dates = (text.str.to_date(layout, strict=False) for layout in layouts)
    return pl.coalesce(pl.when(date.dt.year().is_between(*_YEARS)).then(date) for date in dates)
