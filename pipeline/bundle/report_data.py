"""The data inside report.html. The page's script parses each part when it first needs it."""

import base64
import io
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec
import polars as pl
from isal import isal_zlib

from ..base.manifest import Manifest
from ..facts import PAIR, PMID_LIST, with_pair
from ..probes import PARTNER_STATEMENT, PROBES, STATEMENT
from ..prompts.wording import FIELDS, by_endpoint, fill
from ..release.recover import VARIANTS, recover_template
from ..rules.phrases import rank_in
from ..stages.canonicalize.endpoints import CONTENT, OUTRANKED
from .contents import Contents

# The page unpacks only the chunks that hold the papers of the open update.
CHUNK_DOCUMENTS = 128
# A template is recovered from this many prompts, and then checked against all.
PROMPTS_TRIED = 5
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
    manifest: Manifest, contents: Contents, audit: Mapping[str, Any]
) -> Iterator[bytes]:
    """Script elements of JSON, then of packed abstracts. `updates` and `prompts` agree by row."""
    probes, prompts = _prompts(contents)
    build = {
        **manifest,
        "outputs": None,
        "probes": probes,
        "own_rules": contents.rule_set.own,
        "asks_by_biomarker": contents.rule_set.rules.switches.biomarker_in_condition,
    }
    yield _element("build", msgspec.json.encode(build))
    yield _element("audit", msgspec.json.encode(audit))
    yield _element("updates", _coded(contents.updates.drop(prompts.columns, strict=False)))
    yield _element("prompts", _coded(prompts))
    yield _element("sources", _coded(_sources(contents)))
    cited = contents.updates.select(PMID_LIST.explode()).to_series().implode()
    documents = contents.documents.select("pmid", "doc").filter(pl.col("pmid").is_in(cited))
    for chunk in documents.sort("pmid").iter_slices(CHUNK_DOCUMENTS):
        packed = base64.b64encode(isal_zlib.compress(_json(chunk)))
        yield b'<script type="text/plain" data-from="%d">%b</script>\n' % (chunk["pmid"][0], packed)


def _prompts(contents: Contents) -> tuple[list[dict[str, Any]], pl.DataFrame]:
    """Each probe with its templates, and those texts that the page cannot make from a template."""
    own = contents.updates.select(*FIELDS, "id", "locality_id")
    partners = own.select(id="locality_id").join(own, "id", "left", maintain_order="left")
    probes, exceptions = [], []
    for probe in PROBES:
        asked = partners if probe.about_partner else own
        asked = asked.with_columns(text=contents.prompts[probe.question])
        tried = (asked.filter(variant).drop_nulls("text") for variant in VARIANTS.values())
        named, unnamed = (recover_template(rows.head(PROMPTS_TRIED)) or [""] for rows in tried)
        unlike = pl.col("text") != by_endpoint(fill(named), fill(unnamed))
        exceptions.append(asked.select(pl.when(unlike).then("text").alias(probe.question)))
        traits = {name: getattr(probe, name) for name in ("about_partner", "closed", "swapped")}
        probes.append({**vars(probe), **traits, "templates": [named, unnamed]})
    # A matched release may ask about a partner that faces the other way.
    statement = pl.col(PARTNER_STATEMENT)
    partners_own = pl.col("locality_id").replace_strict(pl.col("id"), pl.col(STATEMENT))
    turned = contents.prompts.select(pl.when(statement != partners_own).then(statement))
    return probes, pl.concat([*exceptions, turned], how="horizontal")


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


def _coded(frame: pl.DataFrame) -> bytes:
    """One row. A column of text becomes its distinct `values`, and the `codes` that index them."""

    def coded(column: pl.Series) -> pl.Expr:
        values = column.drop_nulls().unique(maintain_order=True)
        codes = column.cast(pl.Enum(values)).to_physical()
        return pl.struct(values=values.implode(), codes=codes.implode()).alias(column.name)

    return _json(pl.select(coded(c) if c.dtype == pl.String else c.implode() for c in frame))


def _json(frame: pl.DataFrame) -> bytes:
    buffer = io.BytesIO()
    frame.write_json(buffer)
    return buffer.getvalue()


def _element(name: str, json: bytes) -> bytes:
    """The JSON holds no `<`, so that no source text can end the element."""
    data = json.replace(b"<", b"\\u003c")
    return b'<script type="application/json" data-table="%b">%b</script>\n' % (name.encode(), data)
