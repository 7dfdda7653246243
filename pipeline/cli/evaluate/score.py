"""medkit-eval score, and its figures as text for people."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

import medkit_build as api

from ...base.errors import MedkitError
from ...evaluate.scoring import COUNTS, UNCLEAR_CHOICES, cells
from ...evaluate.scoring.cells import percent, with_interval
from ...evaluate.task import BATCHINGS
from ..console import JsonOption, ReleaseArgument, one_of, show, show_json, table
from .options import Concurrency, JudgeModel, JudgeUrl, Probes, with_selection

NAMED_IDS = 5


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
    show_json(scores) if json else show("\n".join(_lines(scores, judged=bool(judge_url))))


def _lines(scores: Mapping[str, Any], judged: bool) -> Iterator[str]:
    sides = list(scores["files"])
    rows = [_row(name, summary, sides) for name, summary in cells.summaries_of(scores).items()]
    yield table(cells.without_empty_columns(rows))
    for key, parts in scores.items():
        if key.startswith("by_"):
            rows = [
                {key.replace("_", " ", 1): value} | _row(name, summary, sides)
                for value, probes in parts.items()
                for name, summary in probes.items()
            ]
            yield f"\n{table(cells.without_empty_columns(rows))}"
    yield ""
    yield from _notes(scores, judged)
    for side, account in scores["files"].items():
        yield from _file_notes(side, account)


def _row(name: str, summary: Mapping[str, Any], sides: Sequence[str]) -> dict[str, Any]:
    return {
        "probe": name,
        "n": summary["n"],
        **{side: with_interval(summary, side, missing="unscored") for side in sides},
        "delta": with_interval(summary, "delta", "+"),
        "majority": percent(summary["baseline"]),
        "guesser": percent(summary["guesser_baseline"]),
        **{
            count.replace("_", " "): "/".join(str(summary[f"{side}_{count}"]) for side in sides)
            for count in COUNTS
        },
        "recall": "/".join(percent(summary[f"{side}_recall"]) for side in sides),
    }


def _notes(scores: Mapping[str, Any], judged: bool) -> Iterator[str]:
    yield f"Brackets are 95% intervals, clustered by {scores['clustered_by']}."
    if "pre" in scores["files"]:
        yield "n counts the probes scored in both files. The other counts are pre/post."
    if scores["closed"] and scores["closed"]["guesser"]:
        yield (
            "The guesser is the best rule that knows no medicine; "
            f'on all closed probes it is "{scores["closed"]["guesser"]}".'
        )
    if scores["one_label"]:
        yield f"Nearly one label for everything: {cells.one_label_text(scores)}."
    if scores["not_asked"]:
        yield f"Left out, since a file does not answer them: {', '.join(scores['not_asked'])}."
    if scores["unclear"] == "wrong":
        yield "A missing, unclear or refused closed reply is wrong. --items FILE shows each one."
    else:
        yield "Unclear replies are left out, which flatters a model that gives many."
    if judged:
        yield cells.RUBRIC_NOTE
    elif any(row["post_unscored"] or row["post_unclear"] for row in scores["probes"].values()):
        yield "A judge (--judge-url, --judge-model) grades open probes and reads unclear replies."


def _file_notes(side: str, account: Mapping[str, Any]) -> Iterator[str]:
    for problem in ("missing", "repeated", "unknown"):
        if ids := account[problem]["ids"]:
            more = ", ... (--json lists all)" if len(ids) > NAMED_IDS else ""
            yield f"{side}: {len(ids)} {problem}: {', '.join(ids[:NAMED_IDS])}{more}"
    if account["outside_selection"]:
        yield f"{side}: {account['outside_selection']} answers are to probes that are not selected."
    if account["unchecked"]:
        yield (
            f"{side}: {account['unchecked']} answers have no digest, "
            "so nothing shows that they answer this release's questions."
        )
