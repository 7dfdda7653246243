"""The tables inside report.html. The page's script parses each when it first needs it."""

import io
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec
import polars as pl

from ..facts import PMID_LIST
from ..probes import PROBES
from .contents import Contents

CHUNK_ROWS = 512
# What the list shows, searches and filters on. These are parsed as the page loads.
_LISTED = (
    "id",
    "date",
    "latest_evidence_date",
    "study",
    "group",
    "condition",
    "context",
    "regimen",
    "answer",
    "comparator",
    "endpoint",
    "pmids",
    "conflicting_edit",
    "support",
    "regimen_members",
    "comparator_members",
)
# What only an open update needs.
_DETAIL = (
    "disease",
    "endpoint_type",
    "locality_id",
    "source_rows",
    "hedge",
    "no_difference_kind",
    "favoured_arm",
    "earlier_answer",
    "polarity",
    "statistic",
    "estimate",
    "estimate_low",
    "estimate_high",
    "estimate_arm",
    "erratum",
    "erratum_basis",
    "retracted_pmids",
    "support_pmid",
    "support_quote",
    "result_date",
)
_SOURCE = (
    "source_row",
    "study",
    "disease",
    "context",
    "biomarker",
    "regimen",
    "regimen_modifier",
    "comparator",
    "comparator_modifier",
    "endpoint",
    "endpoint_type",
    "efficacy",
)


def data_elements(
    contents: Contents, openings: Mapping[str, str], audit: Mapping[str, Any]
) -> Iterator[bytes]:
    """Script elements of JSON rows. `rows`, `details` and `prompts` agree row for row."""
    updates = contents.updates
    rests = [pl.col(name).str.strip_prefix(opening) for name, opening in openings.items()]
    targets = dict.fromkeys(probe.target for probe in PROBES)
    cited = updates.select(PMID_LIST.explode().unique()).to_series().implode()
    yield from _table("rows", updates.select(_LISTED))
    yield from _table("details", updates.select(_DETAIL))
    yield from _table("sources", _sources(contents))
    yield from _table("prompts", contents.prompts.select(*rests, *targets))
    yield from _table(
        "documents", contents.documents.filter(pl.col("pmid").is_in(cited)).select("pmid", "doc")
    )
    checks = [{"name": name, **check} for name, check in audit["checks"].items()]
    yield _element("checks", msgspec.json.encode(checks))


def _sources(contents: Contents) -> pl.DataFrame:
    """Every source row, with the label that it was read as and the reason it was left out."""
    # An erratum can name one member of a pooled arm, and then the row has no single reading.
    readings = (
        contents.comparisons.select("source_row", "answer", "rule")
        .unique()
        .unique("source_row", keep="none")
    )
    return (
        contents.results.select(_SOURCE)
        .join(readings, "source_row", "left")
        .join(contents.rejects.select("source_row", "reason"), "source_row", "left")
        .sort("source_row")
    )


def _table(name: str, frame: pl.DataFrame) -> Iterator[bytes]:
    for rows in frame.iter_slices(CHUNK_ROWS):
        buffer = io.BytesIO()
        rows.write_json(buffer)
        yield _element(name, buffer.getvalue())


def _element(name: str, json: bytes) -> bytes:
    """The JSON holds no `<`, so that no source text can end the element."""
    data = json.replace(b"<", b"\\u003c")
    return b'<script type="application/json" data-table="%b">%b</script>\n' % (name.encode(), data)
