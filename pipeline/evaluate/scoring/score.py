"""Scores before and after an update, and their difference."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from ...base.choices import require_choice
from ...base.errors import MedkitError, file_errors
from ...probes import PROBE
from ..asking.responses import read_responses
from ..task import BATCHINGS
from ..task.load import CLOSED, Task, load_task, probe_rows
from ..task.selection import Selection
from .marks import Judge, mark

Z_95 = 1.959964
SIDES = ("pre", "post")
BREAKDOWNS = ("group", "batch", *BATCHINGS)


@file_errors()
def score_responses(
    release: str | Path,
    pre: str | Path,
    post: str | Path,
    *,
    selection: Selection | None = None,
    probes: Sequence[str] = (),
    by: Sequence[str] = (),
    judge_url: str | None = None,
    judge_model: str | None = None,
    concurrency: int = 4,
) -> dict[str, Any]:
    """What `medkit-eval score --json` prints."""
    by = [by] if isinstance(by, str) else by
    for breakdown in by:
        require_choice("--by", breakdown, BREAKDOWNS)
    batchings = {breakdown for breakdown in by if breakdown in BATCHINGS} or {"weekly"}
    if len(batchings) > 1:
        raise MedkitError(
            f"--by takes one kind of batch at a time, not {' and '.join(sorted(batchings))}."
        )
    judge = _judge(judge_url, judge_model, concurrency)
    task = load_task(release, selection, probes, *batchings)
    detail = task.updates.select("group", "regimen", "comparator", update_id="id")
    rows = task.probes.join(detail, "update_id", maintain_order="left")
    files, replies = {}, {}
    for side, path in zip(SIDES, (pre, post), strict=True):
        replies[side], files[side] = _read(Path(path), task)
    for side in SIDES:
        marks = mark(rows.join(replies[side], "id", maintain_order="left"), judge)
        marks = marks.rename({"mark": side, "refused": f"{side}_refused"})
        rows = rows.join(marks, "id", "left", maintain_order="left")
    rows = rows.filter(pl.any_horizontal(pl.col("pre_refused", "post_refused").is_not_null()))
    scores: dict[str, Any] = {"probes": _per_probe(rows), "files": files}
    scores["closed"] = next(
        iter(_summaries(rows.filter(CLOSED).with_columns(all=0), "all").values()), None
    )
    for column in dict.fromkeys("group" if breakdown == "group" else "batch" for breakdown in by):
        nested: dict[str, dict[str, Any]] = {value: {} for value in rows[column].unique().sort()}
        for (value, probe), summary in _summaries(rows, column, "probe").items():
            nested[value][probe] = summary
        scores[f"by_{column}"] = nested
    return scores


def _judge(url: str | None, model: str | None, concurrency: int) -> Judge | None:
    if not (url or model):
        return None
    if not (url and model):
        raise MedkitError("A judge needs both --judge-url and --judge-model.")
    from .judge import judge

    return partial(judge, url=url, model=model, concurrency=concurrency)


def _read(path: Path, task: Task) -> tuple[pl.DataFrame, dict[str, Any]]:
    """A file's replies to the selected probes, and an account of its ids."""
    replies = pl.DataFrame(
        [
            (r.id.strip(), "" if r.response is None else str(r.response))
            for r in read_responses(path)
        ],
        {"id": pl.String, "response": pl.String},
        orient="row",
    )
    ids = replies["id"]
    used = replies.unique("id", keep="last").join(task.probes, "id", "semi")
    if used.is_empty():
        found = f"its first id is {ids[0]!r}" if len(ids) else "it is empty"
        raise MedkitError(
            f"{path} answers none of the selected probes: {found}. Score it against the release that "
            "it was made from (a build folder and its bare file have different ids)."
        )
    unknown = ids.filter(~ids.is_in(probe_rows(task.everything)["id"].implode())).unique().sort()
    problems = {
        "missing": task.probes.join(used, "id", "anti", maintain_order="left")["id"],
        "repeated": ids.filter(ids.is_duplicated()).unique().sort(),
        "unknown": unknown,
    }
    account = {
        name: {"count": len(found), "ids": found.to_list()} for name, found in problems.items()
    }
    unselected = ids.n_unique() - used.height - len(unknown)
    return used, {"answered": used.height, "outside_selection": unselected, **account}


def _per_probe(rows: pl.DataFrame) -> dict[str, Any]:
    summaries = _summaries(rows, "probe")
    return {name: summaries[name,] for name in PROBE if (name,) in summaries}


def _summaries(rows: pl.DataFrame, *keys: str) -> dict[tuple[Any, ...], dict[str, Any]]:
    """Means over the probes scored in both files, so that delta is post minus pre."""
    paired = pl.col("pre").is_not_null() & pl.col("post").is_not_null()
    values = {"pre": pl.col("pre"), "post": pl.col("post"), "delta": pl.col("post") - pl.col("pre")}
    figures = {"n": paired.sum()}
    columns = {}
    for name, value in values.items():
        value = pl.when(paired).then(value)
        # Probes of one update are not independent, so their errors are summed before squaring.
        columns[f"{name}_error"] = value - value.mean().over(keys)
        figures[name] = value.mean()
        figures[f"{name}_ci"] = _interval(name, value, paired)
    rows = rows.with_columns(**columns).with_columns(
        *(pl.col(error).sum().over(*keys, "update_id") for error in columns),
        leads=pl.struct(*keys, "update_id", paired.alias("paired")).is_first_distinct() & paired,
    )
    for side in SIDES:
        answered = pl.col(f"{side}_refused").is_not_null()
        figures[f"{side}_alone"] = pl.col(side).mean()
        figures[f"{side}_unscored"] = (answered & pl.col(side).is_null()).sum()
        figures[f"{side}_refusals"] = pl.col(f"{side}_refused").sum()
    figures["baseline"] = (
        pl.col("target").filter(CLOSED & paired).unique_counts().max() / paired.sum()
    )
    summary = rows.group_by(keys, maintain_order=True).agg(**figures)
    return {tuple(row.pop(key) for key in keys): row for row in summary.to_dicts()}


def _interval(name: str, value: pl.Expr, paired: pl.Expr) -> pl.Expr:
    clusters = pl.col("leads").sum().cast(pl.Float64)
    squares = (pl.col(f"{name}_error").filter("leads") ** 2).sum()
    half = Z_95 * (squares * clusters / (clusters - 1)).sqrt() / paired.sum()
    lowest = -1 if name == "delta" else 0
    bounds = ((value.mean() + sign * half).clip(lowest, 1) for sign in (-1, 1))
    return pl.when(clusters > 1).then(pl.concat_list(bounds))
