"""Which updates take part: a window of dates, and what to do about conflicts."""

import datetime
from dataclasses import dataclass

import polars as pl

from ...base.choices import require_choice
from ...base.errors import MedkitError
from ...facts import QUESTION
from . import CONFLICT_CHOICES


@dataclass(frozen=True, kw_only=True)
class Selection:
    """Both dates are included. With `strict_dates`, an update counts at its latest evidence."""

    since: str | datetime.date | None = None
    until: str | datetime.date | None = None
    strict_dates: bool = False
    conflicts: str = "all"


def effective_date(selection: Selection) -> pl.Expr:
    return pl.coalesce("latest_evidence_date", "date") if selection.strict_dates else pl.col("date")


def select(updates: pl.DataFrame, selection: Selection) -> pl.DataFrame:
    """The selected rows in time order."""
    require_choice("--conflicts", selection.conflicts, CONFLICT_CHOICES)
    since = _day("--since", selection.since or datetime.date.min)
    until = _day("--until", selection.until or datetime.date.max)
    rows = updates.filter(effective_date(selection).is_between(pl.lit(since), pl.lit(until)))
    rows = rows.sort("date", "id")
    if selection.conflicts == "none":
        rows = rows.remove("conflicting_edit")
    if selection.conflicts == "latest":
        rows = rows.filter(~pl.col("conflicting_edit") | pl.struct(QUESTION).is_last_distinct())
    if rows.is_empty():
        raise MedkitError(
            f"No update is selected. The release runs from {updates['date'].min()!s} to "
            f"{updates['date'].max()!s}; widen --since, --until or --conflicts."
        )
    return rows


def _day(option: str, value: str | datetime.date) -> str:
    try:
        return datetime.datetime.fromisoformat(str(value).strip()).date().isoformat()
    except ValueError:
        raise MedkitError(f"{option} takes a day as YYYY-MM-DD, and not {value!r}.") from None
