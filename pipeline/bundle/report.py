"""report.html: one page, with its script, its tables as JSON, and its long texts compressed."""

import base64
import io
from collections.abc import Iterator
from pathlib import Path

import msgspec
import polars as pl
from isal import isal_zlib
from markupsafe import Markup

from ..base.manifest import Manifest
from ..facts import ARMS_AND_MODIFIERS, PAIR, PMID_LIST, with_pair
from ..probes import PROBES
from ..prompts.templating import Templates
from ..prompts.wording import shared_opening
from ..stages.canonicalize.endpoints import OUTRANKED, best_first
from .contents import Contents

CHUNK_ROWS = 256
_DATA = Markup("<!-- data -->")
_SETTING = ("disease", "context", "biomarker")
_RESULT = ("endpoint", "endpoint_type", "efficacy")


def report_tables(contents: Contents) -> list[bytes]:
    """The page's tables of short text, which need no manifest."""
    updates = contents.updates.drop((probe.question for probe in PROBES), strict=False)
    return [
        _element("updates", _json_by_column(updates)),
        _element("sources", _json_by_column(_sources(contents))),
        _element("audit", msgspec.json.encode(contents.findings.result())),
    ]


def write_report(
    folder: Path, manifest: Manifest, contents: Contents, tables: list[bytes], templates: Templates
) -> None:
    page = templates.render(
        "report/report.html.j2",
        manifest=manifest,
        figures=manifest["statistics"],
        script=lambda name: Markup(templates.source(f"report/{name}.js")),
        data=_DATA,
    )
    # The data is most of the page, and goes to the file without becoming a Python string.
    before, wants_data, after = page.partition(_DATA)
    with (folder / "report.html").open("wb") as file:
        file.write(before.encode())
        if wants_data:
            file.writelines(tables)
            file.writelines(_data_elements(manifest, contents))
        file.write(after.encode())


def _data_elements(manifest: Manifest, contents: Contents) -> Iterator[bytes]:
    # Most of a prompt is the instruction that opens it, which the page needs only once.
    openings = {p.question: shared_opening(contents.prompts[p.question]) for p in PROBES}
    prompts = contents.prompts.select(
        pl.row_index("key"),
        *(pl.col(question).str.slice(len(opening)) for question, opening in openings.items()),
        *dict.fromkeys(p.target for p in PROBES if p.target in contents.prompts),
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
    yield from _packed("prompts", prompts)
    cited = contents.updates.select(key=PMID_LIST.explode())
    documents = contents.documents.select("doc", key="pmid").join(cited, "key", "semi")
    yield from _packed("documents", documents.sort("key"))


def _sources(contents: Contents) -> pl.DataFrame:
    """Every source row, with the label that it was read as and the reason it was left out."""
    # An erratum can name one member of a pooled arm, and then the row has no single reading.
    readings = contents.comparisons.lazy().select("source_row", "answer", "rule").unique()
    return (
        contents.results.lazy()
        .select("source_row", "study", *_SETTING, *ARMS_AND_MODIFIERS, *_RESULT)
        .join(readings.unique("source_row", keep="none"), "source_row", "left")
        .join(contents.rejects.lazy().select("source_row", "reason"), "source_row", "left")
        .join(_outranked(contents), "source_row", "left")
        .sort("source_row")
        .collect(engine="in-memory")
    )


def _outranked(contents: Contents) -> pl.LazyFrame:
    """Each outranked row, the update that won, and whether it is the best on another endpoint."""
    rows = with_pair(contents.comparisons).lazy()
    winners = contents.updates.lazy().select(outranked_by="id", source_row="source_rows")
    # Rows may be merged across contexts and diseases, so these need only be as alike as possible.
    same = [pl.col(name).eq_missing(pl.col(f"{name}_right")) for name in (*_SETTING, "regimen")]
    other_endpoint = pl.col("endpoint_key") != pl.col("endpoint_key_right")
    is_next = other_endpoint & pl.col("outranked_by").is_first_distinct()
    return (
        rows.join(contents.rejects.lazy().filter(reason=OUTRANKED), "source_row", "semi")
        .join(winners.explode("source_row").join(rows, "source_row"), ["study", *PAIR])
        .sort(*same, "outranked_by", "part", descending=True)
        .unique("source_row", keep="first")
        .sort(~other_endpoint, *best_first(contents.rule_set.rules), nulls_last=True)
        .select("source_row", "outranked_by", is_next=is_next)
    )


def _packed(name: str, frame: pl.DataFrame) -> Iterator[bytes]:
    """In chunks by `key`, so that the page unpacks only what the open update needs."""
    for chunk in frame.iter_slices(CHUNK_ROWS):
        packed = base64.b64encode(isal_zlib.compress(_json(chunk), isal_zlib.ISAL_BEST_SPEED))
        attributes = f'type="text/plain" data-packed="{name}" data-from="{chunk["key"][0]}"'
        yield b"<script %b>%b</script>\n" % (attributes.encode(), packed)


def _json(frame: pl.DataFrame) -> bytes:
    buffer = io.BytesIO()
    frame.write_json(buffer)
    return buffer.getvalue()


def _json_by_column(frame: pl.DataFrame) -> bytes:
    """[{"name": [cells], ...}]. Writing all columns at once takes six times their memory."""
    columns = frame.select(pl.all().implode())
    members = (
        _json(column.to_frame()).removeprefix(b"[{").removesuffix(b"}]") for column in columns
    )
    return b"[{%b}]" % b",".join(members)


def _element(name: str, json: bytes) -> bytes:
    """The JSON holds no `<`, so that no source text can end the element."""
    data = json.replace(b"<", b"\\u003c")
    return b'<script type="application/json" data-table="%b">%b</script>\n' % (name.encode(), data)
