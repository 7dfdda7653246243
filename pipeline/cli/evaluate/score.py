"""medkit-eval score."""

from pathlib import Path
from typing import Annotated

import typer

import medkit_build as api

from ...evaluate.task import BATCHINGS
from ..console import JsonOption, ReleaseArgument, one_of, show, show_json
from .options import Concurrency, Probes, with_selection
from .score_text import score_lines


@with_selection
def score(
    release: ReleaseArgument,
    selection: "api.Selection",
    pre: Annotated[Path, typer.Option(metavar="FILE", help="Responses before the updates.")],
    post: Annotated[Path, typer.Option(metavar="FILE", help="Responses after them.")],
    judge_url: Annotated[
        str | None, typer.Option(metavar="URL", help="A judge for open probes.")
    ] = None,
    judge_model: Annotated[
        str | None, typer.Option(metavar="NAME", help="The judge's model.")
    ] = None,
    by: Annotated[
        list[str] | None,
        typer.Option(
            metavar=one_of(["group", "batch", *BATCHINGS]),
            help="Break the scores down; batch is weekly.",
        ),
    ] = None,
    concurrency: Concurrency = 4,
    probes: Probes = None,
    json: JsonOption = False,
) -> None:
    """Score two response files, and the change between them."""
    scores = api.score_responses(
        release,
        pre,
        post,
        selection=selection,
        probes=probes or (),
        by=by or (),
        judge_url=judge_url,
        judge_model=judge_model,
        concurrency=concurrency,
    )
    show_json(scores) if json else show("\n".join(score_lines(scores, judged=bool(judge_url))))
