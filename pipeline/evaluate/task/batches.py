"""Updates in time order, in batches."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from ...base.choices import require_choice
from ...base.progress import log
from ...release.read import Release, read_release
from . import BATCHINGS, CALENDARS, DATE_COLUMNS
from .selection import Selection, effective_date, select


def read_rows(
    release: str | Path, selection: Selection | None, by: str
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """All updates, and the selected ones in time order.

    Both have `id`, `batch`, the 25 columns, the detail and `effective_date`.
    """
    require_choice("--by", by, BATCHINGS)
    selection = selection or Selection()
    opened = read_release(release)
    columns = _own_columns(opened)
    if (wanted := DATE_COLUMNS[selection.dated_by]) not in columns:
        log.warning(
            "A bare file or an older build has no %s, so each update counts on its `date`.", wanted
        )
    rows = opened.table.hstack(opened.updates.drop(opened.table.columns, strict=False))
    # Labels come before any selection, so that a publication has one label in every window.
    rows = _with_batch(rows.with_columns(effective_date=effective_date(selection)), by)
    rows = rows.select("id", "batch", pl.exclude("id", "batch"))
    return rows, select(rows, selection, columns).sort("batch", "effective_date", "id")


def iter_batches(
    release: str | Path, by: str = "weekly", *, selection: Selection | None = None
) -> Iterator[tuple[str, pl.DataFrame]]:
    """Each batch's label and its updates, in time order."""
    _, rows = read_rows(release, selection, by)
    return ((label, batch) for (label,), batch in rows.group_by("batch", maintain_order=True))


def _own_columns(release: Release) -> list[str]:
    """The columns that the release holds, without those that reading adds as empty ones."""
    if release.folder:
        stored = pl.scan_parquet(release.folder / "updates.parquet", glob=False).collect_schema()
        detail = [name for name in release.updates.columns if name in stored]
    else:
        detail = [column.name for column in release.updates if column.is_not_null().any()]
    return list(dict.fromkeys([*detail, *release.table.columns]))


def _with_batch(rows: pl.DataFrame, by: str) -> pl.DataFrame:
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
