"""The documents of a build: the snapshot's own, and PubMed's for the rest."""

from dataclasses import dataclass

import polars as pl

from .hemonc import own_documents
from .snapshot import Snapshot

_pmid, _doc = pl.col("pmid"), pl.col("doc")
_IS_PLACEHOLDER = _pmid >= 9_999_999_990


@dataclass(frozen=True)
class EvidencePolicy:
    offline: bool = False
    allow_missing: bool = False
    refresh: bool = False


def gather_documents(
    snapshot: Snapshot, table: pl.DataFrame, cited: pl.Series, policy: EvidencePolicy
) -> pl.DataFrame:
    """A row for each cited PMID: pmid, doc, retracted, length, and `status`, which says whence.

    `table` is the snapshot's own, as `read_source` gives it.
    """
    own = own_documents(snapshot.files.get("documents"), table, cited)
    pmids = pl.DataFrame({"pmid": cited.unique().sort()})
    documents = pmids.join(own, "pmid", "left", maintain_order="left").with_columns(
        status=pl.when(_doc.is_not_null())
        .then(pl.lit("from the snapshot"))
        .when(_IS_PLACEHOLDER)
        .then(pl.lit("placeholder PMID"))
        .otherwise(pl.lit("not in the snapshot")),
        retracted=pl.lit(None, pl.Boolean),
    )
    lacking = _doc.is_null() & pl.lit(not snapshot.settings.documents_complete)
    if wanted := documents.filter(~_IS_PLACEHOLDER, lacking | policy.refresh)["pmid"].to_list():
        from .pubmed import fetch_records  # Slow to import, and most builds never need it.

        records = fetch_records(wanted, **vars(policy))
        # An omission by PubMed never replaces a document.
        records = records.remove(_doc.is_null(), _pmid.is_in(own["pmid"].implode()))
        documents = documents.update(records, on="pmid", maintain_order="left")
    # A copy of the text lets go of the documents that nothing cites.
    return documents.with_columns(_doc + "", length=_doc.str.len_chars())
