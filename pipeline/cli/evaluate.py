"""medkit-eval."""

from pathlib import Path
from typing import Annotated

import typer

import medkit_build as api

from . import console
from .console import JsonOption, ReleaseArgument, make_app, show, show_json, table
from .score_text import score_lines

app = make_app("Evaluate a model on a MedKIT release.", no_args_is_help=True)

BATCHINGS = "daily|weekly|monthly|quarterly|publication"
Since = Annotated[str | None, typer.Option(metavar="DATE", help="Only updates from this day on.")]
Until = Annotated[str | None, typer.Option(metavar="DATE", help="Only updates up to this day.")]
Strict = Annotated[
    bool, typer.Option("--strict-dates", help="Cut on each update's latest evidence, where known.")
]
Conflicts = Annotated[
    str, typer.Option(metavar="all|latest|none", help="Which flagged updates to keep.")
]
Probes = Annotated[
    list[str] | None,
    typer.Option("--probe", metavar="NAME", help="Only this probe. Repeat for more."),
]
By = Annotated[str, typer.Option(metavar=BATCHINGS, help="What a batch is.")]
Concurrency = Annotated[int, typer.Option(help="Requests at a time.")]


def _selection(
    since: str | None, until: str | None, strict: bool, conflicts: str
) -> "api.Selection":
    return api.Selection(since=since, until=until, strict_dates=strict, conflicts=conflicts)


@app.command()
def batches(
    release: ReleaseArgument,
    by: By = "weekly",
    since: Since = None,
    until: Until = None,
    strict_dates: Strict = False,
    conflicts: Conflicts = "all",
    json: JsonOption = False,
) -> None:
    """List the batches in time order."""
    found = api.iter_batches(
        release, by, selection=_selection(since, until, strict_dates, conflicts)
    )
    if json:
        show_json(
            [
                {"batch": label, "updates": rows.height, "ids": rows["id"].to_list()}
                for label, rows in found
            ]
        )
    else:
        show(table({"batch": label, "updates": rows.height} for label, rows in found))


@app.command()
def export(
    release: ReleaseArgument,
    to: Annotated[
        str, typer.Option(metavar="probes|easyedit|inspect|lm-eval|beir", help="The format.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write to.")],
    by: By = "weekly",
    probes: Probes = None,
    since: Since = None,
    until: Until = None,
    strict_dates: Strict = False,
    conflicts: Conflicts = "all",
) -> None:
    """Write the probes in another tool's format."""
    selection = _selection(since, until, strict_dates, conflicts)
    for path in api.export_release(
        release, to, out, selection=selection, probes=probes or (), by=by
    ):
        show(f"Wrote {path}")


@app.command()
def run(
    release: ReleaseArgument,
    base_url: Annotated[str, typer.Option(metavar="URL", help="Such as http://127.0.0.1:8000/v1.")],
    model: Annotated[str, typer.Option(metavar="NAME", help="The model's name on that server.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="JSONL to write, or to resume.")],
    context: Annotated[
        str, typer.Option(metavar="none|oracle|bm25", help="Evidence to show first.")
    ] = "none",
    top_k: Annotated[int, typer.Option(min=1, help="Evidence texts that bm25 shows.")] = 3,
    max_tokens: Annotated[int, typer.Option(min=1, help="Longest answer.")] = 512,
    concurrency: Concurrency = 4,
    probes: Probes = None,
    since: Since = None,
    until: Until = None,
    strict_dates: Strict = False,
    conflicts: Conflicts = "all",
) -> None:
    """Ask an OpenAI-compatible server. The key, if any, is OPENAI_API_KEY."""
    counts = api.run_model(
        release,
        base_url=base_url,
        model=model,
        out=out,
        context=context,
        selection=_selection(since, until, strict_dates, conflicts),
        probes=probes or (),
        concurrency=concurrency,
        max_tokens=max_tokens,
        top_k=top_k,
    )
    show(f"{out}: {counts['asked']} new answers, {counts['kept']} from before")


@app.command()
def score(
    release: ReleaseArgument,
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
            metavar=f"group|batch|{BATCHINGS}", help="Break the scores down; batch is weekly."
        ),
    ] = None,
    concurrency: Concurrency = 4,
    probes: Probes = None,
    since: Since = None,
    until: Until = None,
    strict_dates: Strict = False,
    conflicts: Conflicts = "all",
    json: JsonOption = False,
) -> None:
    """Score two response files, and the change between them."""
    scores = api.score_responses(
        release,
        pre,
        post,
        selection=_selection(since, until, strict_dates, conflicts),
        probes=probes or (),
        by=by or (),
        judge_url=judge_url,
        judge_model=judge_model,
        concurrency=concurrency,
    )
    show_json(scores) if json else show("\n".join(score_lines(scores, judged=bool(judge_url))))


def main() -> None:
    console.run(app)
