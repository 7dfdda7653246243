"""The batch of each update."""

import polars as pl

from ...base.choices import require_choice
from ...base.progress import log
from ...release.read import Release
from . import BATCHINGS, CALENDARS, DATE_COLUMNS
from .selection import Selection, effective_date


def with_batches(release: Release, selection: Selection, by: str) -> pl.DataFrame:
    """All updates, with `id`, `batch`, the 25 columns, the detail and `effective_date`."""
    require_choice("--by", by, BATCHINGS)
    if release.updates[wanted := DATE_COLUMNS[selection.dated_by]].is_null().all():
        log.warning("This release has no %s, so each update counts on its `date`.", wanted)
    rows = release.table.hstack(release.updates.drop(release.table.columns, strict=False))
    # Labels come before any selection, so that a publication has one label in every window.
    rows = _labelled(rows.with_columns(effective_date=effective_date(selection)), by)
    return rows.select("id", "batch", pl.exclude("id", "batch"))


def _labelled(rows: pl.DataFrame, by: str) -> pl.DataFrame:
    day = pl.col("effective_date")
    if by in CALENDARS:
        return rows.with_columns(batch=day.str.to_date().dt.strftime(CALENDARS[by]))
    # Results that share their evidence but came out on different days are not taught together.
    publication = ["evidence", "moved_to"]
    rows = rows.with_columns(moved_to=pl.when(day != pl.col("date")).then(day))
    number = pl.int_range(pl.len()).over(day).cast(pl.String).str.zfill(4)
    labels = (
        rows.group_by(publication)
        .agg(pl.col("effective_date", "pmids", "id").min())
        .sort(day, "pmids", "id")
        .select(*publication, batch=pl.format("pub_{}_{}", day, number))
    )
    rows = rows.join(labels, publication, "left", nulls_equal=True, maintain_order="left")
    return rows.drop("moved_to")
