"""report.html: one page, with its data inside."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl
from markupsafe import Markup

from ..base.manifest import Manifest
from ..facts import ENDPOINT_KEY, PMID_LIST
from ..probes import PROBES
from ..prompts.templating import Templates
from ..prompts.wording import shared_opening
from ..release.statistics import tally
from . import charts
from .contents import Contents

TOP_ENDPOINTS = 12
CHUNK_ROWS = 256
_DATA = Markup("<!-- data -->")
_ROW = (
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
)


def write_report(
    folder: Path,
    manifest: Manifest,
    contents: Contents,
    audit: Mapping[str, Any],
    templates: Templates,
) -> None:
    updates, prompts = contents.updates, contents.prompts
    # Most of a prompt is an opening that its whole column shares, so that is stored once.
    openings = {probe.question: shared_opening(prompts[probe.question]) for probe in PROBES}
    rests = [pl.col(name).str.strip_prefix(opening) for name, opening in openings.items()]
    targets = dict.fromkeys(probe.target for probe in PROBES)
    cited = updates.select(PMID_LIST.explode().unique()).to_series().implode()
    years = dict(tally(updates.select(year=pl.col("date").str.head(4).cast(int)), "year").rows())
    counts = {
        "group": tally(updates, "group").rows(),
        "label": tally(updates, "answer").rows(),
        "endpoint": tally(updates.select(ENDPOINT_KEY), "endpoint").head(TOP_ENDPOINTS).rows(),
    }
    funnel = [("source rows", manifest["records"]["read"])]
    funnel += [(f"after {stage['stage']}", stage["out"]) for stage in manifest["stages"][:3]]
    page = templates.render(
        "report/report.html.j2",
        manifest=manifest,
        figures=manifest["statistics"],
        audit=audit,
        funnel=charts.bars(funnel),
        reasons=tally(contents.rejects, "stage", "reason").rows(),
        charts={
            "year": (charts.columns(years), sorted(years.items())),
            **{name: (charts.bars(rows), rows) for name, rows in counts.items()},
        },
        probes=[
            {
                "name": p.name,
                "question": p.question,
                "target": p.target,
                "opening": openings[p.question],
            }
            for p in PROBES
        ],
        data=_DATA,
    )
    tables: dict[str, tuple[pl.DataFrame, Sequence[str | pl.Expr]]] = {
        "rows": (updates, _ROW),
        "prompts": (prompts, (*rests, *targets)),
        "documents": (contents.documents.filter(pl.col("pmid").is_in(cited)), ("pmid", "doc")),
    }
    # The data is most of the page, and goes to the file without becoming a Python string.
    before, _, after = page.rpartition(_DATA)
    with (folder / "report.html").open("wb") as file:
        file.write(before.encode())
        for name, (frame, columns) in tables.items():
            file.writelines(
                _script(name, rows.select(columns)) for rows in frame.iter_slices(CHUNK_ROWS)
            )
        file.write(after.encode())


def _script(name: str, rows: pl.DataFrame) -> bytes:
    """The rows as JSON with no `<`, so that no source text can end the element."""
    buffer = io.BytesIO()
    rows.write_json(buffer)
    data = buffer.getvalue().replace(b"<", b"\\u003c")
    return b'<script type="application/json" data-table="%b">%b</script>\n' % (name.encode(), data)
