"""One update's way from the source rows to the release, as text."""

import difflib
import re
import textwrap
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from ..base.errors import MedkitError
from ..facts import GROUND_TRUTH, NO_MODIFIER, PAIR, with_pair
from ..release.read import build_folder, read_part, read_release
from ..stages.partners import MIN_AGE, MIN_CANDIDATES, PREFERENCES

Row = Mapping[str, Any]
_STAGED = ("results", "extract", "dropped", "documents", "locality")


def _text(*lines: str | pl.Expr) -> pl.Expr:
    """The lines with an update's values filled in. One that names an empty value is left out."""
    filled = (pl.format(line) if isinstance(line, str) else line for line in lines)
    return pl.concat_str(filled, separator="\n", ignore_nulls=True)


_OPENING = _text(
    "Update {id} ({study}, {date}, {group})",
    "  {fact}",
    "  A trend that missed significance favours {favoured_arm}.",
    "  An earlier report gave the answer {earlier_answer}.",
    "  Its erratum rests on: {erratum_basis}.",
    "  The regimen is a pooled arm of: {regimen_members}.",
    "  The comparator is a pooled arm of: {comparator_members}.",
    pl.format("Verdict: {verdict}") + pl.format(" ({verdict_reason})").fill_null(""),
    "  Under the corrected rules it is update {corrected_id}, where the answer for {regimen} is "
    "{corrected_answer}.",
)
_SUPPORT = _text(
    pl.format("Support: {support}") + pl.format(", in PMID {support_pmid}").fill_null(""),
    "  {support_quote}",
    "  This answer was first reported on {result_date}.",
)


def explain(release: str | Path, query: str) -> str:
    """Explain one update by its id, or every update and rejected row of a study."""
    return "\n".join(_Build(build_folder(release)).explain(query.strip()))


