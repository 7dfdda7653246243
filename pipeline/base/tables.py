"""The one reader of tables: CSV in any dialect, Excel or Parquet in, text columns out."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from .errors import MedkitError
from .progress import log

MAX_TABLE_BYTES = 2 * 2**30
MAX_TITLE_LINES = 50
MAX_HEADER_CHARACTERS = 20_000
SEPARATORS = ",;\t|"
RECORD = "source_row"


@dataclass(frozen=True)
class Columns:
    """The columns to read, by the names that the result has."""

    required: Sequence[str]
    optional: Sequence[str] = ()
    aliases: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def locate(self, header: Sequence[str | None]) -> dict[str, int]:
        """The position of each wanted column that `header` has, in the header's order."""
        known = {
            _spelling(alias): name
            for name in (*self.required, *self.optional)
            for alias in (name, *self.aliases.get(name, ()))
        }
        found: dict[str, int] = {}
        for position, cell in enumerate(header):
            if name := known.get(_spelling(cell or "")):
                found.setdefault(name, position)
        return found


def read_table(path: Path, columns: Columns) -> pl.DataFrame:
    """Read the wanted columns that the file has, with `source_row` counting records from 1."""
    if not path.is_file():
        raise MedkitError(f"{path} does not exist, or is not a file. Check the path.")
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise MedkitError(
            f"{path} is larger than the limit of {MAX_TABLE_BYTES >> 30} GiB for one table. "
            "Check that it is the right file."
        )
    reader = {".parquet": _read_parquet, ".xlsx": _read_excel}.get(path.suffix.lower(), _read_csv)
    try:
        table = reader(path, columns)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise _unreadable(path, error) from error
    return _tidy(path, table.rechunk()).with_row_index(RECORD, 1).cast({RECORD: pl.Int64})


def _spelling(name: str) -> str:
    return re.sub(r"[\s._-]+", "", name).lower()


def _unreadable(path: Path, error: BaseException) -> MedkitError:
    cause = str(error).partition("\n")[0]
    return MedkitError(f"{path} cannot be read as a table: {cause}. Export or download it again.")


def _find_header(path: Path, rows: Iterable[Sequence[str | None]], columns: Columns) -> int:
    """The index of the first row that names every required column."""
    nearest: Sequence[str | None] = []
    for index, row in enumerate(rows):
        found = columns.locate(row)
        if all(name in found for name in columns.required):
            return index
        if not nearest or len(found) > len(columns.locate(nearest)):
            nearest = row
    missing = [name for name in columns.required if name not in columns.locate(nearest)]
    seen = ", ".join(cell[:40] for cell in nearest[:80] if cell) or "nothing"
    raise MedkitError(
        f"{path}: the header lacks {', '.join(missing)}.\n"
        f"  Wanted: {', '.join(columns.required)}\n  Found: {seen}\n"
        "Add or rename those columns, and save text files as UTF-8."
    )


def _pick(table: pl.LazyFrame, header: Sequence[str | None], columns: Columns) -> pl.DataFrame:
    """Keep the wanted columns of the rows that are not blank."""
    filled = pl.any_horizontal(pl.all().str.contains(r"\S"))
    wanted = [pl.nth(position).alias(name) for name, position in columns.locate(header).items()]
    return table.filter(filled).select(wanted).collect()


def _read_parquet(path: Path, columns: Columns) -> pl.DataFrame:
    table = pl.scan_parquet(path, glob=False)
    header = table.collect_schema().names()
    _find_header(path, [header], columns)
    return _pick(table.cast(pl.String), header, columns)


