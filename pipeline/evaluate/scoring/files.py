"""A file of replies, set against the probes that it should answer."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from ...base.errors import MedkitError
from ...probes import PROBE
from ...release.read import ids_of_matched_file, read_part
from ..asking.store import as_table, prompt_hash, read_lines
from ..messages import Prompt
from ..task.load import PROBE_DIGEST, Task, probe_rows


@dataclass(frozen=True)
class ReplyFile:
    replies: pl.DataFrame  # each probe that is due, with its last reply or a null `response`
    probes: set[str]  # the kinds that are known to have been asked
    account: dict[str, Any]  # of its lines


def read_file(path: Path, release: str | Path, task: Task, asked: pl.DataFrame) -> ReplyFile:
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
