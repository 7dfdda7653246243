"""The options that several commands of medkit-eval share."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

import medkit_build as api

from ...evaluate.task import BATCHINGS, CONFLICT_CHOICES, DATE_COLUMNS, PROBE_CHOICES
from ..console import one_of

Probes = Annotated[
    list[str] | None,
    typer.Option(
        "--probe",
        metavar=one_of(PROBE_CHOICES),
        help="Only this probe, or the four closed ones. Repeat for more.",
    ),
]
By = Annotated[str, typer.Option(metavar=one_of(BATCHINGS), help="What a batch is.")]
Concurrency = Annotated[int, typer.Option(help="Requests at a time.")]
JudgeUrl = Annotated[str | None, typer.Option(metavar="URL", help="A judge for open probes.")]
JudgeModel = Annotated[str | None, typer.Option(metavar="NAME", help="The judge's model.")]


def _selection(
    *,
    since: Annotated[
        str | None, typer.Option(metavar="DATE", help="Only updates from this day on.")
    ] = None,
    until: Annotated[
        str | None, typer.Option(metavar="DATE", help="Only what was published by this day.")
    ] = None,
    dates: Annotated[
        str | None,
        typer.Option(
            metavar=one_of(DATE_COLUMNS),
            help="Which of its papers dates an update: the first (the default), the one that "
            "reports its result, or the latest.",
        ),
    ] = None,
    strict_dates: Annotated[
        bool, typer.Option("--strict-dates", help="The same as --dates latest.")
    ] = False,
    # A list, because the parser would otherwise drop all but the last of a repeated option.
    where: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SQL",
            help='Only updates that meet this condition, such as "fold < 8". Repeat for more.',
        ),
    ] = None,
    conflicts: Annotated[
        str, typer.Option(metavar=one_of(CONFLICT_CHOICES), help="Which flagged updates to keep.")
    ] = "all",
    new_since: Annotated[
        str | None,
        typer.Option(metavar="RELEASE", help="Only updates that it lacks or answers otherwise."),
    ] = None,
) -> "api.Selection":
    if where and len(where) > 1:
        where = [f"({condition})" for condition in where]
    return api.Selection(
        since=since,
        until=until,
        dates=dates,
        strict_dates=strict_dates,
        where=" and ".join(where) if where else None,
        conflicts=conflicts,
        new_since=new_since,
    )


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
