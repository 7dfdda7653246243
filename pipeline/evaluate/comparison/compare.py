"""The figures of `medkit-eval compare`."""

import json
import statistics
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from ...base.errors import MedkitError, file_errors
from ..experiment.identity import differences
from ..experiment.plan import CONTROL_POST, CONTROL_PRE, FINAL, POST, PRE, RETENTION_FOLDER
from ..scoring.cells import summaries_of
from ..scoring.intervals import difference_interval, mean_interval, net_interval
from ..scoring.judge import make_judge
from ..scoring.marks import one_label
from ..scoring.summaries import as_reported, by_group, grouped, side_by_side
from ..task.load import OWN_CLOSED
from .runs import Run, read_runs

_SETTINGS = ("method", "model", "options", "by")
_OVER_SEEDS = ("pre", "post", "delta", "control", "net", "final")
_SIDES = {"pre": PRE, "post": POST, "final": FINAL}
# What a method is free to differ in, or what leaves each probe's post as it is.
_NO_OBSTACLE = ("seed", "choice of probes", "--retention-every")
_NO_CONTROLS = {"control": None, "net": None, "net_ci": None, "net_n": 0}
Marked = Mapping[str, pl.DataFrame]


@file_errors()
def compare_experiments(
    folders: Sequence[str | Path],
    *,
    names: Sequence[str] = (),
    judge_url: str | None = None,
    judge_model: str | None = None,
    concurrency: int = 4,
    report: str | Path | None = None,
    figures: str | Path | None = None,
) -> dict[str, Any]:
    """What `medkit-eval compare --json` prints. `report` is a page, and `figures` a folder."""
    folders = [folders] if isinstance(folders, str | Path) else folders
    judge = make_judge(judge_url, judge_model, concurrency)
    runs = read_runs([Path(folder) for folder in folders], names, judge)
    marked = _on_shared_probes(runs)
    compared = []
    for run, sides in zip(runs, marked, strict=True):
        obstacles = _obstacles(runs[0], marked[0], run, sides)
        controlled = run.probes.join(run.marked.select(id="control_of"), "id", "semi")
        counts = run.marked.select(pl.col("missing", "cut_off", "prompt_cut").sum()).row(0)
        compared.append(
            {
                "name": run.name,
                **{key: getattr(run.record, key) for key in (*_SETTINGS, "seed")},
                **_scores(run, sides, None if obstacles or run is runs[0] else marked[0]),
                **dict(zip(("unanswered", "cut_off", "prompts_cut"), counts, strict=True)),
                "differences": obstacles,
                "one_label": one_label(sides),
                "no_control": run.probes.filter(OWN_CLOSED)["update_id"].n_unique()
                - controlled["update_id"].n_unique(),
                "locality_left_out": run.record.locality_left_out,
                "not_compared": run.probes.remove("left_out").height - sides["post"].height,
                "retention": _retention(run, sides["post"]),
            }
        )
    comparison = {
        "updates": runs[0].record.updates,
        "judged": judge is not None,
        "runs": compared,
        "seeds": _over_seeds(runs, compared),
    }
    if report or figures:
        from .page import write_figures, write_page

        if report:
            write_page(Path(report), comparison)
        if figures:
            write_figures(Path(figures), comparison)
    return comparison


def _on_shared_probes(runs: Sequence[Run]) -> list[Marked]:
    """Only the probes that every run was asked, and a mark only where every run has one."""
    marked = [{side: run.marked.filter(file=file) for side, file in _SIDES.items()} for run in runs]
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


def _obstacles(first: Run, its_sides: Marked, run: Run, sides: Marked) -> list[str]:
    """What could explain a gap between a run and the first one, other than their methods."""
    theirs, ours = (each.record.of_plan() | each.record.of_model() for each in (first, run))
    found = [part for part in differences(theirs, ours) if part not in _NO_OBSTACLE]
    theirs_pre, our_pre = (each["pre"].sort("id")["mark"] for each in (its_sides, sides))
    return found if theirs_pre.equals(our_pre) else [*found, "untouched model's answers"]


