"""The figures of `medkit-eval compare`."""

import statistics
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from ...base.errors import MedkitError, file_errors
from ...probes import PROBE
from ..experiment.plan import RETENTION_FILE
from ..scoring.intervals import difference_interval, mean_interval
from ..scoring.judge import make_judge
from ..scoring.marks import Judge
from ..scoring.summaries import all_closed_right, overall, side_by_side, summaries
from ..scoring.wording import summaries_of
from ..task.load import OWN_CLOSED
from .runs import Run, marked_file, marked_sides, read_runs

_SETTINGS = ("method", "model", "options", "by")
_OVER_SEEDS = ("pre", "post", "delta", "final")
Marked = Mapping[str, pl.DataFrame]


@file_errors()
def compare_experiments(
    folders: Sequence[str | Path],
    *,
    judge_url: str | None = None,
    judge_model: str | None = None,
    concurrency: int = 4,
    report: str | Path | None = None,
    figures: str | Path | None = None,
) -> dict[str, Any]:
    """What `medkit-eval compare --json` prints. `report` is a page, and `figures` a folder."""
    folders = [folders] if isinstance(folders, str | Path) else folders
    runs = read_runs([Path(folder) for folder in folders])
    judge = make_judge(judge_url, judge_model, concurrency)
    marked = _on_shared_probes([marked_sides(run, judge) for run in runs])
    compared = [
        {
            "name": run.name,
            **{key: getattr(run.record, key) for key in (*_SETTINGS, "seed")},
            **_scores(run, sides, marked[0] if number else None),
            "locality_left_out": run.record.locality_left_out,
            "not_compared": run.probes.remove("left_out").height - sides["post"].height,
            "unanswered": sum(int(rows["unanswered"].sum()) for rows in sides.values()),
            "retention": _retention(run, sides["post"], judge),
        }
        for number, (run, sides) in enumerate(zip(runs, marked, strict=True))
    ]
    comparison = {
        "updates": runs[0].record.updates,
        "judged": judge is not None,
        "runs": compared,
        "seeds": _over_seeds(compared),
    }
    if report or figures:
        from .page import write_figures, write_page

        if report:
            write_page(Path(report), comparison)
        if figures:
            write_figures(Path(figures), comparison)
    return comparison


def _on_shared_probes(marked: Sequence[Marked]) -> list[Marked]:
    """Only the probes that every run was asked, and a mark only where every run has one."""
    both = [sides[side].select("id", "mark") for sides in marked for side in ("pre", "post")]
    shared = (
        pl.concat(both)
        .group_by("id")
        .agg(answers=pl.len(), scored=pl.col("mark").count() == len(both))
        .filter(answers=len(both))
    )
    if shared.is_empty():
        raise MedkitError("These runs have no probe in common. Run them with the same --probe.")

    def cut(rows: pl.DataFrame) -> pl.DataFrame:
        rows = rows.join(shared, "id", maintain_order="left")
        return rows.with_columns(mark=pl.when("scored").then("mark"))

    return [{side: cut(rows) for side, rows in sides.items()} for sides in marked]


def _scores(run: Run, sides: Marked, first: Marked | None) -> dict[str, Any]:
    """The figures of `score`, and those of two more pairs: post to final, and first run to this."""

    def figures(before: pl.DataFrame, after: pl.DataFrame) -> dict[str, Any]:
        rows = side_by_side(run.probes, {"pre": before, "post": after})
        return {name: summary for (name,), summary in summaries(rows, ["probe"]).items()} | {
            "closed": overall(rows.filter(OWN_CLOSED)),
            "all_four": overall(all_closed_right(rows)),
        }

    own = figures(sides["pre"], sides["post"])
    at_the_end = figures(sides["post"], sides["final"])
    against_first = figures(first["post"], sides["post"]) if first else {}
    left_out = dict(run.probes.group_by("probe").agg(pl.col("left_out").sum()).rows())
    for name, summary in own.items():
        if summary:
            end, paired = at_the_end.get(name) or {}, against_first.get(name) or {}
            summary |= {
                "final": end.get("post"),
                "final_n": end.get("n", 0),
                "final_ci": end.get("post_ci"),
                "versus_first": paired.get("delta"),
                "versus_first_ci": paired.get("delta_ci"),
                "left_out": left_out.get(name, 0),
            }
    probes = {name: own[name] for name in PROBE if name in own}
    return {"probes": probes, "closed": own["closed"], "all_four": own["all_four"]}


def _retention(run: Run, post: pl.DataFrame, judge: Judge | None) -> list[dict[str, Any]]:
    """Each asking of the pool, beside what the same probes scored straight after their batch."""
    curve, asked = [], set(run.askings["file"])
    for step, batch in enumerate(run.record.batches, 1):
        name = RETENTION_FILE.format(batch)
        if name not in asked:
            continue
        rows = marked_file(run, name, judge).join(
            post.select("id", when_taught="mark"), "id", maintain_order="left"
        )
        if rows.is_empty():
            continue
        now = mean_interval(rows, pl.col("mark")).row(0, named=True)
        change = difference_interval(rows, pl.col("mark") - pl.col("when_taught")).row(
            0, named=True
        )
        curve.append(
            {
                "step": step,
                "batch": batch,
                "n": now["n"],
                "accuracy": now["mean"],
                "accuracy_ci": now["ci"],
                "when_taught": rows["when_taught"].mean(),
                "change": change["mean"],
                "change_ci": change["ci"],
            }
        )
    return curve


def _over_seeds(runs: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """The mean and standard deviation of runs that differ in their seed alone."""
    groups: list[list[Mapping[str, Any]]] = []
    for run in runs:
        alike = (group for group in groups if all(group[0][key] == run[key] for key in _SETTINGS))
        if (group := next(alike, None)) is None:
            groups.append([run])
        elif run["seed"] not in [other["seed"] for other in group]:
            group.append(run)

    def spread(values: Sequence[float | None]) -> dict[str, float] | None:
        known = [value for value in values if value is not None]
        if len(known) < len(values):
            return None
        return {"mean": statistics.fmean(known), "sd": statistics.stdev(known)}

    return [
        {
            **{key: group[0][key] for key in _SETTINGS},
            "runs": [run["name"] for run in group],
            "seeds": [run["seed"] for run in group],
            "probes": {
                probe: {
                    key: spread([summaries_of(run)[probe][key] for run in group])
                    for key in _OVER_SEEDS
                }
                for probe in summaries_of(group[0])
            },
        }
        for group in groups
        if len(group) > 1
    ]
