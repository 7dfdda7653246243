"""A comparison as one offline page, and its figures as SVG files."""

import base64
import math
import textwrap
from collections.abc import Mapping
from datetime import date
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from ...base.files import replacing
from ...probes import PROBE
from ...prompts.templating import Templates
from ..scoring.cells import summaries_of
from . import tables

# Dark enough for a white letter. The letter tells the runs apart, and the colour only helps.
COLOURS = ("#0072b2", "#b84a00", "#007a59", "#a3478a", "#5b4bb5", "#8a6500", "#b3264a", "#4a5761")


def write_views(
    comparison: tables.Comparison, report: str | Path | None, figures: str | Path | None
) -> None:
    """`report` is the page's file, and `figures` a folder for those that have something to show."""
    templates, view = Templates(), _view(comparison)
    svgs = {
        name: templates.render(f"compare/{name}.svg.j2", **view).encode()
        for name, data in (("gain", view["columns"]), ("retention", view["days"]))
        if data
    }
    files = {Path(figures, f"{name}.svg"): svg for name, svg in svgs.items()} if figures else {}
    if report:
        files[Path(report)] = templates.render(
            "compare/page.html.j2",
            **view,
            comparison=comparison,
            downloads={name: base64.b64encode(svg).decode() for name, svg in svgs.items()},
            results=tables.result_rows(comparison),
            seeds=tables.wide_rows(comparison, "net") if comparison["seeds"] else [],
            notes=[tables.INTERVALS, *tables.notes(comparison)],
            cautions=tables.cautions(comparison, "A"),
            meanings=tables.MEANINGS,
            probes=PROBE,
        ).encode()
    for path, content in files.items():
        with replacing(path) as scratch:
            scratch.write_bytes(content)


def _view(comparison: tables.Comparison) -> dict[str, Any]:
    """The runs, best first, each with its mark, its short name and what is drawn of it."""
    columns = {
        heading: (probe, key)
        for heading, (probe, key) in tables.wide_columns(comparison, "net").items()
        if probe != "all four right"
    }
    lead = next((heading for heading in columns if heading.startswith("all closed")), None)
    columns = dict(sorted(columns.items(), key=lambda column: column[0] != lead))
    names = tables.telling_names([run["name"] for run in comparison["runs"]])
    runs = []
    for number, (run, name) in enumerate(zip(comparison["runs"], names, strict=True)):
        name = "".join(letter if letter.isprintable() else " " for letter in name)
        summaries, askings = summaries_of(run), tables.whole_askings(run)
        runs.append(
            {
                **run,
                "number": number,
                "short": name,
                "lines": textwrap.wrap(name, 28, max_lines=3, placeholder="…"),
                "mark": f"{ascii_uppercase[number % 26]}{number // 26 or ''}",
                "colour": COLOURS[number % len(COLOURS)],
                "gains": {
                    heading: _estimate(summaries[probe], key)
                    for heading, (probe, key) in columns.items()
                },
                "forgotten": _estimate(run["closed"], "final_delta", sign=-1),
                "retention": askings,
                "days": [date.fromisoformat(point["date"]) for point in askings],
            }
        )
    gains = [gain for run in runs for gain in run["gains"].values() if gain]
    days = sorted({day for run in runs for day in run["days"]})
    return {
        "runs": runs,
        "ranked": sorted(
            runs, key=lambda run: -(run["gains"].get(lead) or {"mean": -math.inf})["mean"]
        ),
        "columns": columns,
        "lead": lead,
        "scale": _scale(gains),
        "forgotten_scale": _scale([run["forgotten"] for run in runs if run["forgotten"]]),
        "days": days,
    }


def _estimate(summary: Mapping[str, Any] | None, key: str, sign: int = 1) -> dict[str, Any] | None:
    """In points."""
    if not summary or summary[key] is None:
        return None
    interval = sorted(sign * 100 * bound for bound in summary[f"{key}_ci"] or ())
    excludes_zero = bool(interval) and math.prod(interval) > 0
    return {"mean": sign * 100 * summary[key], "interval": interval, "excludes_zero": excludes_zero}


def _scale(estimates: list[dict[str, Any]]) -> tuple[int, int]:
    """Round ends that hold zero and every interval."""
    values = [0, 1, *(value for each in estimates for value in (each["mean"], *each["interval"]))]
    return 10 * math.floor(min(values) / 10), 10 * math.ceil(max(values) / 10)
