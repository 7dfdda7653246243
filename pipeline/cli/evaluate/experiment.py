"""medkit-eval experiment."""

from pathlib import Path
from typing import Annotated

import typer

import medkit_build as api

from ...evaluate.experiment import METHODS
from ..console import ReleaseArgument, one_of, show
from .compare import comparison_text
from .options import By, Probes, with_selection


@with_selection
def experiment(
    release: ReleaseArgument,
    selection: "api.Selection",
    method: Annotated[
        str, typer.Option(metavar=one_of([*METHODS, "module:Class"]), help="How to teach.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write, or to resume.")],
    model: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="A name on the Hub or on the server, or a folder."),
    ] = None,
    base_url: Annotated[
        str | None, typer.Option(metavar="URL", help="Ask this server, and not a local model.")
    ] = None,
    option: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="A setting of the method. Repeat for more."),
    ] = None,
    by: By = "weekly",
    seed: Annotated[
        int, typer.Option(help="Decides the controls, the pool and any training.")
    ] = 42,
    pre: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Reuse this experiment's answers of the untouched model."),
    ] = None,
    retention_every: Annotated[
        int | None,
        typer.Option(
            metavar="N", help="Ask the retention pool after every Nth batch, or 0 for never."
        ),
    ] = None,
    probes: Probes = None,
) -> None:
    """Teach a method each batch in time order, and ask the probes as it goes."""
    folder = api.run_experiment(
        release,
        method,
        out,
        model=model,
        base_url=base_url,
        options=option or (),
        selection=selection,
        probes=probes or (),
        by=by,
        seed=seed,
        pre=pre,
        retention_every=retention_every,
    )
    show(comparison_text(api.compare_experiments([folder]), "table"))
    show(f"\nThe replies are in {folder}. `medkit-eval compare` sets runs side by side.")
