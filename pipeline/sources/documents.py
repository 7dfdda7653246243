"""The documents of a build: the snapshot's own, and PubMed's for the rest."""

from dataclasses import dataclass

import polars as pl

from .hemonc import read_documents
from .snapshot import Snapshot

FIRST_PLACEHOLDER_PMID = 9_999_999_990


@dataclass(frozen=True)
class EvidencePolicy:
    offline: bool = False
    allow_missing: bool = False
    refresh: bool = False


def own_documents(snapshot: Snapshot, cited: pl.Series) -> pl.DataFrame:
    """A row for each cited PMID: pmid, doc, retracted, and `status`, which says whence."""
    pmid, doc = pl.col("pmid"), pl.col("doc")
    return (
        pl.DataFrame({"pmid": cited.unique().sort()})
        .join(
            read_documents(snapshot.files.get("documents"), cited),
            "pmid",
            "left",
            maintain_order="left",
        )
        .with_columns(
            status=pl.when(doc.is_not_null())
            .then(pl.lit("from the snapshot"))
            .when(pmid >= FIRST_PLACEHOLDER_PMID)
            .then(pl.lit("placeholder PMID"))
            .otherwise(pl.lit("not in the snapshot")),
            retracted=pl.lit(None, pl.Boolean),
        )
    )


def complete_documents(
    documents: pl.DataFrame, snapshot: Snapshot, policy: EvidencePolicy
) -> pl.DataFrame:
    """Fill in from PubMed what the snapshot lacks, and add each document's `length`."""
    return _with_fetched(documents, snapshot, policy).with_columns(
        length=pl.col("doc").str.len_chars()
    )


def _with_fetched(
    documents: pl.DataFrame, snapshot: Snapshot, policy: EvidencePolicy
) -> pl.DataFrame:
    pmid, doc = pl.col("pmid"), pl.col("doc")
    lacking = doc.is_null() & pl.lit(not snapshot.settings.documents_complete)
    wanted = documents.filter(pmid < FIRST_PLACEHOLDER_PMID, lacking | pl.lit(policy.refresh))
    if wanted.is_empty():
        return documents

    from .pubmed import fetch_records  # Slow to import, and most builds never need it.

    records = fetch_records(
        wanted["pmid"].to_list(),
        offline=policy.offline,
        allow_missing=policy.allow_missing,
        refresh=policy.refresh,
    )
    own = documents.filter(doc.is_not_null())["pmid"].implode()
    return documents.update(
        records.filter(doc.is_not_null() | ~pmid.is_in(own)), on="pmid", maintain_order="left"
    )
