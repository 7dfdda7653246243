"""Stage 3: which cited papers have a document. Their text is joined in only at the very end."""

import polars as pl

from ..facts import TITLE_LENGTH, join_pmids
from .result import Result, Sieve

EVIDENCE_COLUMNS = ("id", "pmids", "latest_evidence_date", "title_only", "retracted_pmids")


def evidence(
    updates: pl.DataFrame,
    comparisons: pl.DataFrame,
    references: pl.DataFrame,
    documents: pl.DataFrame,
) -> Result:
    present = pl.col("length").is_not_null()
    pmid = pl.col("pmid")
    papers = (
        references.drop_nulls()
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
    updates = updates.with_columns(
        support=pl.lit(None, pl.String),
        support_pmid=pl.lit(None, pl.Int64),
        support_quote=pl.lit(None, pl.String),
        result_date=pl.lit(None, pl.Date),
    )
    sieve = Sieve()
    reason = pl.when(pl.col("pmids").is_null()).then(pl.format("no document: {}", "why"))
    return sieve.result(sieve.drop_where(updates, reason).drop("why", "cited"))