class _Build:
    def __init__(self, folder: Path) -> None:
        release = read_release(folder)
        self.updates = with_pair(release.updates).with_columns(
            pl.col("regimen_members", "comparator_members").list.join("; "),
            release.table["evidence"],
            fact=GROUND_TRUTH,
        )
        self.rejects = read_part(folder, "rejects")
        self.staged = {name: read_part(folder / "staging", name) for name in _STAGED}

    def explain(self, query: str) -> Iterator[str]:
        chosen = self.updates.filter(pl.col("id") == query.lower())
        records = self.staged["results"].filter(pl.col("study").str.to_lowercase() == query.lower())
        if chosen.is_empty():
            if records.is_empty():
                raise MedkitError(self._not_found(query))
            own = pl.element().is_in(records["source_row"].implode())
            chosen = self.updates.filter(pl.col("source_rows").list.eval(own).list.any())
            yield f"{records['study'][0]}: source rows {records.height}, updates {chosen.height}\n"
        for update in chosen.with_columns(opening=_OPENING, quoted=_SUPPORT).iter_rows(named=True):
            yield from self._update(update)
        rejected = records.join(self.rejects, "source_row").sort("source_row")
        if rejected.height:
            yield "Rows that support no update"
        for row in rejected.iter_rows(named=True):
            yield _source_line(row)
            yield f"    rejected at {row['stage']}: {row['reason']}"

    def _not_found(self, query: str) -> str:
        studies = self.staged["results"]["study"].drop_nulls().unique().sort()
        names = {name.lower(): name for name in (*studies, *self.updates["id"])}
        containing = [name for name in names if query and query.lower() in name][:5]
        near = dict.fromkeys([*difflib.get_close_matches(query.lower(), names, 5), *containing])
        hint = f"Did you mean: {'; '.join(names[name] for name in near)}?"
        listing = 'List them with: medkit-build sql RELEASE "select id, study from updates"'
        return f"No update or study is called {query!r}. {hint if near else listing}"

    def _update(self, update: Row) -> Iterator[str]:
        yield update["opening"]
        yield from self._sources(update)
        yield f"Evidence (latest: {update['latest_evidence_date']})"
        pmids = [int(pmid) for pmid in update["pmids"].split(";")]
        for paper in self.staged["documents"].filter(pl.col("pmid").is_in(pmids)).to_dicts():
            retracted = ", RETRACTED" if paper["retracted"] else ""
            yield f"  PMID {paper['pmid']}: {paper['length']} characters, {paper['status']}{retracted}"
        yield f"  {textwrap.shorten(update['evidence'], 240)}"
        if update["support"]:  # An older build did not look for it.
            yield update["quoted"]
        yield from self._conflicts(update)
        yield from self._locality(update)
        yield ""

    def _sources(self, update: Row) -> Iterator[str]:
        used = pl.col("source_row").is_in(update["source_rows"])
        same_setting = _same(update, "study", "disease", "context")
        rows = (
            with_pair(self.staged["extract"])
            .filter(_same(update, *PAIR), used | same_setting)
            .join(self.staged["dropped"], ["source_row", "regimen", "comparator"], "left")
            .sort(~used, "source_row", "part")
        )
        merged = len(update["source_rows"])
        yield f"Source rows ({merged} merged into this update)" if merged > 1 else "Source rows"
        for row in rows.iter_rows(named=True):
            yield _source_line(row)
            yield f"    {row['answer']}, by {_rule(row)}"
            endpoint = f"{row['endpoint_key']} ({row['endpoint_type'] or 'no type'})"
            won = row["source_row"] in update["source_rows"]
            yield f"    {endpoint} won" if won else f"    {endpoint} lost: {row['reason']}"

    def _conflicts(self, update: Row) -> Iterator[str]:
        others = self.updates.filter(
            _same(update, "condition", "context", "endpoint_key", *PAIR),
            ~_same(update, "first_answer"),
        )
        flag = "flagged" if update["conflicting_edit"] else "not flagged"
        yield f"Conflicts ({flag})" if others.height else "Conflicts: none"
        for other in others.iter_rows(named=True):
            yield f"  {other['id']} ({other['study']}, {other['date']}): {other['fact']}"

    def _locality(self, update: Row) -> Iterator[str]:
        if update["locality_id"] is None:
            yield "Locality: no other update is eligible"
            return
        partner = self.updates.filter(pl.col("id") == update["locality_id"])
        link = self.staged["locality"].filter(_same(update, "id")).row(0, named=True)
        yield f"Locality partner {update['locality_id']} ({partner['study'][0]}, {partner['date'][0]})"
        yield f"  {link['locality_ground_truth']}"
        if not link["drawn"]:
            yield "  taken from the matched release"
            return
        old_enough = pl.lit(update["date"]).str.to_date().dt.offset_by(MIN_AGE)
        met = partner.select(
            _same(update, "group"),
            ~_same(update, "disease"),
            pl.col("date").str.to_date() <= old_enough,
            ~_same(update, "answer"),
        ).row(0)
        yield "  eligible: another condition and pair, no shared paper, not in conflict"
        for preference, holds in zip(PREFERENCES, met, strict=True):
            skipped = f"no (fewer than {MIN_CANDIDATES} candidates would have been left)"
            yield f"  {preference}: {'yes' if holds else skipped}"
        yield "  chosen among equals by seeded digest"


def _same(row: Row, *columns: str) -> pl.Expr:
    return pl.all_horizontal(pl.col(column) == row[column] for column in columns).alias(columns[0])


def _source_line(row: Row) -> str:
    def arm(name: str) -> str:
        modifier = row[f"{name}_modifier"]
        plain = not modifier or re.match(NO_MODIFIER, modifier)
        return f"{row[name] or '(none)'}{'' if plain else f' [{modifier}]'}"

    text = row["efficacy"] or "(no outcome text)"
    where = f"row {row['source_row']}, {row['study']}, {row['disease']}"
    return f"  {where}: {arm('regimen')} vs {arm('comparator')}: {text}"


def _rule(row: Row) -> str:
    if row["rule"] == "erratum":
        return f"erratum: {row['erratum']}"
    parts = [f"claim '{row['claim']}'"] if row["claim"] else []
    if row["hedge"]:
        parts.append(f"hedge '{row['hedge']}'")
    if row["rule"] == "grammar":
        kind = f" ({row['endpoint_kind']})" if row["endpoint_kind"] else ""
        parts.append(f"{row['polarity'] or 'polarity unknown'}{kind}")
    if row["pooled"]:
        parts.append("from a pooled arm")
    return "; ".join([row["rule"], *parts])
