"""The one reader of tables: delimited text, Excel, Parquet or JSON lines in, text columns out."""

import gzip
import zlib
from pathlib import Path

import polars as pl
import polars.selectors as cs

from .delimited import MARK_BAD_BYTES, read_delimited
from .errors import MedkitError
from .header import MAX_TITLE_LINES, Columns
from .progress import log

MAX_TABLE_BYTES = 2 * 2**30
RECORD = "source_row"
_DAMAGE = (pl.exceptions.PolarsError, pl.exceptions.PanicException)
_BAD_PACKING = (gzip.BadGzipFile, EOFError, zlib.error)


def read_table(path: Path, columns: Columns) -> pl.DataFrame:
    """Read the wanted columns that the file has, with `source_row` counting records from 1."""
    if not path.is_file():
        raise MedkitError(f"{path} does not exist, or is not a file. Check the path.")
    readers = {".parquet": _read_parquet, ".jsonl": _read_json_lines, ".xlsx": _read_workbook}
    reader = readers.get(Path(path.name.lower().removesuffix(".gz")).suffix, _read_text)
    try:
        if _size(path) > MAX_TABLE_BYTES:
            raise MedkitError(
                f"{path} is larger than the limit of {MAX_TABLE_BYTES >> 30} GiB for one table. "
                "Check that it is the right file."
            )
        table = reader(path, columns)
    except _DAMAGE + _BAD_PACKING as error:
        raise _unreadable(path, error) from error
    table = table.with_columns(pl.when(pl.all() != "").then(pl.all()))
    return table.with_row_index(RECORD, 1).cast({RECORD: pl.Int64})


def _is_packed(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def _size(path: Path) -> int:
    if not _is_packed(path):
        return path.stat().st_size
    with gzip.open(path) as file:
        return file.seek(MAX_TABLE_BYTES + 1)  # It stops at the end of the unpacked text.


def _unreadable(path: Path, error: BaseException) -> MedkitError:
    cause = str(error).partition("\n")[0]
    return MedkitError(f"{path} cannot be read as a table: {cause}. Export or download it again.")


def _read_text(path: Path, columns: Columns) -> pl.DataFrame:
    opener = gzip.open if _is_packed(path) else open
    with opener(path, "rt", encoding="utf-8-sig", errors=MARK_BAD_BYTES) as file:
        return read_delimited(path, file, columns)


def _read_parquet(path: Path, columns: Columns) -> pl.DataFrame:
    table = pl.read_parquet(path, glob=False)
    return _pick(table, columns.locate(path, [table.columns])[1])


def _read_json_lines(path: Path, columns: Columns) -> pl.DataFrame:
    with path.open("rb") as file:
        table = pl.read_ndjson(file, infer_schema_length=None)
    return _pick(table, columns.locate(path, [table.columns])[1])


def _read_workbook(path: Path, columns: Columns) -> pl.DataFrame:
    import fastexcel

    try:
        workbook = fastexcel.read_excel(path)
        sheets = {
            name: workbook.load_sheet(name, header_row=None, dtypes="string").to_polars()
            for name in workbook.sheet_names
        }
    except fastexcel.FastExcelError as error:
        raise _unreadable(path, error) from error
    tops = {name: sheet.head(MAX_TITLE_LINES).rows() for name, sheet in sheets.items()}
    fitting = [name for name, rows in tops.items() if not all(map(columns.absent_from, rows))]
    chosen = max(fitting or sheets, key=lambda name: (sheets[name].height, name))
    if len(fitting) > 1:
        log.warning(
            "%s has the table's columns in several sheets (%s). Reading the longest, %s.",
            path,
            ", ".join(fitting),
            chosen,
        )
    header, positions = columns.locate(path, tops[chosen])
    return _pick(sheets[chosen].slice(header + 1), positions)


def _pick(table: pl.DataFrame, positions: dict[str, int]) -> pl.DataFrame:
    """The wanted columns of the rows that are not blank, as text with the line ends of a text file."""
    filled = pl.any_horizontal(cs.string().str.contains(r"\S"), (~cs.string()).is_not_null())
    wanted = (pl.nth(position).cast(pl.String).alias(name) for name, position in positions.items())
    table = table.filter(filled).select(wanted).rechunk()
    # Replacing copies a column, so it sees only those that need it.
    returns = [column.name for column in table if column.str.contains("\r", literal=True).any()]
    return table.with_columns(pl.col(returns).str.replace_all("\r\n?", "\n"))
