"""medkit-eval export."""

from pathlib import Path
from typing import Annotated

import typer

import medkit_build as api

from ...evaluate.exports import FORMATS
from ..console import ReleaseArgument, one_of, show
from .options import By, Probes, with_selection


@with_selection
def export(
    release: ReleaseArgument,
    selection: "api.Selection",
    to: Annotated[str, typer.Option(metavar=one_of(FORMATS), help="The format.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write to.")],
    by: By = "weekly",
    probes: Probes = None,
) -> None:
    """Write the probes in another tool's format."""
    for path in api.export_release(
        release, to, out, selection=selection, probes=probes or (), by=by
    ):
        show(f"Wrote {path}")
