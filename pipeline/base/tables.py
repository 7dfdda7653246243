"""The one reader of tables: delimited text, Excel, Parquet or JSON lines in, text columns out."""

import gzip
import zlib
from collections.abc import Mapping
from pathlib import Path

import polars as pl

from .errors import MedkitError
from .header import Columns, Header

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
    """The table that all of several sources hold. Where they differ, none is guessed."""
    first, *others = readings.values()
    if not all(first.equals(other) for other in others):
        raise MedkitError(f"{what} differ: {', '.join(readings)}. Keep only the right one.")
    return first


def _read(path: Path, columns: Columns) -> pl.DataFrame:
    packed = path.suffix.lower() == ".gz"
    if packed:
        with gzip.open(path) as file:
            require_size(path, file.seek(MAX_TABLE_BYTES + 1))  # It stops at the text's end.
    kind = Path(path.stem if packed else path).suffix.lower()
    if kind == ".xlsx":
        from .workbook import read_sheets

        sheets = {name: _named(path, *sheet) for name, sheet in read_sheets(path, columns).items()}
        return the_same(f"{path}: the sheets with the table's columns", sheets)
    if kind in (".parquet", ".jsonl"):
        with path.open("rb") as content:
            is_json = kind == ".jsonl"
            table = (
                pl.read_ndjson(content, infer_schema_length=None)
                if is_json
                else pl.read_parquet(content)
            )
        header = columns.locate(path, [table.columns])
        return _named(path, header, table.select(pl.nth(*header.wanted).cast(pl.String)))

    from .delimited import read_delimited  # It imports DuckDB, which scoring never needs.

    return _named(path, *read_delimited(path, gzip.open if packed else open, columns))


def _named(path: Path, header: Header, table: pl.DataFrame) -> pl.DataFrame:
    """The records that are not blank, under the wanted names and with the line ends of a text file."""
    # Replacing copies a column, so it sees only those that need it.
    returns = [column.name for column in table if column.str.contains("\r", literal=True).any()]
    table = (
        table.filter(pl.any_horizontal(pl.all().str.contains(r"\S")))
        .with_columns(pl.col(returns).str.replace_all("\r\n?", "\n"))
        .with_columns(pl.when(pl.all() != "").then(pl.all()))
    )
    readings: dict[str, dict[str, pl.DataFrame]] = {}
    for (position, name), column in zip(header.wanted.items(), table.rechunk(), strict=True):
        place = f"{header.cells[position]} (column {position + 1})"
        readings.setdefault(name, {})[place] = column.to_frame(name)
    return pl.DataFrame(
        the_same(f"{path}: the columns for {name}", columns).to_series()
        for name, columns in readings.items()
    )
