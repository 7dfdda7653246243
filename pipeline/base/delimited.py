"""Delimited text. DuckDB reads the records, since polars would fill a short one."""

import csv
import re
import tempfile
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path
from typing import IO, Any

import polars as pl

from .database import new_cursor
from .errors import MedkitError
from .header import MAX_TITLE_LINES, Columns, Header
from .queries import interruptibly, quoted

SEPARATORS = ",;\t|"
MAX_HEADER_CHARACTERS = 20_000
MAX_RECORD_BYTES = 4 * 2**20
# Some Windows programs still end a file with this character.
END_OF_FILE = "\x1a"
# Dataverse's .tab files escape with a backslash. Each escape becomes the same in plain CSV.
_TAB_ESCAPES = {r"\"": '""', r"\\": "\\", r"\t": "\t", r"\r\n": "\n", r"\n": "\n", r"\r": "\n"}
_TAB_ESCAPES |= {"\\\t": "\t", "\\\n": "\n"}
_TAB_ESCAPE = re.compile("|".join(map(re.escape, _TAB_ESCAPES)))
_UNEVEN = "than the header. Check its quotes and separators"
_OVERLONG = f"is over the limit of {MAX_RECORD_BYTES >> 20} MiB. Check its quotes"
# What each of DuckDB's faults means to a user.
_FAULTS = {
    "INVALID ENCODING": "{column} has bytes that are not UTF-8. Save the file as UTF-8",
    "MISSING COLUMNS": f"it has fewer fields {_UNEVEN}, and that the file is not cut off",
    "TOO MANY COLUMNS": f"it has more fields {_UNEVEN}",
    "LINE SIZE OVER MAXIMUM": f"it {_OVERLONG}",
}
_BAD_QUOTES = "its quotes do not pair up. Check them, and that the file is not cut off"


def read_delimited(
    path: Path, opener: Callable[..., IO[Any]], columns: Columns
) -> tuple[Header, pl.DataFrame]:
    with opener(path, "rt", encoding="utf-8-sig", errors="replace") as file:
        opening = [file.readline(MAX_HEADER_CHARACTERS) for _ in range(MAX_TITLE_LINES)]
    # Only the right line and separator give the required columns, so nothing is guessed. The
    # sniffers of Python and DuckDB do guess, and err where a name holds a comma or a line break.
    tries = list(product(range(len(opening)), SEPARATORS))
    header = columns.locate(path, (_record(opening[line:], sign) for line, sign in tries))
    start, separator = tries[header.row]
    end = start + 1 + "".join(header.cells).count("\n")
    _refuse_row_names(path, header, _record(opening[end:], separator))
    with tempfile.TemporaryDirectory() as scratch:
        records = Path(scratch, "records.csv")
        # DuckDB wants one kind of line end. Latin-1 passes all other bytes on for it to decode.
        with (
            opener(path, "rt", encoding="latin-1") as file,
            records.open("w", encoding="latin-1", newline="") as copy,
        ):
            for _ in range(end):
                file.readline()
            copy.writelines(_plain_csv(path, file))
            # DuckDB would drop a last record that is cut off within quotes. This makes it a fault.
            copy.write(f'\n"{END_OF_FILE}"\n')
        # Empty fields beyond the header's last name may come and go.
        named = max(number for number, name in enumerate(header.cells, 1) if name.strip())
        for width in sorted({named, len(header.cells)}):
            table, fault = _read_records(records, header, separator, width)
            if not fault:
                break
        else:
            raise MedkitError(f"{path}, {fault}.")
    # Some people type a space after every separator.
    if not re.search(rf"[{separator}][^ \n]", re.sub('"[^"]*"', '""', "".join(opening[start:end]))):
        table = table.select(pl.all().str.strip_prefix(" "))
    return header, table


def _record(lines: list[str], separator: str) -> list[str]:
    try:
        return next(csv.reader(lines, delimiter=separator, skipinitialspace=True), [])
    except csv.Error:  # A stray quote has made one overlong cell of many lines.
        return []


def _refuse_row_names(path: Path, header: Header, first: list[str]) -> None:
    """They shift every cell, and no record shows it where the last column is empty."""
    if len(first) == len(header.cells) + 1 and first[0] == "1" and header.cells[0].strip():
        raise MedkitError(
            f"{path}, record 1: it has one field more than the header, as when R's write.table "
            "adds row names. Write it with row.names = FALSE."
        )


def _plain_csv(path: Path, file: IO[str]) -> Iterator[str]:
    has_escapes = path.name.lower().removesuffix(".gz").endswith(".tab")
    in_quotes, unended = False, 0
    while text := file.read(2**18) + file.readline(MAX_RECORD_BYTES):
        if has_escapes:
            text = _TAB_ESCAPE.sub(lambda escape: _TAB_ESCAPES[escape[0]], text)
        yield text
        # DuckDB finds an overlong record too, but takes minutes over one of hundreds of MiB.
        quotes = text.count('"')
        goes_on = "\n" not in text or (in_quotes and quotes == 2 * text.count('""'))
        in_quotes, unended = in_quotes != quotes % 2, (unended + len(text) if goes_on else 0)
        if unended > 2 * MAX_RECORD_BYTES:
            raise MedkitError(f"{path} has a record that {_OVERLONG}.")


def _read_records(
    path: Path, header: Header, separator: str, width: int
) -> tuple[pl.DataFrame, str | None]:
    """The wanted columns, and the first fault. A bad byte in another column is never looked at."""
    # DuckDB's parallel reader guesses where records start, and errs on cells with lines.
    records = f"""
        select {", ".join(f'"{position}"' for position in header.wanted)} from read_csv(
            {quoted(path)}, parallel = false, store_rejects = true,
            columns = {dict.fromkeys(map(str, range(width)), "varchar")}, auto_detect = false,
            header = false, sep = '{separator}', quote = '"', escape = '"', nullstr = ['', ' '],
            max_line_size = {MAX_RECORD_BYTES}, buffer_size = {2 * MAX_RECORD_BYTES}
        )"""
    # A row of nothing but separators is empty, however many it has.
    first_fault = rf"""
        select line, column_name, error_type from reject_errors
        where not regexp_full_match(csv_line, '[\s"{separator}{END_OF_FILE}]*')
            or error_type = 'LINE SIZE OVER MAXIMUM'
        order by all limit 1"""
    with new_cursor() as database:
        table = interruptibly(database, lambda: pl.DataFrame(database.sql(records)))
        fault = interruptibly(database, lambda: database.execute(first_fault).fetchone())
    if not fault:
        return table, None
    record, position, kind = fault
    column = header.cells[int(position)] if position else ""
    return table, f"record {record}: {_FAULTS.get(kind, _BAD_QUOTES).format(column=column)}"
