"""The figures of `medkit-eval score`: files of replies, set against the probes of a release."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from ...base.choices import require_choice
from ...base.errors import MedkitError, file_errors
from ...base.files import replacing
from ...base.progress import log
from ...base.spreadsheets import as_text
from ...probes import PROBE
from ...release.read import ids_of_matched_file, read_part
from ...schema import UPDATES
from ..asking.store import as_table, prompt_hash, read_lines
from ..messages import Prompt
from ..task import BATCHINGS, PROBE_CHOICES
from ..task.load import PROBE_DIGEST, Task, load_task, probe_rows
from ..task.outputs import require_no_input
from ..task.selection import Selection
from . import UNCLEAR_CHOICES
from .judge import make_judge
from .marks import as_asked, mark, one_label
from .summaries import Sides, figures, side_by_side, summaries

BREAKDOWNS = ("batch", *BATCHINGS, "year", *(column.name for column in UPDATES))
NO_VALUE = "(none)"


class ReplyFile(NamedTuple):
    replies: pl.DataFrame  # each probe that is due, with its last reply or a null `response`
    probes: set[str]  # the kinds that are known to have been asked
    account: dict[str, Any]  # of its lines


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
    judge = make_judge(judge_url, judge_model, concurrency)
    task = load_task(release, selection, probes, _batching(by))
    asked = as_asked(task)
    files = {side: _read_file(path, release, task, asked) for side, path in paths.items()}
    # A kind of probe that nothing called for, and that no file answers, was not put to the model.
    # Nor was one that only post answers put to the untouched model, or all of post would be a gain.
    put, marked, not_asked = set(task.named), {}, set()
    for side, file in files.items():
        put |= file.probes
        marked[side] = mark(file.replies.filter(pl.col("probe").is_in(put)), judge, unclear)
        not_asked |= set(file.replies["probe"].unique()) - put
    if items:
        _write_items(Path(items), marked)
    rows = side_by_side(asked, marked)
    scores = {
        **summaries(rows),
        "files": {side: file.account for side, file in files.items()},
        "one_label": one_label(marked),
        "not_asked": [name for name in PROBE if name in not_asked],
        "unclear": unclear,
        "clustered_by": "paper" if task.everything["study"].has_nulls() else "study",
    }
    if not_asked.intersection(PROBE_CHOICES["closed"]):
        scores["closed"] = None  # The easier kinds alone must not pass for all.
    for column in dict.fromkeys("batch" if name in BATCHINGS else name for name in by):
        scores[f"by_{column}"] = _breakdown(rows, task, column)
    return scores


def _read_file(path: Path, release: str | Path, task: Task, asked: pl.DataFrame) -> ReplyFile:
    """`asked` is `as_asked(task)`. Replies to other questions are refused."""
    lines = as_table(read_lines(path))
    if lines.join(asked, "id", "semi").is_empty():
        # They may be to the bare file that this release was matched to.
        update = pl.col("id").str.extract("^([^:]*)").replace(ids_of_matched_file(release))
        lines = lines.with_columns(id=update + pl.col("id").str.replace("^[^:]*", ""))
    last = lines.unique("id", keep="last", maintain_order=True)
    planned = _planned(path)
    due = asked if planned is None else asked.join(planned, "id", "semi", maintain_order="left")
    replies = due.join(last, "id", "left", maintain_order="left")
    used = replies.drop_nulls("response")
    if used.is_empty():
        found = f"its first id is {lines['id'][0]!r}" if lines.height else "it is empty"
        raise MedkitError(
            f"{path} answers none of the selected probes: {found}. Score it against the release "
            "that it was made from, or, if that is a bare file, against a build with --match FILE."
        )
    unknown = last.join(used, "id", "anti")
    if not unknown.is_empty():
        unknown = unknown.join(probe_rows(task.everything, list(PROBE)), "id", "anti")
    # A reply that was cut off and then asked for again is no repeat.
    standing = lines.filter(~pl.col("cut_off") | pl.col("id").is_last_distinct())["id"]
    problems = {
        "missing": replies.filter(pl.col("response").is_null())["id"],
        "repeated": standing.filter(standing.is_duplicated()).unique().sort(),
        "unknown": unknown["id"].sort(),
    }
    account = {
        "answered": used.height,
        "outside_selection": last.height - used.height - unknown.height,
        "unchecked": _check(path, used, task),
        **{name: {"count": len(found), "ids": found.to_list()} for name, found in problems.items()},
    }
    return ReplyFile(replies, set((used if planned is None else due)["probe"].unique()), account)


def _check(path: Path, replies: pl.DataFrame, task: Task) -> int:
    """Refuse replies to other questions. Returns how many have nothing to show it either way."""
    stated = pl.col("stated_digest")
    foreign = replies.filter(stated != PROBE_DIGEST)["id"].to_list()
    # Version 1.0 wrote only the hash of the prompt, which can be made again unless it was retrieved.
    older = replies.filter(stated.is_null(), pl.col("context").is_in(["none", "oracle"]))
    older = older.drop_nulls("prompt_sha256").join(
        task.everything.select("evidence", update_id="id"), "update_id", maintain_order="left"
    )
    for line in older.iter_rows(named=True):
        evidence = [line["evidence"]] if line["context"] == "oracle" else []
        if prompt_hash(Prompt(line["input"], evidence=evidence)) != line["prompt_sha256"]:
            foreign.append(line["id"])
    if foreign:
        raise MedkitError(
            f"{path} answers other questions than this release asks, for {len(foreign):,} probes "
            f"such as {foreign[0]}. It comes from a build with another seed, rule set, wording or "
            "version. Score it against the release that it was made from."
        )
    return replies["stated_digest"].null_count() - older.height


def _planned(path: Path) -> pl.DataFrame | None:
    """For a file of an experiment, the ids that its plan asked. No other reply is missing."""
    for folder in path.resolve().parents[:2]:
        if (folder / "askings.parquet").exists():
            name = path.resolve().relative_to(folder).as_posix()
            if not (planned := read_part(folder, "askings").filter(file=name)).is_empty():
                return planned
    return None


def _write_items(path: Path, marked: Sides) -> None:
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
    part = pl.col("part").cast(pl.String).fill_null(NO_VALUE)
    nested: dict[str, dict[str, Any]] = {}
    for summary in rows.group_by(part, "probe", maintain_order=True).agg(**figures()).to_dicts():
        nested.setdefault(summary.pop("part"), {})[summary.pop("probe")] = summary
    return nested
