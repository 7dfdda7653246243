"""report.html: one page, with its data inside."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl
from markupsafe import Markup

from ..base.manifest import Manifest
from ..facts import ENDPOINT_KEY
from ..probes import PROBES
from ..prompts.templating import Templates
from ..prompts.wording import shared_opening
from ..release.statistics import tally
from . import charts
from .contents import Contents
from .report_data import data_elements

TOP_ENDPOINTS = 12
_DATA = Markup("<!-- data -->")


def write_report(
    folder: Path,
    manifest: Manifest,
    contents: Contents,
    audit: Mapping[str, Any],
    templates: Templates,
) -> None:
    # Most of a prompt is an opening that its whole column shares, so that is stored once.
    openings = {
        probe.question: shared_opening(contents.prompts[probe.question]) for probe in PROBES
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
        charts=_charts(contents.updates),
        probes=[
            {
                "name": probe.name,
                "title": probe.title,
                "question": probe.question,
                "target": probe.target,
                "opening": openings[probe.question],
            }
            for probe in PROBES
        ],
        data=_DATA,
    )
    # The data is most of the page, and goes to the file without becoming a Python string.
    before, _, after = page.rpartition(_DATA)
    with (folder / "report.html").open("wb") as file:
        file.write(before.encode())
        file.writelines(data_elements(contents, openings, audit))
        file.write(after.encode())


def _charts(updates: pl.DataFrame) -> dict[str, tuple[Markup, list[Any]]]:
    """Each chart, with the counts that it shows."""
    years = dict(tally(updates.select(year=pl.col("date").str.head(4).cast(int)), "year").rows())
    counts = {
        "group": tally(updates, "group").rows(),
        "label": tally(updates, "answer").rows(),
        "endpoint": tally(updates.select(ENDPOINT_KEY), "endpoint").head(TOP_ENDPOINTS).rows(),
    }
    return {
        "year": (charts.columns(years), sorted(years.items())),
        **{name: (charts.bars(rows), rows) for name, rows in counts.items()},
    }