def _read_excel(path: Path, columns: Columns) -> pl.DataFrame:
    import fastexcel

    try:
        workbook = fastexcel.read_excel(path)
        sheets = [
            workbook.load_sheet(name, header_row=None, dtypes="string").to_polars()
            for name in workbook.sheet_names
        ]
    except fastexcel.FastExcelError as error:
        raise _unreadable(path, error) from error
    tops = [
        (sheet, index, row)
        for sheet in sheets
        for index, row in enumerate(sheet.head(MAX_TITLE_LINES).rows())
    ]
    sheet, index, header = tops[_find_header(path, (row for *_, row in tops), columns)]
    return _pick(sheet.slice(index + 1).lazy().cast(pl.String), header, columns)


def _open_text(path: Path) -> io.TextIOWrapper:
    return path.open(encoding="utf-8-sig", errors="replace")


def _dialect(line: str) -> type[csv.Dialect]:
    try:
        return csv.Sniffer().sniff(line, SEPARATORS)
    except csv.Error:  # a title, or an empty line
        return csv.excel


def _records(lines: Iterable[str], dialect: type[csv.Dialect]) -> Iterator[list[str]]:
    # A header cannot show how the records quote, so only its separator is trusted.
    return csv.reader(lines, delimiter=dialect.delimiter, skipinitialspace=True)


def _read_csv(path: Path, columns: Columns) -> pl.DataFrame:
    with _open_text(path) as file:
        lines = [file.readline(MAX_HEADER_CHARACTERS) for _ in range(MAX_TITLE_LINES)]
        bare_carriage_returns = "\r" in tuple(file.newlines or ()) and file.newlines != "\r\n"
    rows = (next(_records([line], _dialect(line))) for line in lines)
    start = _find_header(path, rows, columns)
    dialect = _dialect(lines[start])
    header = next(_records([lines[start]], dialect))

    def parse(source: Path | bytes, separator: str, skip: int) -> pl.DataFrame:
        table = pl.scan_csv(
            source,
            separator=separator,
            skip_lines=skip,
            infer_schema=False,
            encoding="utf8-lossy",
            glob=False,
        )
        return _pick(table, header, columns)

    if not (dialect.skipinitialspace or bare_carriage_returns):
        try:
            return parse(path, dialect.delimiter, start)
        except pl.exceptions.PolarsError:
            pass  # The slower reader forgives more, and can name the line.
    return parse(_as_plain_csv(path, dialect, start, len(header)), ",", 0)


def _as_plain_csv(path: Path, dialect: type[csv.Dialect], start: int, width: int) -> bytes:
    csv.field_size_limit(2**31 - 1)
    plain = io.StringIO()
    writer = csv.writer(plain, lineterminator="\n")
    with _open_text(path) as file:
        for _ in range(start):
            file.readline(MAX_HEADER_CHARACTERS)
        records = csv.reader(file, delimiter=dialect.delimiter, skipinitialspace=True, strict=True)
        try:
            for record in records:
                if any(cell.strip() for cell in record[width:]):
                    raise csv.Error(f"{len(record)} fields under a header of {width}")
                writer.writerow(record[:width])
        except csv.Error as error:
            raise MedkitError(
                f"{path}, line {start + records.line_num}: {error}. "
                "Check the quotes there, and that the file is not cut off."
            ) from error
    return plain.getvalue().encode()


def _tidy(path: Path, table: pl.DataFrame) -> pl.DataFrame:
    """Make empty cells null and undo Windows line ends, copying only columns that have them."""
    odd = table.select(pl.all().str.contains("[\r\ufffd]").any()).row(0, named=True)
    for name in (name for name, found in odd.items() if found):
        table = table.with_columns(pl.col(name).str.replace_all("\r\n", "\n", literal=True))
        damaged = table[name].str.contains("\ufffd", literal=True).arg_true()
        if len(damaged):
            log.warning(
                "%s, record %d: %s has bytes that are not UTF-8 (%d such cells), now shown as "
                "U+FFFD. Save the file as UTF-8 to keep its letters.",
                path,
                damaged[0] + 1,
                name,
                len(damaged),
            )
    return table.with_columns(pl.when(pl.all() != "").then(pl.all()))
