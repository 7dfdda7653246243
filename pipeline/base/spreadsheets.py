"""Tables that people will open in a spreadsheet."""

import polars as pl


def as_text(table: pl.DataFrame) -> pl.DataFrame:
    """A spreadsheet would run a cell that starts like a formula. An apostrophe keeps it text."""
    return table.with_columns(pl.col(pl.String).str.replace(r"^\s*[=+@-]", "'$0"))
