"""What the stages leave, for the files of a build folder to be written from."""

import datetime
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

import polars as pl

from ..base.manifest import Counts
from ..release.match import Alignment
from ..rules.model import RuleSet


@dataclass(frozen=True)
class Contents:
    """`updates` and `prompts` agree row for row."""

    results: pl.DataFrame  # every source record
    comparisons: pl.DataFrame  # the labelled ones
    updates: pl.DataFrame
    prompts: pl.DataFrame
    findings: Future[dict[str, Any]]  # of the audit, which may still be running
    documents: pl.DataFrame
    rejects: pl.DataFrame
    counts: Counts
    rule_set: RuleSet
    date: datetime.date  # of the HemOnc tables
    alignment: Alignment | None
