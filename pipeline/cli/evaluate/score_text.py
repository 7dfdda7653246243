"""Scores, as text for people."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ...evaluate.scoring.wording import RUBRIC_NOTE, percent, summaries_of, with_interval
from ..console import table

NAMED_IDS = 5
_COUNTS = {
    "unclear": "unclear",
    "refused": "refusals",
    "cut off": "cut_off",
    "unscored": "unscored",
}


def score_lines(scores: Mapping[str, Any], judged: bool) -> Iterator[str]:
    sides = list(scores["files"])
    overall = summaries_of(scores)
    retrieved = any(row[f"{side}_recall"] is not None for row in overall.values() for side in sides)
    yield table(_row(name, summary, sides, retrieved) for name, summary in overall.items())
    for key, parts in scores.items():
        if key.startswith("by_"):
            yield ""
            yield table(
                {f"by {key.removeprefix('by_')}": value} | _row(name, summary, sides, retrieved)
                for value, probes in parts.items()
                for name, summary in probes.items()
            )
    yield ""
    yield from _notes(scores, judged)
    for side, account in scores["files"].items():
        yield from _file_notes(side, account)


def _row(
    name: str, summary: Mapping[str, Any], sides: Sequence[str], retrieved: bool
) -> dict[str, Any]:
    row = {"probe": name, "n": summary["n"]} | {
        side: with_interval(summary, side) for side in sides
    }
    if "pre" in sides:
        row["delta"] = with_interval(summary, "delta", "+")
    row["majority"] = percent(summary["baseline"])
    row["guesser"] = percent(summary["guesser_baseline"])
    for heading, count in _COUNTS.items():
        row[heading] = "/".join(str(summary[f"{side}_{count}"]) for side in sides)
    if retrieved:
        row["recall"] = "/".join(percent(summary[f"{side}_recall"]) for side in sides)
    return row


def _notes(scores: Mapping[str, Any], judged: bool) -> Iterator[str]:
    yield f"Brackets are 95% intervals, clustered by {scores['clustered_by']}."
    if "pre" in scores["files"]:
        yield "n counts the probes scored in both files. The other counts are pre/post."
    if scores["closed"] and scores["closed"]["guesser"]:
        yield (
            "The guesser is the best rule that knows no medicine; "
            f'on all closed probes it is "{scores["closed"]["guesser"]}".'
        )
    if scores["unclear"] == "wrong":
        yield "An unclear or refused reply to a closed probe is wrong. --items FILE shows each one."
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
