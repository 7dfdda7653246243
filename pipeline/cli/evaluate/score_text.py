"""Scores, as text for people."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ...evaluate.scoring import COUNTS
from ...evaluate.scoring.cells import (
    RUBRIC_NOTE,
    one_label_text,
    percent,
    summaries_of,
    with_interval,
    without_empty_columns,
)
from ..console import table

NAMED_IDS = 5


def score_lines(scores: Mapping[str, Any], judged: bool) -> Iterator[str]:
    sides = list(scores["files"])
    rows = [_row(name, summary, sides) for name, summary in summaries_of(scores).items()]
    yield table(without_empty_columns(rows))
    for key, parts in scores.items():
        if key.startswith("by_"):
            rows = [
                {key.replace("_", " ", 1): value} | _row(name, summary, sides)
                for value, probes in parts.items()
                for name, summary in probes.items()
            ]
            yield f"\n{table(without_empty_columns(rows))}"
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
        yield f"Nearly one label for everything: {one_label_text(scores)}."
    if scores["not_asked"]:
        yield f"Left out, since a file does not answer them: {', '.join(scores['not_asked'])}."
    if scores["unclear"] == "wrong":
        yield "A missing, unclear or refused closed reply is wrong. --items FILE shows each one."
    else:
        yield "Unclear replies are left out, which flatters a model that gives many."
    if judged:
        yield RUBRIC_NOTE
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
