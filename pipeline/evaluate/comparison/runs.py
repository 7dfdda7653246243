"""Reading finished experiments, and marking their replies as `score` does."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from ...base.errors import MedkitError
from ..experiment.folder import read_plan, read_record, read_replies
from ..experiment.identity import Record, differences
from ..scoring.marks import Judge, mark

# Only marking needs these, and a long run has millions of rows.
_TEXTS = ("input", "response", "answer_text", "regimen", "comparator", "endpoint")


@dataclass(frozen=True)
class Run:
    name: str
    record: Record
    probes: pl.DataFrame  # those of the plan, without the controls'
    marked: pl.DataFrame  # every asking


def read_runs(folders: Sequence[Path], names: Sequence[str], judge: Judge | None) -> list[Run]:
    """Runs of other releases or selections would differ by more than their methods."""
    if not folders:
        raise MedkitError("Name at least one experiment's folder.")
    if len({folder.resolve() for folder in folders}) < len(folders):
        raise MedkitError("A folder is named twice, and would count as two runs. Name it once.")
    if not names:
        names = [folder.resolve().name for folder in folders]
        names = [n if names.count(n) == 1 else str(f) for f, n in zip(folders, names, strict=True)]
    elif not len(folders) == len(names) == len(set(names)):
        raise MedkitError(f"Give each of the {len(folders)} folders a --name of its own, or none.")
    records = [read_record(folder) for folder in folders]
    for folder, record in zip(folders, records, strict=True):
        if not record.finished:
            raise MedkitError(f"{folder} is unfinished. Run its command again to resume it.")
        for part in differences(records[0].of_plan(), record.of_plan()):
            if part in ("release", "selection"):
                raise MedkitError(
                    f"{folders[0]} and {folder} are runs of different {part}s, so their scores do "
                    "not compare. Run both on one release, with the same selection."
                )
    return [_marked(*run, judge) for run in zip(names, folders, records, strict=True)]


def _marked(name: str, folder: Path, record: Record, judge: Judge | None) -> Run:
    plan = read_plan(folder)
    probes = plan.probes.drop("step", "update_id", "date", "batch", "left_out", "digest")
    rows = mark(read_replies(folder, plan).join(probes, "id", maintain_order="left"), judge)
    own = plan.probes.filter(pl.col("control_of").is_null())
    return Run(name, record, own, rows.drop(_TEXTS))
