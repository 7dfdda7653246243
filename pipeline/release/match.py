"""Matching a given release: take from it what no rule can derive, then compare every cell."""

from dataclasses import dataclass

import polars as pl

from ..base.manifest import MatchEntry
from ..facts import PMID_LIST, face, join_pmids
from .locality_links import find_partners, without_spaces
from .pairing import pair_rows, unpaired
from .read import Release

# Never the answer: a changed outcome is still the same update.
_KEYS = (
    ("papers", "condition", "context", "date"),
    ("papers", "bare_disease", "context"),
    ("date", "bare_disease", "context"),
    ("first_paper", "bare_disease", "context"),
)


@dataclass(frozen=True)
class Alignment:
    """Our updates in the target's order and directions. `theirs` is each one's row there."""

    target: Release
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
        stated = self.target.table.select("locality_ground_truth", "answer").gather(self.theirs)
        rows = self.updates.with_columns(
            stated["locality_ground_truth"], answer=pl.coalesce(stated["answer"], "answer")
        )
        return find_partners(rows, rows)

    def compare(self, table: pl.DataFrame) -> MatchEntry:
        rows = self.theirs.drop_nulls()
        ours, theirs = table.head(len(rows)), self.target.table.gather(rows)
        same = pl.DataFrame(ours[name].eq_missing(theirs[name]) for name in theirs.columns)
        agree = same.select(pl.all_horizontal(pl.all())).to_series()
        differing = self.updates["id"].head(len(rows)).filter(~agree)
        spaceless = without_spaces(pl.col(theirs.columns).cast(pl.String))
        left, right = (side.filter(~agree).select(spaceless) for side in (ours, theirs))
        alike = pl.select(
            pl.all_horizontal(left[name].eq_missing(right[name]) for name in left.columns)
        )
        only_here = unpaired(self.updates, pl.int_range(len(rows), eager=True, dtype=pl.UInt32))
        only_there = unpaired(self.target.updates, rows)
        return {
            "identical": bool(agree.all()) and not only_here and not only_there,
            "paired": len(rows),
            "identical_cells": same.sum().row(0, named=True),
            "differing_ids": differing.to_list(),
            "whitespace_only_ids": differing.filter(alike.to_series()).to_list(),
            "only_in_build": only_here,
            "only_in_release": only_there,
        }


def align(updates: pl.DataFrame, target: Release) -> Alignment:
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
