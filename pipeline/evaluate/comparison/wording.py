"""A comparison's figures as the cells and notes that every format shows."""

from collections.abc import Iterator, Mapping
from typing import Any

from ..scoring.wording import RUBRIC_NOTE, percent, summaries_of, with_interval

Comparison = Mapping[str, Any]


def result_rows(comparison: Comparison) -> list[dict[str, str]]:
    runs = comparison["runs"]
    rows = []
    for probe in summaries_of(runs[0]):
        for run in runs:
            summary = summaries_of(run)[probe]
            row = {
                "probe": probe,
                "run": run["name"],
                "n": str(summary["n"]),
                "pre": percent(summary["pre"]),
                "post": percent(summary["post"]),
                "delta": with_interval(summary, "delta", "+"),
                "final": percent(summary["final"]),
            }
            if len(runs) > 1:
                row["versus first"] = with_interval(summary, "versus_first", "+", missing="-")
            row["majority"] = percent(summary["baseline"])
            row["guesser"] = percent(summary["guesser_baseline"])
            row["unclear"] = f"{summary['pre_unclear']}/{summary['post_unclear']}"
            rows.append(row)
    return rows


def retention_rows(comparison: Comparison) -> list[dict[str, str]]:
    """The last asking of each run's pool, beside what those probes scored when they were taught."""
    return [
        {
            "run": run["name"],
            "pool asked after": last["batch"],
            "n": str(last["n"]),
            "when taught": percent(last["when_taught"]),
            "then": percent(last["accuracy"]),
            "change": with_interval(last, "change", "+"),
        }
        for run in comparison["runs"]
        for last in run["retention"][-1:]
    ]


def seed_rows(comparison: Comparison) -> list[dict[str, str]]:
    def cell(spread: Mapping[str, float] | None, sign: str) -> str:
        return f"{percent(spread['mean'], sign)} ± {spread['sd'] * 100:.1f}" if spread else "-"

    return [
        {
            "probe": probe,
            "runs": ", ".join(group["runs"]),
            **{key: cell(spread, "+" if key == "delta" else "") for key, spread in figures.items()},
        }
        for group in comparison["seeds"]
        for probe, figures in group["probes"].items()
    ]


def notes(comparison: Comparison) -> Iterator[str]:
    runs = comparison["runs"]

    def most(key: str) -> int:
        return int(max(run[key] for run in runs))

    yield (
        "Pre is the untouched model, post is straight after an update's own batch, and final is "
        "after the last batch."
    )
    yield "Brackets are 95% intervals in points, clustered by study (by paper in a bare file)."
    yield "An unclear reply is wrong, and their counts are pre/post."
    if len(runs) > 1:
        yield "Versus first is this run's post less the first run's, probe by probe."
    if comparison["seeds"]:
        yield "Runs that differ only in their seed are summed up as mean ± standard deviation."
    if left_out := most("locality_left_out"):
        yield f"{left_out} locality probes are left out, since their partner had been taught."
    locality = runs[0]["probes"].get("locality_closed")
    if locality and locality["final_n"] < locality["n"]:
        yield (
            f"The final locality score is of the {locality['final_n']} probes whose partner was "
            "never taught, so it does not compare with post."
        )
    if not_compared := most("not_compared"):
        yield f"Up to {not_compared} probes of a run are left out, since another run lacks them."
    for run in runs:
        if run["unanswered"]:
            yield f"{run['name']} gave no reply {run['unanswered']} times, and each counts as wrong."
    if cut_off := max(sum(s["post_cut_off"] for s in run["probes"].values()) for run in runs):
        yield f"Up to {cut_off} of a run's post replies were cut off by the token limit."
    if comparison["judged"]:
        yield RUBRIC_NOTE
    elif any(summary["post"] is None for summary in runs[0]["probes"].values()):
        yield "Open probes need a judge: give --judge-url and --judge-model to `compare`."
