"""Stage 3: which cited papers have a document, and which sentence reports the result.

The documents themselves are joined to the updates only at the very end of a build.
"""

import polars as pl

from ..facts import TITLE_LENGTH, join_pmids
from .result import Result, Sieve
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
    present = pl.col("length").is_not_null()
    pmid = pl.col("pmid")
    papers = (
        updates.unique(["study", "disease"])
        .select("study", "disease", "papers")
        .explode("papers")
        .unnest("papers")
        .group_by("study", "disease", "pmid")
        .agg(pl.col("date").min())
        .join(documents.drop("doc"), "pmid")
        .sort("study", "disease", "pmid")
    )
    found = (
        papers.filter(present)
        .group_by("study", "disease")
        .agg(
            pmids=pmid,
            latest_evidence_date=pl.col("date").max(),
            title_only=pl.col("length").max() < TITLE_LENGTH,
            retracted_pmids=pmid.filter("retracted"),
        )
        .with_columns(join_pmids(pl.col("pmids")))
    )
    absent = (
        papers.remove(present)
        .group_by("study", "disease")
        .agg(why=pl.col("status").unique().sort().str.join(", "))
    )
    for part in (found, absent):
        updates = updates.join(part, ["study", "disease"], "left", maintain_order="left")
    updates = with_support(updates, comparisons, papers.filter(present), documents)
    sieve = Sieve()
    reason = pl.when(pl.col("pmids").is_null()).then(pl.format("no document: {}", "why"))
    return sieve.result(sieve.drop_where(updates, reason).drop("why", "cited", "papers"))
