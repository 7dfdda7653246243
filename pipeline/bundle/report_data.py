"""The data inside report.html: tables as JSON, and the long texts compressed."""

import base64
import io
from collections.abc import Iterator

import msgspec
import polars as pl
from isal import isal_zlib

from ..base.manifest import Manifest
from ..facts import PAIR, PMID_LIST, with_pair
from ..probes import PROBES
from ..prompts.wording import shared_opening
from ..rules.phrases import rank_in
from ..stages.canonicalize.endpoints import CONTENT, OUTRANKED
from .contents import Contents

CHUNK_ROWS = 256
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


def data_elements(manifest: Manifest, contents: Contents) -> Iterator[bytes]:
    # Most of a prompt is the instruction that opens it, which the page needs only once.
    openings = {
        probe.question: shared_opening(contents.prompts[probe.question]) for probe in PROBES
    }
    prompts = contents.prompts.with_columns(
        pl.col(question).str.slice(len(opening)) for question, opening in openings.items()
    )
    build = {
        **manifest,
        "outputs": None,
        "probes": PROBES,
        "openings": openings,
        "own_rules": contents.rule_set.own,
        "asks_by_biomarker": contents.rule_set.rules.switches.biomarker_in_condition,
    }
    yield _element("build", msgspec.json.encode(build))
    yield _element("audit", msgspec.json.encode(contents.findings))
    by_column = pl.exclude(*openings).implode()
    yield _element("updates", _json(contents.updates.select(by_column)))
    yield _element("sources", _json(_sources(contents).select(by_column)))
    yield from _packed("prompts", prompts.with_row_index("key"))
    cited = contents.updates.select(key=PMID_LIST.explode())
    documents = contents.documents.select("doc", key="pmid").join(cited, "key", "semi")
    yield from _packed("documents", documents.sort("key"))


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
        .join(_outranked(contents), "source_row", "left")
        .sort("source_row")
    )


def _outranked(contents: Contents) -> pl.DataFrame:
    """Each outranked row, the update that won, and whether it is the best on another endpoint."""
    rules, alike = contents.rule_set.rules, ("disease", "context", "biomarker", "regimen")
    rows = with_pair(contents.comparisons)
    won = (
        contents.updates.select(outranked_by="id", source_row="source_rows")
        .explode("source_row")
        .join(rows.select("source_row", "study", *PAIR, *alike, "endpoint_key"), "source_row")
    )
    # Rows may be merged across contexts and diseases, so these need only be as alike as possible.
    same = [pl.col(name).eq_missing(pl.col(f"{name}_right")) for name in alike]
    other_endpoint = pl.col("endpoint_key") != pl.col("endpoint_key_right")
    ranks = (rank_in("endpoint_type", rules.endpoint_types), rank_in("endpoint", rules.endpoints))
    by_name = ["endpoint"] if rules.switches.one_update_per_pair else []
    return (
        rows.join(contents.rejects.filter(reason=OUTRANKED), "source_row", "semi")
        .join(won, ["study", *PAIR])
        .sort(*same, "outranked_by", "part", descending=True)
        .unique("source_row", keep="first")
        .sort(~other_endpoint, *ranks, *by_name, *CONTENT, nulls_last=True)
        .select(
            "source_row",
            "outranked_by",
            is_next=other_endpoint & pl.col("outranked_by").is_first_distinct(),
        )
    )


def _packed(name: str, frame: pl.DataFrame) -> Iterator[bytes]:
    """In chunks by `key`, so that the page unpacks only what the open update needs."""
    for chunk in frame.iter_slices(CHUNK_ROWS):
        packed = base64.b64encode(isal_zlib.compress(_json(chunk)))
        attributes = f'type="text/plain" data-packed="{name}" data-from="{chunk["key"][0]}"'
        yield b"<script %b>%b</script>\n" % (attributes.encode(), packed)


def _json(frame: pl.DataFrame) -> bytes:
    buffer = io.BytesIO()
    frame.write_json(buffer)
    return buffer.getvalue()


def _element(name: str, json: bytes) -> bytes:
    """The JSON holds no `<`, so that no source text can end the element."""
    data = json.replace(b"<", b"\\u003c")
    return b'<script type="application/json" data-table="%b">%b</script>\n' % (name.encode(), data)
