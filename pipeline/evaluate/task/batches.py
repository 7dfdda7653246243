"""Updates in time order, in batches."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from ...base.choices import require_choice
from ...base.progress import log
from ...release.read import Release, read_release
from . import BATCHINGS, CALENDARS
from .selection import Selection, select


def all_rows(release: Release, by: str) -> pl.DataFrame:
    """Every update with its id, batch, 25 columns and detail."""
    require_choice("--by", by, BATCHINGS)
    rows = release.table.hstack(release.updates.drop(release.table.columns, strict=False))
    # Labels come before any selection, so that a publication has one label in every window.
    if by in CALENDARS:
        rows = rows.with_columns(batch=pl.col("date").str.to_date().dt.strftime(CALENDARS[by]))
    else:
        rows = _by_publication(rows)
    return rows.select("id", "batch", pl.exclude("id", "batch"))


def selected_rows(rows: pl.DataFrame, selection: Selection | None) -> pl.DataFrame:
    selection = selection or Selection()
    if selection.strict_dates and rows["latest_evidence_date"].has_nulls():
        log.warning("A bare file does not date its latest evidence, so --strict-dates uses `date`.")
    return select(rows, selection).sort("batch", "date", "id")


def iter_batches(
    release: str | Path, by: str = "weekly", *, selection: Selection | None = None
) -> Iterator[tuple[str, pl.DataFrame]]:
    """Each batch's label and its updates, in time order."""
    rows = selected_rows(all_rows(read_release(release), by), selection)
    return ((label, batch) for (label,), batch in rows.group_by("batch", maintain_order=True))


def _by_publication(rows: pl.DataFrame) -> pl.DataFrame:
    number = pl.int_range(pl.len()).over("date").cast(pl.String).str.zfill(4)
    publications = (
        rows.group_by("evidence")
        .agg(pl.col("date", "pmids", "id").min())
        .sort("date", "pmids", "id")
        .select("evidence", batch=pl.format("pub_{}_{}", "date", number))
    )
    return rows.join(publications, "evidence", "left", maintain_order="left")
