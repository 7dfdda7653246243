"""medkit-eval score."""

from pathlib import Path
from typing import Annotated

import typer

import medkit_build as api

from ...base.errors import MedkitError
from ...evaluate.scoring import UNCLEAR_CHOICES
from ...evaluate.task import BATCHINGS
from ..console import JsonOption, ReleaseArgument, one_of, show, show_json
from .options import Concurrency, JudgeModel, JudgeUrl, Probes, with_selection
from .score_text import score_lines


@with_selection
def score(
    release: ReleaseArgument,
    selection: "api.Selection",
    # Lists, because the parser would otherwise drop all but the last of a repeated option.
    post: Annotated[list[Path], typer.Option(metavar="FILE", help="The responses to score.")],
    pre: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="Responses from before the updates.")
    ] = None,
    unclear: Annotated[
        str,
        typer.Option(metavar=one_of(UNCLEAR_CHOICES), help="What a reply with no label counts as."),
    ] = "wrong",
    items: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write each reply, label and mark, as JSONL or CSV."),
    ] = None,
    judge_url: JudgeUrl = None,
    judge_model: JudgeModel = None,
    by: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN",
            help="Break the scores down by a detail column, such as group, or by "
            f"{', '.join(BATCHINGS)}. Repeat for more.",
        ),
    ] = None,
    concurrency: Concurrency = 4,
    probes: Probes = None,
    json: JsonOption = False,
) -> None:
    """Score a response file, and its change from an earlier one."""
    if len(post) > 1 or len(pre or ()) > 1:
        raise MedkitError(
            "score takes one --post and at most one --pre. To set several runs side by side, "
            "use `medkit-eval compare`."
        )
    scores = api.score_responses(
        release,
        pre=pre[0] if pre else None,
        post=post[0],
        selection=selection,
        probes=probes or (),
        by=by or (),
        judge_url=judge_url,
        judge_model=judge_model,
        concurrency=concurrency,
        unclear=unclear,
        items=items,
    )
    show_json(scores) if json else show("\n".join(score_lines(scores, judged=bool(judge_url))))
