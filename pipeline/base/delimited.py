"""Delimited text, read record by record with Python's csv. Polars would fill a short record."""

import codecs
import csv
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import polars as pl

from .errors import MedkitError
from .header import MAX_TITLE_LINES, Columns
from .progress import log

SEPARATORS = ",;\t|"
END_OF_FILE = "\x1a"  # as some Windows programs still mark it
MAX_HEADER_CHARACTERS = 20_000
# Only this many records are Python strings at a time.
RECORDS_AT_A_TIME = 500
# Dataverse's .tab files escape with a backslash. Each escape becomes the same in plain CSV.
_TAB_ESCAPES = {r"\"": '""', r"\\": "\\", r"\t": "\t", r"\r\n": "\n", r"\n": "\n", r"\r": "\n"}
_TAB_ESCAPES |= {"\\\t": "\t", "\\\n": "\n"}
_TAB_ESCAPE = re.compile("|".join(map(re.escape, _TAB_ESCAPES)))
# A byte that is not UTF-8 becomes a character that no text may hold, unlike U+FFFD.
MARK_BAD_BYTES, _BAD_BYTE = "medkit-mark", "\ufdd0"
codecs.register_error(MARK_BAD_BYTES, lambda error: (_BAD_BYTE, error.end))


def read_delimited(path: Path, file: TextIO, columns: Columns) -> pl.DataFrame:
    csv.field_size_limit(2**31 - 1)
    opening = [file.readline(MAX_HEADER_CHARACTERS) for _ in range(MAX_TITLE_LINES)]
    candidates = [_record_at(opening, number) for number in range(len(opening))]
    chosen, positions = columns.locate(path, [record for record, _, _ in candidates])
    header, dialect, header_end = candidates[chosen]
    file.seek(0)
    lines: Iterable[str] = islice(file, header_end, None)
    if path.name.lower().removesuffix(".gz").endswith(".tab"):
        lines = (_TAB_ESCAPE.sub(lambda escape: _TAB_ESCAPES[escape[0]], line) for line in lines)
    records = _whole_records(path, csv.reader(lines, strict=True, **dialect), header)
    parts = [pl.DataFrame(schema=dict.fromkeys(positions, pl.String))]
    while some := list(islice(records, RECORDS_AT_A_TIME)):
        cells = {name: [record[at] for record in some] for name, at in positions.items()}
        parts.append(pl.DataFrame(cells, schema=parts[0].schema))
    return _with_bad_bytes_reported(path, pl.concat(parts, rechunk=True))


def _record_at(lines: list[str], number: int) -> tuple[list[str], dict[str, Any], int]:
    """The record that holds a line, in that line's dialect; the dialect; and the record's end."""
    sniffer = csv.Sniffer()
    # It would take a comma within one name over the semicolons between all of them.
    sniffer.preferred = sorted(SEPARATORS, key=lines[number].count, reverse=True)
    try:
        sniffed = sniffer.sniff(lines[number], SEPARATORS)
    except csv.Error:  # A title or an empty line has no dialect.
        sniffed = csv.excel
    # A header cannot show how the records quote, so only its separator is trusted.
    dialect: dict[str, Any] = {
        "delimiter": sniffed.delimiter,
        "skipinitialspace": sniffed.skipinitialspace,
    }
    reader = csv.reader(lines, **dialect)
    record = next((record for record in reader if reader.line_num > number), [])
    return record, dialect, reader.line_num


def _whole_records(
    path: Path, records: Iterator[list[str]], header: list[str]
) -> Iterator[list[str]]:
    """The records that are not blank. One that does not fit the header is refused."""
    named = max(position for position, name in enumerate(header, 1) if name.strip())
    number = 1
    try:
        for record in records:
            if not any(map(str.strip, record)) or record == [END_OF_FILE]:
                continue
            if len(record) != len(header):
                _require_only_padding(record, header, named, number)
            yield record
            number += 1
    except csv.Error as error:
        raise MedkitError(
            f"{path}, record {number}: {error}. Check its quotes and separators, and that the "
            "file is not cut off."
        ) from error


def _require_only_padding(record: list[str], header: list[str], named: int, number: int) -> None:
    """Empty fields beyond the header's last name may come and go."""
    counts = f"{len(record)} fields under a header of {len(header)}"
    if len(record) == len(header) + 1 and header[0].strip() and record[0] == str(number) == "1":
        raise csv.Error(
            f"{counts}, as when R's write.table adds row names. Write it with row.names = FALSE"
        )
    if len(record) < named or any(map(str.strip, record[len(header) :])):
        raise csv.Error(counts)


def _with_bad_bytes_reported(path: Path, table: pl.DataFrame) -> pl.DataFrame:
    for column in table.get_columns():
        damaged = column.str.contains(_BAD_BYTE, literal=True).arg_true()
        if len(damaged):
            log.warning(
                "%s, record %d: %s has bytes that are not UTF-8 (%d such cells), now shown as "
                "U+FFFD. Save the file as UTF-8 to keep its letters.",
                path,
                damaged[0] + 1,
                column.name,
                len(damaged),
            )
            table = table.with_columns(column.str.replace_all(_BAD_BYTE, "\ufffd"))
    return table