def _scores(run: Run, sides: Marked, first: Marked | None) -> dict[str, Any]:
    """The figures of `score`, the net gain, and those of post to final and first run to this."""
    rows = side_by_side(run.probes, sides["pre"], sides["post"])
    own, net = by_group(rows), _net_gains(run, rows)
    at_the_end = by_group(side_by_side(run.probes, sides["post"], sides["final"]))
    against_first = (
        by_group(side_by_side(run.probes, first["post"], sides["post"])) if first else {}
    )
    left_out = dict(run.probes.group_by("probe").agg(pl.col("left_out").sum()).rows())
    for name, summary in own.items():
        end, paired = at_the_end.get(name, {}), against_first.get(name, {})
        # A reply that went missing since was not forgotten.
        change = {} if end.get("post_missing", 0) > end.get("pre_missing", 0) else end
        summary |= net.get(name, _NO_CONTROLS)
        summary |= {
            "final": end.get("post"),
            "final_n": end.get("n", 0),
            "final_ci": end.get("post_ci"),
            "final_delta": change.get("delta"),
            "final_delta_ci": change.get("delta_ci"),
            "versus_first": paired.get("delta"),
            "versus_first_ci": paired.get("delta_ci"),
            "left_out": left_out.get(name, 0),
        }
    return as_reported(own)


def _net_gains(run: Run, rows: pl.DataFrame) -> dict[str, dict[str, Any]]:
    """For each group, over those of its rows that have a control.

    A missing reply counts as wrong, which at pre or on a control would pass for a net gain.
    """
    before, after = (
        run.marked.filter(file=file).with_columns(id="control_of")
        for file in (CONTROL_PRE, CONTROL_POST)
    )
    gain = pl.col("post") - pl.col("pre")
    studies = after.select("id", control_cluster="cluster").join(run.probes, "id")
    controls = (
        grouped(side_by_side(run.probes, before, after))
        .remove(pl.col("pre_missing") | pl.col("post_missing"))
        .join(studies.select("update_id", "control_cluster").unique(), "update_id")
        .select("group", "id", "control_cluster", control=gain)
    )
    paired = (
        grouped(rows).remove("pre_missing").join(controls, ["group", "id"], maintain_order="left")
    )
    return (
        net_interval(paired, gain - pl.col("control"), ["group"])
        .join(paired.group_by("group").agg(pl.col("control").mean()), "group")
        .select("group", "control", net="mean", net_ci="ci", net_n="n")
        .rows_by_key("group", named=True, unique=True)
    )


def _retention(run: Run, post: pl.DataFrame) -> list[dict[str, Any]]:
    """Each asking of the pool, beside what the same probes scored straight after their batch."""
    rows = (
        run.marked.filter(pl.col("file").str.starts_with(RETENTION_FOLDER))
        .select("step", "id", "cluster", "mark", "missing")
        .join(
            post.select("id", when_taught="mark", missing_then="missing"),
            "id",
            maintain_order="left",
        )
    )
    now = mean_interval(rows, pl.col("mark"), ["step"])
    # A reply that went missing since was not forgotten, so such an asking shows no change.
    whole = rows.remove((pl.col("missing") & ~pl.col("missing_then")).any().over("step"))
    change = difference_interval(whole, pl.col("mark") - pl.col("when_taught"), ["step"])
    counts = rows.group_by("step").agg(pl.col("when_taught").mean(), pl.col("missing").sum())
    batches = run.probes.group_by("step").agg(pl.col("batch", "date").max())
    return (
        batches.join(now.rename({"mean": "accuracy", "ci": "accuracy_ci"}), "step")
        .join(counts, "step")
        .join(change.select("step", change="mean", change_ci="ci"), "step", "left")
        .sort("step")
        .to_dicts()
    )


def _over_seeds(runs: Sequence[Run], compared: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """The mean and standard deviation of runs that differ in their seed alone."""
    by_identity: dict[str, dict[int, Mapping[str, Any]]] = {}
    for run, figures in zip(runs, compared, strict=True):
        identity = run.record.of_run() | dict.fromkeys(_NO_OBSTACLE)
        seeds = by_identity.setdefault(json.dumps(identity, sort_keys=True), {})
        seeds.setdefault(run.record.seed, figures)
    groups = [list(seeds.values()) for seeds in by_identity.values()]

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
