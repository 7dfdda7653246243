"""Stage 3: which cited papers have a document, and which sentence reports the result.

The documents themselves are joined to the updates only at the very end of a build.
"""

import polars as pl

from ..facts import TITLE_LENGTH, join_pmids
from .result import Result, Sieve
from .studies import STUDY
from .support import SUPPORT_COLUMNS, with_support

EVIDENCE_COLUMNS = (
    "id",
    "pmids",
    "latest_evidence_date",
    "title_only",
    "retracted_pmids",
    *SUPPORT_COLUMNS,
)


def evidence(updates: pl.DataFrame, comparisons: pl.DataFrame, documents: pl.DataFrame) -> Result:
    papers = (
        updates.unique(STUDY)
        .select(*STUDY, "papers")
        .explode("papers")
        .unnest("papers")
        .join(documents.drop("doc"), "pmid")
        .sort("pmid", "date")
        .unique([*STUDY, "pmid"], keep="first", maintain_order=True)
    )
    present = papers.drop_nulls("length")
    found = present.group_by(STUDY).agg(
        pmids="pmid",
        latest_evidence_date=pl.col("date").max(),
        title_only=pl.col("length").max() < TITLE_LENGTH,
        retracted_pmids=pl.col("pmid").filter("retracted"),
    )
    absent = papers.join(found, STUDY, "anti").group_by(STUDY).agg(pl.col("status").unique().sort())
    for part in (found.with_columns(join_pmids(pl.col("pmids"))), absent):
        updates = updates.join(part, STUDY, "left", maintain_order="left")
    updates = with_support(updates, comparisons, present, documents)
    sieve = Sieve()
    reason = pl.format("no document: {}", pl.col("status").list.join(", "))
    return sieve.result(sieve.drop_where(updates, reason).drop("status", "cited", "papers"))
