"""Scores, as text for people."""

from collections.abc import Iterator, Mapping
from typing import Any

from ..console import percent, table

NAMED_IDS = 5


def score_lines(scores: Mapping[str, Any], judged: bool) -> Iterator[str]:
    overall = scores["probes"] | ({"all closed": scores["closed"]} if scores["closed"] else {})
    yield table(_row(name, summary) for name, summary in overall.items())
    for column in ("group", "batch"):
        if parts := scores.get(f"by_{column}"):
            yield ""
            yield table(
                {column: value} | _row(name, summary)
                for value, probes in parts.items()
                for name, summary in probes.items()
            )
    yield "\nn counts the probes scored in both files. Brackets are 95% intervals, clustered by update."
    yield "Unscored and refused count pre/post. An empty reply is a refusal."
    if judged:
        yield "The judge's rubric is this project's, so open scores do not compare with the paper's."
    elif any(summary["pre_unscored"] or summary["post_unscored"] for summary in overall.values()):
        yield "Open probes and unclear replies are unscored. --judge-url and --judge-model score them."
    for side, account in scores["files"].items():
        for problem in ("missing", "repeated", "unknown"):
            if ids := account[problem]["ids"]:
                more = ", ... (--json lists all)" if len(ids) > NAMED_IDS else ""
                yield f"{side}: {len(ids)} {problem}: {', '.join(ids[:NAMED_IDS])}{more}"


def _row(name: str, summary: Mapping[str, Any]) -> dict[str, Any]:
    def figure(key: str, sign: str = "") -> str:
        if summary[key] is None:
            return "unscored"
        bounds = ", ".join(f"{bound * 100:{sign}.1f}" for bound in summary[f"{key}_ci"] or ())
        return percent(summary[key], sign) + (f" [{bounds}]" if bounds else "")

    return {
        "probe": name,
        "n": summary["n"],
        "pre": figure("pre"),
        "post": figure("post"),
        "delta": figure("delta", "+"),
        "majority": percent(summary["baseline"]),
        "unscored": f"{summary['pre_unscored']}/{summary['post_unscored']}",
        "refused": f"{summary['pre_refusals']}/{summary['post_refusals']}",
    }
