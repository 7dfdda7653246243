"""Matching a given release: take from it what no rule can derive, then compare every cell."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from ..base.manifest import MatchEntry
from ..facts import PMID_LIST, face, join_pmids
from ..schema import PUBLISHED_PROBES
from .locality_links import find_partners, without_spaces
from .pairing import pair_rows, unpaired
from .read import Release, read_bare_table

# Never the answer: a changed outcome is still the same update.
_KEYS = (
    ("papers", "condition", "context", "date"),
    ("papers", "bare_disease", "context"),
    ("date", "bare_disease", "context"),
    ("first_paper", "bare_disease", "context"),
)


_LONG = ("evidence", *(probe.question for probe in PUBLISHED_PROBES))


@dataclass(frozen=True)
class Target:
    """A release to match. Its long cells are kept as hashes, which saves a build's worth of memory."""

    paths: Sequence[Path]
    cells: pl.DataFrame
    updates: pl.DataFrame


def as_target(paths: Sequence[Path], release: Release) -> Target:
    return Target(paths, _hashed(release.table), release.updates)


def _hashed(table: pl.DataFrame) -> pl.DataFrame:
    return table.with_columns(pl.col(_LONG).hash())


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
        ours, theirs = _hashed(table.head(len(rows))), self.target.cells.gather(rows)
        same = pl.DataFrame(ours[name].eq_missing(theirs[name]) for name in theirs.columns)
        agree = same.select(pl.all_horizontal(pl.all())).to_series()
        differing = self.updates["id"].head(len(rows)).filter(~agree)
        spaced = self._differ_in_spaces_only(
            table.head(len(rows)).filter(~agree), rows.filter(~agree)
        )
        only_here = unpaired(self.updates, pl.int_range(len(rows), eager=True, dtype=pl.UInt32))
        only_there = unpaired(self.target.updates, rows)
        return {
            "identical": bool(agree.all()) and not only_here and not only_there,
            "paired": len(rows),
            "identical_cells": same.sum().row(0, named=True),
            "differing_ids": differing.to_list(),
            "whitespace_only_ids": differing.filter(spaced).to_list(),
            "only_in_build": only_here,
            "only_in_release": only_there,
        }

    def _differ_in_spaces_only(self, ours: pl.DataFrame, their_rows: pl.Series) -> pl.Series:
        if ours.is_empty():
            return pl.Series(dtype=pl.Boolean)
        theirs = read_bare_table(self.target.paths).gather(their_rows)

        def spaceless(cells: pl.Series) -> pl.Expr:
            return without_spaces(pl.lit(cells).cast(pl.String))

        alike = (spaceless(ours[name]).eq_missing(spaceless(theirs[name])) for name in ours.columns)
        return pl.select(pl.all_horizontal(alike)).to_series()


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
    ours = rows.select("a", pmid=PMID_LIST).explode("pmid")
    theirs = rows.select("a", pmid="their_pmids").explode("pmid").with_row_index("position")
    ordered = (
        ours.join(theirs.unique(["a", "pmid"], keep="first"), ["a", "pmid"], "left")
        .sort("position", "pmid", "a", nulls_last=True)
        .group_by("a")
        .agg("pmid")
    )
    listed = rows.select("a").join(ordered, "a", "left", maintain_order="left")
    return listed.select(pmids=join_pmids(pl.col("pmid"))).to_series()
