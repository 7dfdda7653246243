"""Matching a given release: take from it what no rule can derive, then compare every cell."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from ..base.manifest import MatchEntry
from ..facts import PMID_LIST, face, join_pmids
from ..schema import PUBLISHED_PROBES
from .locality_links import find_partners, without_spaces
from .pairing import SUMMARY, pair_rows
from .read import Release, read_bare_table

# Never the answer: a changed outcome is still the same update.
_KEYS = (
    ("papers", "condition", "context", "date"),
    ("papers", "bare_disease", "context"),
    ("date", "bare_disease", "context"),
    ("first_paper", "bare_disease", "context"),
)
_LONG = ("evidence", *(probe.question for probe in PUBLISHED_PROBES))


class Target:
    """A release to match. Its long cells are kept as hashes, which saves a build's worth of memory."""

    def __init__(self, paths: Sequence[Path], release: Release) -> None:
        self.paths, self.cells, self.updates = paths, _hashed(release.table), release.updates


@dataclass(frozen=True)
class Alignment:
    """Our updates in the target's order and directions. `theirs` is each one's row there."""

    target: Target
    updates: pl.DataFrame
    theirs: pl.Series
    turned: pl.Series

    def steps(self) -> pl.DataFrame:
        """What matching did to each update: id, release_row (from 1) and turned."""
        return self.updates.select(
            "id", release_row=(self.theirs + 1).cast(pl.Int64), turned=self.turned
        )

    def partners(self) -> pl.DataFrame:
        """The target's choice of partners among our updates: id, locality_id, lead."""
        stated = self.target.cells.select("locality_ground_truth", "answer").gather(self.theirs)
        rows = self.updates.with_columns(
            stated["locality_ground_truth"], answer=pl.coalesce(stated["answer"], "answer")
        )
        return find_partners(rows, rows)

    def compare(self, table: pl.DataFrame) -> MatchEntry:
        rows = self.theirs.drop_nulls()
        ours, ids = table.head(len(rows)), self.updates["id"].head(len(rows))
        same = _same_cells(_hashed(ours), self.target.cells.gather(rows))
        differs = ~same.select(pl.all_horizontal(pl.all())).to_series()
        differing, spaced = ids.filter(differs), ids.clear()
        if differs.any():
            theirs = read_bare_table(self.target.paths).gather(rows.filter(differs))
            spaceless = without_spaces(pl.all().cast(pl.String))
            alike = _same_cells(ours.filter(differs).select(spaceless), theirs.select(spaceless))
            spaced = differing.filter(alike.select(pl.all_horizontal(pl.all())).to_series())
        only_here = self.updates.slice(len(rows))
        only_there = self.target.updates.remove(pl.row_index().is_in(rows.implode()))
        return {
            "identical": not (differs.any() or only_here.height or only_there.height),
            "paired": len(rows),
            "identical_cells": same.sum().row(0, named=True),
            "differing_ids": differing.to_list(),
            "whitespace_only_ids": spaced.to_list(),
            "only_in_build": only_here.select(SUMMARY).to_dicts(),
            "only_in_release": only_there.select(SUMMARY).to_dicts(),
        }


def align(updates: pl.DataFrame, target: Target) -> Alignment:
    ours = updates.with_columns(pl.col("date").cast(pl.String))
    pairs = pair_rows(ours, target.updates, _KEYS)
    drawn = target.updates.select(lead="regimen", their_pmids=PMID_LIST).with_row_index("b")
    rows = (
        updates.with_row_index("a")
        .join(pairs, "a", "left")
        .join(drawn, "b", "left")
        .sort("b", "a", nulls_last=True)
    )
    turned = (rows["lead"] != rows["regimen"]).fill_null(False)
    rows = face(rows, pl.col("lead")).with_columns(_pmids_in_their_order(rows))
    return Alignment(target, rows.select(updates.columns), rows["b"], turned)


def _pmids_in_their_order(rows: pl.DataFrame) -> pl.Series:
    """Our papers. Those that they do not list come last."""
    theirs_first = pl.col("their_pmids").fill_null([]).list.concat(PMID_LIST.list.sort())
    papers = rows.select("a", ours=PMID_LIST, pmid=theirs_first).explode("pmid")
    ours = papers.filter(pl.col("ours").list.contains(pl.col("pmid")))
    listed = ours.group_by("a", maintain_order=True).agg(pl.col("pmid").unique(maintain_order=True))
    return listed.select(pmids=join_pmids(pl.col("pmid"))).to_series()


def _hashed(table: pl.DataFrame) -> pl.DataFrame:
    return table.with_columns(pl.col(_LONG).hash())


def _same_cells(ours: pl.DataFrame, theirs: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame(ours[column.name].eq_missing(column) for column in theirs)
