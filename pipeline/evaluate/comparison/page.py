"""A comparison as one offline page, and its figures as SVG files."""

import base64
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...base.errors import MedkitError
from ...base.files import replacing
from ...prompts.templating import Templates
from .wording import notes, result_rows, retention_rows, seed_rows

# Okabe and Ito's colours, which people with a colour deficiency can tell apart.
COLOURS = ("#555555", "#0072b2", "#56b4e9", "#009e73", "#e69f00", "#d55e00", "#cc79a7")
DASHES = ("none", "7 4", "2 3")


def write_page(path: Path, comparison: Mapping[str, Any]) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise MedkitError(f"--report takes a name that ends in .html, and not {path}.")
    figures = {
        name: {"svg": svg, "base64": base64.b64encode(svg.encode()).decode()}
        for name, svg in _figures(comparison).items()
    }
    page = Templates().render(
        "compare/page.html.j2",
        comparison=comparison,
        figures=figures,
        results=result_rows(comparison),
        seeds=seed_rows(comparison),
        kept=retention_rows(comparison),
        notes=list(notes(comparison)),
    )
    with replacing(path) as scratch:
        scratch.write_bytes(page.encode())


def write_figures(folder: Path, comparison: Mapping[str, Any]) -> None:
    for name, svg in _figures(comparison).items():
        with replacing(folder / f"{name}.svg") as scratch:
            scratch.write_bytes(f"{svg}\n".encode())


def _figures(comparison: Mapping[str, Any]) -> dict[str, str]:
    """The figures that have something to show."""
    runs = [
        {
            **run,
            "name": "".join(letter if letter.isprintable() else " " for letter in run["name"]),
            "colour": COLOURS[number % len(COLOURS)],
            "dashes": DASHES[number // len(COLOURS) % len(DASHES)],
        }
        for number, run in enumerate(comparison["runs"])
    ]
    scored = [name for name, summary in runs[0]["probes"].items() if summary["delta"] is not None]
    templates, figures = Templates(), {}
    if scored:
        figures["gain"] = templates.render("compare/gain.svg.j2", runs=runs, probes=scored)
    if any(run["retention"] for run in runs):
        figures["retention"] = templates.render("compare/retention.svg.j2", runs=runs)
    return figures
