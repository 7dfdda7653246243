"""The sheets of a workbook, as text."""

from pathlib import Path

import polars as pl
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from .errors import MedkitError
from .header import MAX_TITLE_LINES, Columns, Header, NoHeader


def read_sheets(path: Path, columns: Columns) -> dict[str, tuple[Header, pl.DataFrame]]:
    """The header and the wanted columns of each sheet that has them."""
    fitting, misses = {}, []
    try:
        with CalamineWorkbook.from_path(path) as workbook:
            for name in workbook.sheet_names:
                try:
                    fitting[name] = _read_sheet(path, workbook.get_sheet_by_name(name), columns)
                except NoHeader as miss:
                    misses.append(str(miss))
    except CalamineError as error:
        raise MedkitError(f"{path} cannot be read as a table: {error}. Save it again.") from error
    if not fitting:
        raise NoHeader("\n".join(misses))
    return fitting


def _read_sheet(path: Path, sheet: CalamineSheet, columns: Columns) -> tuple[Header, pl.DataFrame]:
    rows = [
        [f"{cell:.15g}" if isinstance(cell, float) else str(cell) for cell in row]
        for row in sheet.to_python()
    ]
    header = columns.locate(path, rows[:MAX_TITLE_LINES])
    # A cell that is merged over several records is stored only in the first.
    first_row, first_column = sheet.start or (0, 0)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or []:
        if top - first_row > header.row and (position := left - first_column) in header.wanted:
            merged = rows[top - first_row : bottom - first_row + 1]
            for row in merged:
                row[position] = merged[0][position]
    records = rows[header.row + 1 :]
    cells = {str(position): [row[position] for row in records] for position in header.wanted}
    return header, pl.DataFrame(cells, dict.fromkeys(cells, pl.String))
