"""Scores before and after an update, and their difference."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from ...base.choices import require_choice
from ...base.errors import MedkitError, file_errors
from ...base.files import replacing
from ...base.progress import log
from ...base.spreadsheets import as_text
from ...probes import PROBE
from ...schema import UPDATES
from ..task import BATCHINGS, PROBE_CHOICES
from ..task.load import Task, load_task
from ..task.outputs import require_no_input
from ..task.selection import Selection
from . import UNCLEAR_CHOICES
from .files import read_file
from .marks import as_asked, mark, one_label
from .summaries import as_reported, by_group, side_by_side, summaries

BREAKDOWNS = ("batch", *BATCHINGS, "year", *(column.name for column in UPDATES))
NO_VALUE = "(none)"


@file_errors()
def score_responses(
    release: str | Path,
    *,
    post: str | Path,
    pre: str | Path | None = None,
    selection: Selection | None = None,
    probes: Sequence[str] = (),
    by: Sequence[str] = (),
    judge_url: str | None = None,
    judge_model: str | None = None,
    concurrency: int = 4,
    unclear: str = "wrong",
    items: str | Path | None = None,
) -> dict[str, Any]:
    """What `medkit-eval score --json` prints."""
    selection = selection or Selection()
    paths = {side: Path(path) for side, path in (("pre", pre), ("post", post)) if path is not None}
    by = [by] if isinstance(by, str) else by
    require_choice("--unclear", unclear, UNCLEAR_CHOICES)
    if items:
        require_no_input("--items", Path(items), release, selection.new_since, pre, post)
    judge = None
    if judge_url or judge_model:
        from .judge import make_judge

        judge = make_judge(judge_url, judge_model, concurrency)
    task = load_task(release, selection, probes, _batching(by))
    asked = as_asked(task)
    files = {side: read_file(path, release, task, asked) for side, path in paths.items()}
    # A kind of probe that nothing called for, and that no file answers, was not put to the model.
    # Nor was one that only post answers put to the untouched model, or all of post would be a gain.
    put, marked, not_asked = set(task.named), {}, set()
    for side, file in files.items():
        put |= file.probes
        marked[side] = mark(file.replies.filter(pl.col("probe").is_in(put)), judge, unclear)
        not_asked |= set(file.replies["probe"].unique()) - put
    if items:
        _write_items(Path(items), marked)
    rows = side_by_side(asked, marked.get("pre"), marked["post"])
    figures = by_group(rows)
    if not_asked.intersection(PROBE_CHOICES["closed"]):
        figures.pop("closed", None)  # The easier kinds alone must not pass for all.
    scores = {
        **as_reported(figures),
        "files": {side: file.account for side, file in files.items()},
        "one_label": one_label(marked),
        "not_asked": [name for name in PROBE if name in not_asked],
        "unclear": unclear,
        "clustered_by": "paper" if task.everything["study"].has_nulls() else "study",
    }
    for column in dict.fromkeys("batch" if name in BATCHINGS else name for name in by):
        scores[f"by_{column}"] = _breakdown(rows, task, column)
    return scores


def _write_items(path: Path, marked: Mapping[str, pl.DataFrame]) -> None:
    """Every reply with its label and mark, as JSON lines or, if the name ends in .csv, a table."""
    asked = ("update_id", "probe", "input", "target")
    read = ("response", "cut_off", "prompt_cut", "label", "judged", "mark")
    items = pl.concat(
        rows.select("id", pl.lit(side).alias("side"), *asked, *read)
        for side, rows in marked.items()
    )
    with replacing(path) as scratch:
        if path.suffix.lower() == ".csv":
            as_text(items).write_csv(scratch)
        else:
            items.write_ndjson(scratch)


def _batching(by: Sequence[str]) -> str:
    for breakdown in by:
        require_choice("--by", breakdown, BREAKDOWNS)
    batchings = sorted({name for name in by if name in BATCHINGS} or {"weekly"})
    if len(batchings) > 1:
        raise MedkitError(f"--by takes one kind of batch at a time, not {' and '.join(batchings)}.")
    return batchings[0]


def _breakdown(rows: pl.DataFrame, task: Task, column: str) -> dict[str, dict[str, Any]]:
    """Each probe's figures for each value of a column, in the order of the values."""
    value = pl.col(column)
    if task.updates[column].is_null().all():
        log.warning("No selected update has a value for %s. A bare file lacks most detail.", column)
    if task.updates.schema[column] == pl.List:
        value = value.cast(pl.List(pl.String)).list.join(" | ").replace("", None)
    parts = task.updates.select(update_id="id", part=value)
    rows = rows.join(parts, "update_id", maintain_order="left")
    rows = rows.sort("part", nulls_last=True, maintain_order=True)
    rows = rows.with_columns(pl.col("part").cast(pl.String).fill_null(NO_VALUE))
    nested: dict[str, dict[str, Any]] = {}
    for (part, probe), summary in summaries(rows, ["part", "probe"]).items():
        nested.setdefault(part, {})[probe] = summary
    return nested
