"""medkit-eval compare."""

from pathlib import Path
from typing import Annotated

import typer

import medkit_build as api

from ...base.choices import require_choice
from ...evaluate.comparison.tables import WIDE_FIGURES
from ..console import JsonOption, one_of, show, show_json
from .compare_text import FORMATS, comparison_text
from .options import Concurrency, JudgeModel, JudgeUrl


def compare(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Experiments' folders.")],
    name: Annotated[
        list[str] | None,
        typer.Option(
            "--name", metavar="NAME", help="A run's short name. Give one for each folder."
        ),
    ] = None,
    format: Annotated[
        str, typer.Option(metavar=one_of(FORMATS), help="The table's form.")
    ] = "table",
    wide: Annotated[
        bool, typer.Option("--wide", help="Methods in rows and probes in columns, over seeds.")
    ] = False,
    cells: Annotated[
        str | None,
        typer.Option(metavar=one_of(WIDE_FIGURES), help="What --wide shows. [default: net]"),
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Also write a page with the figures.")
    ] = None,
    figures: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write the figures as SVG files.")
    ] = None,
    judge_url: JudgeUrl = None,
    judge_model: JudgeModel = None,
    concurrency: Concurrency = 4,
    json: JsonOption = False,
) -> None:
    """Set experiments side by side, on the same probes."""
    require_choice("--format", format, FORMATS)
    figure = cells or ("net" if wide else None)
    require_choice("--cells", figure or "net", WIDE_FIGURES)
    comparison = api.compare_experiments(
        folders,
        names=name or (),
        judge_url=judge_url,
        judge_model=judge_model,
        concurrency=concurrency,
        report=report,
        figures=figures,
    )
    show_json(comparison) if json else show(comparison_text(comparison, format, figure))
