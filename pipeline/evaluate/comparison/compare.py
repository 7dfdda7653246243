"""The figures of `medkit-eval compare`: finished experiments, marked as `score` marks them."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from ...base.errors import MedkitError, file_errors
from ..experiment.folder import read_plan, read_record, read_replies
from ..experiment.identity import Record, differences
from ..experiment.plan import CONTROL_POST, CONTROL_PRE, FINAL, POST, PRE, RETENTION_FOLDER
from ..scoring.cells import summaries_of
from ..scoring.intervals import DIFFERENCE, NET, SHARE, interval
from ..scoring.judge import make_judge
from ..scoring.marks import Judge, mark, one_label
from ..scoring.summaries import Sides, side_by_side, summaries
from ..task.load import OWN_CLOSED
from ..task.outputs import require_no_input
from . import WIDE_FIGURES
from .page import write_views
from .tables import spread

_SETTINGS = ("method", "model", "options", "by")
_SIDES = {"pre": PRE, "post": POST, "final": FINAL}
# What a method is free to differ in, or what leaves each probe's post as it is.
_NO_OBSTACLE = ("seed", "choice of probes", "--retention-every")
# Only marking needs these, and a long run has millions of rows.
_TEXTS = ("input", "response", "answer_text", "regimen", "comparator", "endpoint")


class Run(NamedTuple):
    record: Record
    probes: pl.DataFrame  # those of the plan, without the controls'
    marked: pl.DataFrame  # every asking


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
    paths = [Path(folders)] if isinstance(folders, str | Path) else list(map(Path, folders))
    if report:
        require_no_input("--report", Path(report))
        if Path(report).suffix.lower() not in (".html", ".htm"):
            raise MedkitError(f"--report takes a name that ends in .html, and not {report}.")
    judge = make_judge(judge_url, judge_model, concurrency)
    names = _names(paths, names)
    runs = [_read_run(path, record, judge) for path, record in _records(paths).items()]
    shared = _on_shared_probes(runs)
    compared = []
    for name, run, sides in zip(names, runs, shared, strict=True):
        obstacles = _obstacles(runs[0], shared[0], run, sides)
        first = shared[0]["post"].clear() if obstacles or run is runs[0] else shared[0]["post"]
        closed = run.probes.filter(OWN_CLOSED)
        uncontrolled = closed.join(run.marked.select(id="control_of"), "id", "anti")
        compared.append(
            {
                "name": name,
                **{key: getattr(run.record, key) for key in (*_SETTINGS, "seed")},
                **_scores(run, {**sides, "first": first}),
                "unanswered": run.marked["missing"].sum(),
                "cut_off": run.marked["cut_off"].sum(),
                "prompts_cut": run.marked["prompt_cut"].sum(),
                "differences": obstacles,
                "one_label": one_label(sides),
                "no_control": uncontrolled["update_id"].n_unique(),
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
        write_views(comparison, report, figures)
    return comparison


def _names(folders: Sequence[Path], given: Sequence[str]) -> Sequence[str]:
    if not folders:
        raise MedkitError("Name at least one experiment's folder.")
    if len({folder.resolve() for folder in folders}) < len(folders):
        raise MedkitError("A folder is named twice, and would count as two runs. Name it once.")
    if given and not len(folders) == len(given) == len(set(given)):
        raise MedkitError(f"Give each of the {len(folders)} folders a --name of its own, or none.")
    own = [folder.resolve().name for folder in folders]
    return given or [n if own.count(n) == 1 else str(f) for f, n in zip(folders, own, strict=True)]


def _records(folders: Sequence[Path]) -> dict[Path, Record]:
    """Runs of other releases or selections would differ by more than their methods."""
    records = {folder: read_record(folder) for folder in folders}
    for folder, record in records.items():
        if not record.finished:
            raise MedkitError(f"{folder} is unfinished. Run its command again to resume it.")
        for part in differences(records[folders[0]].of_plan(), record.of_plan()):
            if part in ("release", "selection"):
                raise MedkitError(
                    f"{folders[0]} and {folder} are runs of different {part}s, so their scores do "
                    "not compare. Run both on one release, with the same selection."
                )
    return records


def _read_run(folder: Path, record: Record, judge: Judge | None) -> Run:
    plan = read_plan(folder)
    probes = plan.probes.drop("step", "update_id", "date", "batch", "left_out", "digest")
    rows = mark(read_replies(folder, plan).join(probes, "id", maintain_order="left"), judge)
    return Run(record, plan.probes.filter(pl.col("control_of").is_null()), rows.drop(_TEXTS))


def _on_shared_probes(runs: Sequence[Run]) -> list[Sides]:
    """Only the probes that every run was asked, and a mark only where every run has one."""
    both = [run.marked.filter(file=f).select("id", "mark") for run in runs for f in (PRE, POST)]
    shared = (
        pl.concat(both)
        .group_by("id")
        .agg(answers=pl.len(), scored=pl.col("mark").count() == len(both))
        .filter(answers=len(both))
    )
    if shared.is_empty():
        raise MedkitError("These runs have no probe in common. Run them with the same --probe.")

    def cut(run: Run, file: str) -> pl.DataFrame:
        rows = run.marked.filter(file=file).join(shared, "id", maintain_order="left")
        return rows.with_columns(mark=pl.when("scored").then("mark"), unscored=~pl.col("scored"))

    return [{side: cut(run, file) for side, file in _SIDES.items()} for run in runs]


def _obstacles(first: Run, its_sides: Sides, run: Run, sides: Sides) -> list[str]:
    """What could explain a gap between a run and the first one, other than their methods."""
    theirs, ours = (each.record.of_plan() | each.record.of_model() for each in (first, run))
    found = [part for part in differences(theirs, ours) if part not in _NO_OBSTACLE]
    theirs_pre, our_pre = (each["pre"].sort("id")["mark"] for each in (its_sides, sides))
    return found if theirs_pre.equals(our_pre) else [*found, "untouched model's answers"]


def _scores(run: Run, sides: Sides) -> dict[str, Any]:
    """The figures of `score`, the net gain, and the changes to final and from the first run."""
    # A missing reply counts as wrong, which at pre or on a control would pass for a net gain.
    before, after = (
        run.marked.filter(file=file, missing=False).with_columns(id="control_of")
        for file in (CONTROL_PRE, CONTROL_POST)
    )
    probes = run.probes.join(
        after.select("id", control_cluster="cluster"), "id", "left", maintain_order="left"
    )
    pre, post, final = pl.col("pre"), pl.col("post"), pl.col("final")
    control = pl.when(~pl.col("pre_missing")).then(pl.col("control_post") - pl.col("control_pre"))
    net, lead = post - pre - control, post - pl.col("first")
    scores = summaries(
        side_by_side(probes, {**sides, "control_pre": before, "control_post": after}),
        control=control.mean(),
        net=net.mean(),
        net_ci=interval(net, NET),
        net_n=net.count(),
        final=final.mean(),
        final_n=final.count(),
        final_ci=interval(final, SHARE),
        **_change_since_post("final", "final_delta"),
        versus_first=lead.mean(),
        versus_first_ci=interval(lead, DIFFERENCE),
    )
    for name, summary in summaries_of(scores).items():
        summary["left_out"] = run.probes.filter("left_out", probe=name).height
    return scores


def _retention(run: Run, post: pl.DataFrame) -> list[dict[str, Any]]:
    """Each asking of the pool, beside what the same probes scored straight after their batch."""
    askings = (
        run.marked.filter(pl.col("file").str.starts_with(RETENTION_FOLDER))
        .select("step", "id", "cluster", pool="mark", pool_missing="missing")
        .join(post.select("id", post="mark", post_missing="missing"), "id")
        .group_by("step")
        .agg(
            n=pl.len(),
            accuracy=pl.col("pool").mean(),
            accuracy_ci=interval(pl.col("pool"), SHARE),
            when_taught=pl.col("post").mean(),
            missing=pl.col("pool_missing").sum(),
            **_change_since_post("pool", "change"),
        )
    )
    batches = run.probes.group_by("step").agg(pl.col("batch", "date").max())
    return batches.join(askings, "step").sort("step").to_dicts()


def _change_since_post(side: str, name: str) -> dict[str, pl.Expr]:
    """A reply that went missing since was not forgotten, so such an asking shows no change."""
    change = pl.col(side) - pl.col("post")
    if_whole = pl.when(~(pl.col(f"{side}_missing") & ~pl.col("post_missing")).any()).then
    return {name: if_whole(change.mean()), f"{name}_ci": if_whole(interval(change, DIFFERENCE))}


def _over_seeds(runs: Sequence[Run], compared: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """The mean and standard deviation of runs that differ in their seed alone."""
    by_identity: dict[str, dict[int, Mapping[str, Any]]] = {}
    for run, figures in zip(runs, compared, strict=True):
        identity = run.record.of_run() | dict.fromkeys(_NO_OBSTACLE)
        seeds = by_identity.setdefault(json.dumps(identity, sort_keys=True), {})
        seeds.setdefault(run.record.seed, figures)
    groups = [list(seeds.values()) for seeds in by_identity.values() if len(seeds) > 1]
    return [
        {
            **{key: group[0][key] for key in _SETTINGS},
            "runs": [run["name"] for run in group],
            "seeds": [run["seed"] for run in group],
            "probes": {
                probe: {key: spread(group, probe, key) for key in WIDE_FIGURES}
                for probe in summaries_of(group[0])
            },
        }
        for group in groups
    ]
