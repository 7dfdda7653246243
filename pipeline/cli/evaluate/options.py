"""The options that several commands of medkit-eval share."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

import medkit_build as api

from ...evaluate.task import BATCHINGS, CONFLICT_CHOICES
from ...probes import PROBE
from ..console import one_of

Probes = Annotated[
    list[str] | None,
    typer.Option("--probe", metavar=one_of(PROBE), help="Only this probe. Repeat for more."),
]
By = Annotated[str, typer.Option(metavar=one_of(BATCHINGS), help="What a batch is.")]
Concurrency = Annotated[int, typer.Option(help="Requests at a time.")]


def _selection(
    *,
    since: Annotated[
        str | None, typer.Option(metavar="DATE", help="Only updates from this day on.")
    ] = None,
    until: Annotated[
        str | None, typer.Option(metavar="DATE", help="Only updates up to this day.")
    ] = None,
    strict_dates: Annotated[
        bool,
        typer.Option("--strict-dates", help="Cut on each update's latest evidence, where known."),
    ] = False,
    conflicts: Annotated[
        str, typer.Option(metavar=one_of(CONFLICT_CHOICES), help="Which flagged updates to keep.")
    ] = "all",
) -> "api.Selection":
    return api.Selection(since=since, until=until, strict_dates=strict_dates, conflicts=conflicts)


def with_selection(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of `_selection`, and pass it their result as `selection`."""
    options = inspect.signature(_selection).parameters
    own = [p for p in inspect.signature(command).parameters.values() if p.name != "selection"]

    @functools.wraps(command)
    def selecting(**arguments: Any) -> None:
        selection = _selection(**{name: arguments.pop(name) for name in options})
        command(selection=selection, **arguments)

    parameters = [*own, *options.values()]
    vars(selecting)["__signature__"] = inspect.Signature(parameters)
    selecting.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return selecting
