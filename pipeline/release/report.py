"""report.html: one page, with its data inside."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import polars as pl
from markupsafe import Markup

from ..facts import ENDPOINT_KEY, PMID_LIST
from ..schema import PROBES
from ..templating import Templates
from ..wording import shared_opening
from . import charts
from .statistics import tally

TOP_ENDPOINTS = 12
CHUNK_ROWS = 512
_ROW = (
    *("id", "date", "latest_evidence_date", "study", "group", "condition", "context", "regimen"),
    *("answer", "comparator", "endpoint", "pmids", "conflicting_edit"),
)


def write_report(
    folder: Path,
    manifest: Mapping[str, Any],
    frames: Mapping[str, pl.DataFrame],
    audit: Mapping[str, Any],
    templates: Templates,
) -> None:
    """`frames` has prompts, updates, rejects and documents."""
    updates, prompts = frames["updates"], frames["prompts"]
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
    templates.write(
        "report/report.html.j2",
        folder / "report.html",
        manifest=manifest,
        figures=manifest["statistics"],
        audit=audit,
        funnel=charts.bars(funnel),
        reasons=tally(frames["rejects"], "stage", "reason").rows(),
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
        data={
            "rows": _json_chunks(updates, *_ROW),
            "prompts": _json_chunks(prompts, *rests, *targets),
            "documents": _json_chunks(
                frames["documents"].filter(pl.col("pmid").is_in(cited)), "pmid", "doc"
            ),
        },
    )


def _json_chunks(frame: pl.DataFrame, *columns: str | pl.Expr) -> Iterator[Markup]:
    """JSON arrays with no `<`, so that no source text can end its script element."""
    for rows in frame.iter_slices(CHUNK_ROWS):
        yield Markup(rows.select(columns).write_json().replace("<", "\\u003c"))
