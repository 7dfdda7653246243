"""Which updates take part: a window of dates, a condition, what is new, and conflicts."""

import datetime
import re
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import polars as pl

from ...base.choices import require_choice
from ...base.errors import MedkitError
from ...base.files import sha256
from ...base.progress import log
from ...facts import PMID_LIST, QUESTION
from ...probes import PROBE
from ...release.read import PUBLISHED, Release, read_release, release_files
from ...review.diff import diff
from . import CONFLICT_CHOICES, DATE_COLUMNS

# So many new updates from old trials would swamp the rest.
MANY_REVISED, SHARE_OF_NEW = 10, 0.25
# HemOnc revises few of its old rows between releases, so a larger share points to other rules.
SHARE_OF_OLD = 0.05
_PARTNER_COLUMNS = pl.selectors.by_name(
    "locality_id",
    *{name for p in PROBE.values() if p.about_partner for name in (p.question, p.target)},
    require_all=False,
)


@dataclass(frozen=True, kw_only=True)
class Selection:
    """`since` and `until` are both included, and `where` is a condition in SQL.

    `dates` says on which day an update counts: that of its "first" paper (the default), of the
    paper that reports its "result", or of its "latest" one. `strict_dates` means "latest".
    `new_since` is an earlier release, whose updates are left out unless their answer has changed.
    """

    since: str | datetime.date | None = None
    until: str | datetime.date | None = None
    strict_dates: bool = False
    conflicts: str = "all"
    dates: str | None = None
    where: str | None = None
    new_since: str | Path | None = None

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


def as_recorded(selection: Selection) -> dict[str, Any]:
    """The selection as a run stores it, with the earlier release's hash in place of its path."""
    files = release_files(selection.new_since, offline=False) if selection.new_since else []
    return asdict(selection) | {
        "since": _day("--since", selection.since),
        "until": _day("--until", selection.until),
        "new_since": " ".join(f"sha256:{sha256(path)}" for path in files) or None,
    }


def effective_date(selection: Selection) -> pl.Expr:
    """The day on which an update counts, for the window, the batches and retrieval alike."""
    return pl.coalesce(DATE_COLUMNS[selection.dated_by], "date")


def known_by_then(updates: pl.DataFrame, selection: Selection) -> pl.DataFrame:
    """The release as far as it was published by the day of `until`.

    An update with a later paper goes whole, since its label may rest on that paper.
    """
    if (until := _day("--until", selection.until)) is None:
        return updates
    begun = updates.filter(pl.col("effective_date") <= pl.lit(until))
    latest = pl.coalesce("latest_paper_date", "latest_evidence_date")  # An older build has one.
    known = begun.remove(latest > pl.lit(until))
    if later := begun.height - known.height:
        log.info("--until leaves out %d earlier updates that also cite a later paper.", later)
    if known["latest_evidence_date"].has_nulls():
        log.warning(
            "A bare file dates only an update's first paper, so --until cannot keep out later "
            "ones. %d of the updates up to that day cite several. For a build folder, which can, "
            "build with --match FILE.",
            known["pmids"].str.contains(";").sum(),
        )
    partner_known = pl.col("locality_id").is_in(known["id"].implode())
    cut = known.with_columns(pl.when(partner_known).then(_PARTNER_COLUMNS))
    if lost := cut["locality_question"].null_count() - known["locality_question"].null_count():
        log.info("--until leaves out %d locality probes, whose partners it leaves out.", lost)
    return cut


def select(
    known: pl.DataFrame, release: Release, selection: Selection
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The updates that meet the selection, in time order: before its window, and within it."""
    require_choice("--conflicts", selection.conflicts, CONFLICT_CHOICES)
    within = pl.col("effective_date") >= pl.lit(_day("--since", selection.since) or "")
    rows = known.sort(pl.col("effective_date"), "id")
    if selection.where is not None:
        from .where import ids_where

        rows = rows.filter(pl.col("id").is_in(ids_where(release, selection.where)))
    if selection.new_since is not None:
        rows = rows.filter(pl.col("id").is_in(_new_ids(selection.new_since, release)))
    if selection.conflicts == "none":
        rows = rows.remove("conflicting_edit")
    if selection.conflicts == "latest":
        latest = pl.struct(*QUESTION, within).is_last_distinct()
        rows = rows.filter(~pl.col("conflicting_edit") | latest)
    if (selected := rows.filter(within)).is_empty():
        day = effective_date(selection)
        first, last = release.updates.select(first=day.min(), last=day.max()).row(0)
        raise MedkitError(
            f"No update is selected. The release runs from {first} to {last}; widen --since, "
            "--until, --where, --new-since or --conflicts."
        )
    return rows.remove(within), selected


def _new_ids(earlier: str | Path, release: Release) -> list[str]:
    """Of the updates that an earlier release lacks or answers otherwise."""
    old = read_release(earlier)
    changes = diff(old, release)
    split = {update["id"] for update in changes["split"]}
    changed = (update["id"] for update in changes["added"] + changes["labels_changed"])
    ids = [update_id for update_id in changed if update_id not in split]
    if not ids:
        raise MedkitError(f"No update is selected: none is new since {earlier}.")
    theirs, ours = changes["rules"]
    theirs = "paper" if earlier == PUBLISHED else theirs
    if theirs and theirs == ours:
        return ids
    cited = old.updates.select(PMID_LIST.explode()).to_series().implode()
    shared = release.updates.filter(PMID_LIST.list.min().is_in(cited))
    revised = shared.filter(pl.col("id").is_in(ids)).height
    doubt = (
        f"The rules are {ours or 'unknown'} in this release, and {theirs or 'unknown'} in "
        f"{earlier}. Trials that both have give {revised:,} of the {len(ids):,} new updates, which "
        "may differ by the rules alone."
    )
    rules_differ = bool(theirs and ours) or revised >= shared.height * SHARE_OF_OLD
    if rules_differ and revised >= max(MANY_REVISED, len(ids) * SHARE_OF_NEW):
        raise MedkitError(
            f"{doubt} Build both snapshots with the same --rules, and give the two folders."
        )
    if rules_differ or revised:
        log.warning("%s", doubt)
    return ids


def _day(option: str, value: str | datetime.date | None) -> str | None:
    if value is None:
        return None
    padded = re.sub(r"-(\d)\b", r"-0\1", str(value).strip())
    try:
        return datetime.datetime.fromisoformat(padded).date().isoformat()
    except ValueError:
        raise MedkitError(f"{option} takes a day as YYYY-MM-DD, and not {value!r}.") from None
