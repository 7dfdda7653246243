"""The data inside report.html. The page's script parses each part when it first needs it."""

import io
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec
import polars as pl

from ..base.manifest import Manifest
from ..facts import PMID_LIST
from ..probes import PARTNER_STATEMENT, PROBES, STATEMENT
from ..prompts.wording import FIELDS, by_endpoint, fill
from ..release.recover import VARIANTS, recover_template
from .contents import Contents

CHUNK_DOCUMENTS = 512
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
    """Script elements of JSON. The tables `updates` and `prompts` agree row for row."""
    probes, prompts = _prompts(contents)
    yield _element("build", msgspec.json.encode({**manifest, "outputs": None, "probes": probes}))
    yield _element("audit", msgspec.json.encode(audit))
    yield _table("updates", _coded(contents.updates.drop(prompts.columns, strict=False)))
    yield _table("prompts", _coded(prompts))
    yield _table("sources", _coded(_sources(contents)))
    cited = contents.updates.select(PMID_LIST.explode()).to_series().implode()
    documents = contents.documents.select("pmid", "doc").filter(pl.col("pmid").is_in(cited))
    for chunk in documents.iter_slices(CHUNK_DOCUMENTS):
        yield _table("documents", chunk)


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
        .sort("source_row")
    )


def _coded(frame: pl.DataFrame) -> pl.DataFrame:
    """One row. A column of text becomes its distinct `values`, and the `codes` that index them."""

    def coded(column: pl.Series) -> pl.Expr:
        values = column.drop_nulls().unique(maintain_order=True)
        codes = column.cast(pl.Enum(values)).to_physical()
        return pl.struct(values=values.implode(), codes=codes.implode()).alias(column.name)

    return pl.select(coded(c) if c.dtype == pl.String else c.implode() for c in frame)


def _table(name: str, frame: pl.DataFrame) -> bytes:
    buffer = io.BytesIO()
    frame.write_json(buffer)
    return _element(name, buffer.getvalue())


def _element(name: str, json: bytes) -> bytes:
    """The JSON holds no `<`, so that no source text can end the element."""
    data = json.replace(b"<", b"\\u003c")
    return b'<script type="application/json" data-table="%b">%b</script>\n' % (name.encode(), data)
