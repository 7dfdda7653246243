"""Which updates take part: a window of dates, a condition, and what to do about conflicts."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from ...base.choices import require_choice
from ...base.errors import MedkitError
from ...facts import QUESTION
from . import CONFLICT_CHOICES, DATE_COLUMNS


@dataclass(frozen=True, kw_only=True)
class Selection:
    """`since` and `until` are both included, and `where` is a condition in SQL.

    `dates` says on which day an update counts: that of its "first" paper (the default), of the
    paper that reports its "result", or of its "latest" one. `strict_dates` means "latest".
    """

    since: str | datetime.date | None = None
    until: str | datetime.date | None = None
    strict_dates: bool = False
    conflicts: str = "all"
    dates: str | None = None
    where: str | None = None

    @property
    def dated_by(self) -> str:
        """What `dates` and `strict_dates` say together."""
        if self.dates is None:
            return "latest" if self.strict_dates else "first"
        require_choice("--dates", self.dates, DATE_COLUMNS)
        if self.strict_dates and self.dates != "latest":
            raise MedkitError(
                f"--strict-dates means --dates latest, and not --dates {self.dates}. Give only one."
            )
        return self.dates


def effective_date(selection: Selection) -> pl.Expr:
    """The day on which an update counts, for the window, the batches and retrieval alike."""
    return pl.coalesce(DATE_COLUMNS[selection.dated_by], "date")


def first_day(selection: Selection) -> str | None:
    return _day("--since", selection.since) if selection.since else None


def select(updates: pl.DataFrame, selection: Selection, columns: Sequence[str]) -> pl.DataFrame:
    """The selected rows in time order. The condition may name `columns`."""
    require_choice("--conflicts", selection.conflicts, CONFLICT_CHOICES)
    since = first_day(selection) or datetime.date.min.isoformat()
    until = _day("--until", selection.until or datetime.date.max)
    day = effective_date(selection)
    rows = updates.filter(day.is_between(pl.lit(since), pl.lit(until))).sort(day, "id")
    if selection.where is not None:
        from .where import ids_where

        meeting = ids_where(updates.select(columns), selection.where)
        if not meeting:
            raise MedkitError(
                f"No update is selected: none meets --where `{selection.where}`. Text must match "
                "in spelling and in letter case."
            )
        rows = rows.filter(pl.col("id").is_in(meeting))
    if selection.conflicts == "none":
        rows = rows.remove("conflicting_edit")
    if selection.conflicts == "latest":
        rows = rows.filter(~pl.col("conflicting_edit") | pl.struct(QUESTION).is_last_distinct())
    if rows.is_empty():
        first, last = updates.select(first=day.min(), last=day.max()).row(0)
        raise MedkitError(
            f"No update is selected. The release runs from {first} to {last}; widen --since, "
            "--until, --where or --conflicts."
        )
    return rows


def _day(option: str, value: str | datetime.date) -> str:
    try:
        return datetime.datetime.fromisoformat(str(value).strip()).date().isoformat()
    except ValueError:
        raise MedkitError(f"{option} takes a day as YYYY-MM-DD, and not {value!r}.") from None
