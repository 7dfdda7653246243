"""A comparison's figures as the tables and notes that every format shows."""

import re
import statistics
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..scoring import cells
from ..scoring.cells import percent, summaries_of, with_interval

Comparison = Mapping[str, Any]
Runs = Sequence[Mapping[str, Any]]
Rows = list[dict[str, str]]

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
LONGEST_SHORT_NAME = 24
# A number stays with its word, as in "lr5e-4" and "seed_1".
_PART = re.compile(r"([-_/, ]*)((?:[^-_/, ]|[-_ ](?=\d))+)")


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
    return cells.without_empty_columns(rows)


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


def spread(runs: Runs, probe: str, figure: str) -> dict[str, Any] | None:
    """The mean and standard deviation of a figure, if each of the runs has it."""
    values = [summaries_of(run)[probe][figure] for run in runs]
    if None in values:
        return None
    return {"mean": statistics.fmean(values), "sd": statistics.stdev(values) if runs[1:] else None}


def methods(comparison: Comparison) -> list[tuple[str, Runs]]:
    """The name and the runs of each row of the wide table. Runs of several seeds share one."""
    leaders = {name: group["runs"][0] for group in comparison["seeds"] for name in group["runs"]}
    rows: dict[str, list[Mapping[str, Any]]] = {}
    for run in comparison["runs"]:
        rows.setdefault(leaders.get(run["name"], run["name"]), []).append(run)
    names, in_full = [], []
    for leader, runs in rows.items():
        members = [run["name"] for run in runs]
        names.append((shared_name(members) or runs[0]["method"]) if runs[1:] else leader)
        in_full.append(", ".join(members))
    names = telling_names(names if len(set(names)) == len(names) else in_full)
    return list(zip(names, rows.values(), strict=True))


def wide_rows(comparison: Comparison, figure: str) -> Rows:
    sign = "+" if figure in ("net", "delta", "control") else ""

    def cell(mean: float | None = None, sd: float | None = None) -> str:
        return percent(mean, sign).removesuffix("%") + ("" if sd is None else f" ± {sd * 100:.1f}")

    columns = wide_columns(comparison, figure)
    return [
        {"method": name, "seeds": str(len(runs))}
        | {heading: cell(**spread(runs, *column) or {}) for heading, column in columns.items()}
        for name, runs in methods(comparison)
    ]


def cautions(comparison: Comparison, first: str) -> dict[str, list[int]]:
    """What a reader must know before trusting a run's figures, with the runs of which it is true."""
    found: dict[str, list[int]] = {}
    for number, run in enumerate(comparison["runs"]):
        texts = {
            "unanswered": f"missing replies, which count as wrong: {run['unanswered']}",
            "one_label": f"nearly one label for everything: {cells.one_label_text(run)}",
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
        yield cells.RUBRIC_NOTE
    if unscored := [name for name, summary in runs[0]["probes"].items() if not summary["n"]]:
        yield (
            f"Open probes need a judge ({', '.join(unscored)}): give --judge-url and "
            "--judge-model to compare."
        )


def shared_name(names: Sequence[str]) -> str:
    """What the names of a run's seeds have in common: "lora" for "lora_seed1" and "lora_seed2"."""
    shared = _shared_parts(names)
    return _PART.sub(lambda part: part[0] if part[2] in shared else "", names[0]).strip("-_/, ")


def telling_names(names: Sequence[str]) -> list[str]:
    """Long names without the parts that all of them have, if that still tells them apart."""
    shared = _shared_parts(names)
    short = [" ".join(p for _, p in _PART.findall(name) if p not in shared) for name in names]
    # A name with spaces was written to be read.
    wanted = shared and any(len(name) > LONGEST_SHORT_NAME and " " not in name for name in names)
    return short if wanted and all(short) and len(set(short)) == len(names) else list(names)


def _shared_parts(names: Sequence[str]) -> set[str]:
    return set.intersection(*({part for _, part in _PART.findall(name)} for name in names))
