"""A comparison's figures as the tables and notes that every format shows."""

from collections.abc import Iterator, Mapping
from typing import Any

from ..scoring.cells import (
    RUBRIC_NOTE,
    one_label_text,
    percent,
    summaries_of,
    with_interval,
    without_empty_columns,
)
from .names import shared_name, telling_names

Comparison = Mapping[str, Any]
Rows = list[dict[str, str]]

_GAINS = ("net", "delta", "control")
WIDE_FIGURES = (*_GAINS, "pre", "post", "final")
MEANINGS = {
    "net gain": "delta less control: what was learned, beyond coming to favour a label",
    "delta": "post less pre, which is the paper's gain",
    "control": "the gain on updates that have the same answers and were not taught",
    "pre": "the untouched model's score",
    "post": "the score straight after an update's own batch",
    "final": "the score after the last batch",
    "forgotten": "post less final, on all closed probes",
    "versus first": "this run's post less the first run's, probe by probe",
    "majority": "the score of always giving the commonest label",
    "guesser": "the score of the best rule that knows no medicine",
    "unclear": "the replies with no label, pre/post, which count as wrong",
    "change": "the retention pool's score at its last asking, less its score when taught",
}
INTERVALS = "Brackets are 95% intervals in points, clustered by study (by paper in a bare file)."


def scored_probes(comparison: Comparison) -> list[str]:
    return [name for name, each in summaries_of(comparison["runs"][0]).items() if each["n"]]


def result_rows(comparison: Comparison) -> Rows:
    """One row for each scored probe and run, without the columns that no row fills."""
    rows = [
        {
            "probe": probe,
            "run": run["name"],
            "n": str(summary["n"]),
            "net gain": with_interval(summary, "net", "+"),
            "delta": with_interval(summary, "delta", "+"),
            "control": percent(summary["control"], "+"),
            **{side: percent(summary[side]) for side in ("pre", "post", "final")},
            "versus first": with_interval(summary, "versus_first", "+"),
            "majority": percent(summary["baseline"]),
            "guesser": percent(summary["guesser_baseline"]),
            "unclear": f"{summary['pre_unclear']}/{summary['post_unclear']}",
        }
        for probe in scored_probes(comparison)
        for run in comparison["runs"]
        for summary in [summaries_of(run)[probe]]
    ]
    return without_empty_columns(rows)


def whole_askings(run: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """Those of the retention pool, but for any whose missing replies would pass for forgetting."""
    return [asking for asking in run["retention"] if asking["change"] is not None]


def retention_rows(comparison: Comparison) -> Rows:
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
        for last in whole_askings(run)[-1:]
    ]


def wide_columns(comparison: Comparison, figure: str) -> dict[str, tuple[str, str]]:
    """Each heading with its probe and figure. Delta stands in where a probe has no controls."""
    columns = {}
    for probe in scored_probes(comparison):
        if any(summaries_of(run)[probe][figure] is not None for run in comparison["runs"]):
            columns[probe] = probe, figure
        elif figure == "net":
            columns[f"{probe} (delta)"] = probe, "delta"
    return columns


def wide_figures(comparison: Comparison, figure: str) -> list[dict[str, Any]]:
    """For each method: its name, its number of seeds, and the mean and sd in each column."""
    columns = wide_columns(comparison, figure)
    groups = {name: group for group in comparison["seeds"] for name in group["runs"]}
    rows, names, fallbacks = [], [], []
    for run in comparison["runs"]:
        group = groups.get(run["name"])
        if group and run["name"] != group["runs"][0]:
            continue
        members = group["runs"] if group else [run["name"]]
        names.append((shared_name(members) or run["method"]) if group else run["name"])
        fallbacks.append(", ".join(members))
        spreads = {}
        for heading, (probe, key) in columns.items():
            alone = {"mean": summaries_of(run)[probe][key]}
            spread = group["probes"][probe][key] if group else alone
            spreads[heading] = {"mean": None, "sd": None} | (spread or {})
        rows.append({"seeds": len(members), "spreads": spreads})
    names = telling_names(names if len(set(names)) == len(names) else fallbacks)
    return [{"method": name, **row} for name, row in zip(names, rows, strict=True)]


def wide_rows(comparison: Comparison, figure: str) -> Rows:
    sign = "+" if figure in _GAINS else ""

    def cell(mean: float | None, sd: float | None) -> str:
        return percent(mean, sign).removesuffix("%") + ("" if sd is None else f" ± {sd * 100:.1f}")

    return [
        {"method": row["method"], "seeds": str(row["seeds"])}
        | {heading: cell(**spread) for heading, spread in row["spreads"].items()}
        for row in wide_figures(comparison, figure)
    ]


def cautions(comparison: Comparison, first: str) -> dict[str, list[int]]:
    """What a reader must know before trusting a run's figures, with the runs of which it is true."""
    found: dict[str, list[int]] = {}
    for number, run in enumerate(comparison["runs"]):
        texts = {
            "unanswered": f"missing replies, which count as wrong: {run['unanswered']}",
            "one_label": f"nearly one label for everything: {one_label_text(run)}",
            "differences": f"not paired with {first}, since these differ: "
            + ", ".join(run["differences"]),
            "no_control": f"updates with no control, left out of the net gain: {run['no_control']}",
            "cut_off": f"replies cut off by the token limit: {run['cut_off']}",
            "prompts_cut": f"prompts that were cut: {run['prompts_cut']}",
        }
        for key in filter(run.get, texts):
            found.setdefault(texts[key], []).append(number)
    return found


def notes(comparison: Comparison) -> Iterator[str]:
    """What is left out of all runs' figures."""
    runs = comparison["runs"]
    if left_out := max(run["locality_left_out"] for run in runs):
        yield f"{left_out} locality probes are left out, since their partner had been taught."
    locality = runs[0]["probes"].get("locality_closed")
    if locality and locality["final_n"] < locality["n"]:
        yield (
            f"The final locality score is of the {locality['final_n']} probes whose partner was "
            "never taught, so it does not compare with post."
        )
    if not_compared := max(run["not_compared"] for run in runs):
        yield f"Up to {not_compared} probes of a run are left out, since another run lacks them."
    if comparison["judged"]:
        yield RUBRIC_NOTE
    if unscored := [name for name, summary in runs[0]["probes"].items() if not summary["n"]]:
        yield (
            f"Open probes need a judge ({', '.join(unscored)}): give --judge-url and "
            "--judge-model to compare."
        )
