"""Reading finished experiments, and marking their replies."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from ...base.errors import MedkitError
from ...release.read import read_part
from ..asking.responses import read_lines
from ..experiment.plan import FINAL, POST, PRE
from ..experiment.record import Record, read_record
from ..scoring.marks import Judge, mark


@dataclass(frozen=True)
class Run:
    name: str
    folder: Path
    record: Record
    # Both as in the plan.
    probes: pl.DataFrame
    askings: pl.DataFrame


def read_runs(folders: Sequence[Path]) -> list[Run]:
    """Runs of other releases or selections would differ by more than their methods."""
    if not folders:
        raise MedkitError("Name at least one experiment's folder.")
    if len({folder.resolve() for folder in folders}) < len(folders):
        raise MedkitError("A folder is named twice, and would count as two runs. Name it once.")
    names = [folder.resolve().name for folder in folders]
    runs = []
    for folder, name in zip(folders, names, strict=True):
        record = read_record(folder)
        if not record.finished:
            raise MedkitError(f"{folder} is unfinished. Run its command again to resume it.")
        shown = name if names.count(name) == 1 else str(folder)
        probes, askings = (read_part(folder, part) for part in ("probes", "askings"))
        runs.append(Run(shown, folder, record, probes, askings))
    first = runs[0]
    for run in runs[1:]:
        for key, what in (("release_digest", "releases"), ("selection_digest", "selections")):
            if getattr(run.record, key) != getattr(first.record, key):
                raise MedkitError(
                    f"{first.folder} and {run.folder} are runs of different {what}, so their "
                    "scores do not compare. Run both on one release, with the same selection."
                )
    return runs


def marked_sides(run: Run, judge: Judge | None) -> dict[str, pl.DataFrame]:
    files = {"pre": PRE, "post": POST, "final": FINAL}
    return {side: marked_file(run, name, judge) for side, name in files.items()}


def marked_file(run: Run, name: str, judge: Judge | None) -> pl.DataFrame:
    """A missing reply counts as an empty one. Leaving it out would flatter a model that collapsed."""
    path = run.folder / name
    replies = read_lines(path, missing_ok=True).unique("id", keep="last", maintain_order=True)
    asked = run.probes.join(run.askings.filter(file=name), "id", "semi", maintain_order="left")
    rows = asked.join(replies, "id", "left", maintain_order="left")
    if (rows["stated_digest"] == rows["digest"]).sum() < replies.height:
        raise MedkitError(f"{path} answers other questions than this experiment asked.")
    response = pl.col("response")
    rows = rows.with_columns(
        response.fill_null(""), pl.col("cut_off").fill_null(False), unanswered=response.is_null()
    )
    return mark(rows, judge)
