"""The one reader of tables: delimited text, Excel, Parquet or JSON lines in, text columns out."""

import gzip
import zlib
from collections.abc import Mapping
from pathlib import Path

import polars as pl

from .errors import MedkitError
from .header import MAX_TITLE_LINES, Columns, Header, NoHeader

MAX_TABLE_BYTES = 2 * 2**30
RECORD = "source_row"
_DAMAGE = (pl.exceptions.PolarsError, pl.exceptions.PanicException)
_BAD_PACKING = (gzip.BadGzipFile, EOFError, zlib.error)


def read_table(path: Path, columns: Columns) -> pl.DataFrame:
    """Read the wanted columns that the file has, with `source_row` counting records from 1."""
    if not path.is_file():
        raise MedkitError(f"{path} does not exist, or is not a file. Check the path.")
    require_size(path)
    try:
        return _read(path, columns).with_row_index(RECORD, 1).cast({RECORD: pl.Int64})
    except _DAMAGE + _BAD_PACKING as error:
        cause = str(error).partition("\n")[0]
        raise MedkitError(
            f"{path} cannot be read as a table: {cause}. Export or download it again."
        ) from error


def require_size(path: Path, size: int | None = None) -> None:
    if (size or path.stat().st_size) > MAX_TABLE_BYTES:
        raise MedkitError(
            f"{path} is larger than the limit of {MAX_TABLE_BYTES >> 30} GiB for one table. "
            "Check that it is the right file."
        )


def the_same(what: str, readings: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    """What all of several sources hold. Where they differ, none is guessed."""
    first, *others = readings.values()
    if not all(map(first.equals, others)):
        raise MedkitError(f"{what} differ: {', '.join(readings)}. Keep only the right one.")
    return first


def _read(path: Path, columns: Columns) -> pl.DataFrame:
    packed = path.suffix.lower() == ".gz"
    if packed:
        with gzip.open(path) as file:
            require_size(path, file.seek(MAX_TABLE_BYTES + 1))  # It stops at the text's end.
    match Path(path.stem if packed else path).suffix.lower():
        case ".xlsx":
            return _read_workbook(path, columns)
        case ".parquet":
            with path.open("rb") as content:  # Polars would take a path for a pattern.
                table = pl.read_parquet(content)
        case ".jsonl":
            with path.open("rb") as content:
                table = pl.read_ndjson(content, infer_schema_length=None)
        case _:
            from .delimited import read_delimited  # It imports DuckDB, which scoring never needs.

            return _named(path, *read_delimited(path, gzip.open if packed else open, columns))
    header = columns.locate(path, [table.columns])
    return _named(path, header, _as_in_text(table.select(pl.nth(*header.wanted))))


def _read_workbook(path: Path, columns: Columns) -> pl.DataFrame:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as workbook:
            sheets = [
                workbook.get_sheet_by_name(name, load_merged_cells=True)
                for name in workbook.sheet_names
            ]
    except CalamineError as error:
        raise MedkitError(f"{path} cannot be read as a table: {error}. Save it again.") from error
    fitting, misses = {}, []
    for sheet in sheets:
        rows = [
            [f"{cell:.15g}" if isinstance(cell, float) else str(cell) for cell in row]
            for row in sheet.to_python()
        ]
        try:
            header = columns.locate(path, rows[:MAX_TITLE_LINES])
        except NoHeader as miss:
            misses.append(str(miss))
            continue
        # A cell that is merged over several records is stored only in the first.
        first_row, first_column = sheet.start or (0, 0)
        for (top, left), (bottom, _) in sheet.merged_cell_ranges or []:
            if top - first_row > header.row and (place := left - first_column) in header.wanted:
                merged = rows[top - first_row : bottom - first_row + 1]
                for row in merged:
                    row[place] = merged[0][place]
        records = rows[header.row + 1 :]
        table = pl.DataFrame(
            {str(place): [row[place] for row in records] for place in header.wanted}
        )
        fitting[sheet.name] = _named(path, header, _as_in_text(table))
    if not fitting:
        raise NoHeader("\n".join(misses))
    return the_same(f"{path}: the sheets with the table's columns", fitting)


def _as_in_text(table: pl.DataFrame) -> pl.DataFrame:
    """The cells as a text file gives them: with line feeds, and missing where empty."""
    table = table.cast(pl.String)
    # Replacing copies a column, so it sees only those that need it.
    returns = [column.name for column in table if column.str.contains("\r", literal=True).any()]
    table = table.with_columns(pl.col(returns).str.replace_all("\r\n?", "\n"))
    return table.select(pl.when(pl.all() != "").then(pl.all()))


def _named(path: Path, header: Header, table: pl.DataFrame) -> pl.DataFrame:
    """The records that are not blank, under the wanted names."""
    table = table.filter(pl.any_horizontal(pl.all().str.contains(r"\S"))).rechunk()
    readings: dict[str, dict[str, pl.DataFrame]] = {name: {} for name in header.wanted.values()}
    for (position, name), column in zip(header.wanted.items(), table, strict=True):
        readings[name][f"{header.cells[position]} (column {position + 1})"] = column.to_frame(name)
    agreed = (the_same(f"{path}: the columns for {name}", readings[name]) for name in readings)
    return pl.DataFrame(column.to_series() for column in agreed)
