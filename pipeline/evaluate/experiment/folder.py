"""An experiment's folder: its record, its plan and its replies."""

import io
from pathlib import Path

import msgspec
import polars as pl

from ...base.about import FORMAT_VERSION, NAME
from ...base.errors import MedkitError
from ...base.files import replacing, write_json
from ...release.read import read_part
from ..asking.store import as_table, read_lines
from .identity import Record, recorded_options
from .plan import RETENTION, Plan

RECORD = "experiment.json"


def read_record(folder: Path) -> Record:
    try:
        record = msgspec.json.decode((folder / RECORD).read_bytes(), type=Record)
    except (FileNotFoundError, NotADirectoryError, msgspec.DecodeError) as error:
        raise MedkitError(
            f"{folder} is not an experiment's folder: it has no readable {RECORD}. "
            "Name one that `medkit-eval experiment` wrote, or for --out a new one."
        ) from error
    if record.format_version > FORMAT_VERSION:
        raise MedkitError(f"{folder} was written by a newer {NAME}. Upgrade to open it.")
    if record.source is None:
        record.retention_every = RETENTION[record.by].every
        shown = {key: value for key, value in record.options.items() if value != "<hidden>"}
        record.options = recorded_options(shown, record.method)
    return record


def resumed_record(folder: Path) -> Record | None:
    """That of the run in a folder. One that got no reply does not bar a corrected command."""
    if not folder.exists() or (folder.is_dir() and not any(folder.glob("[!.]*"))):
        return None
    record = read_record(folder)
    return record if any(folder.rglob("*.jsonl")) else None


def write_record(folder: Path, record: Record) -> None:
    with replacing(folder / RECORD) as scratch:
        write_json(scratch, msgspec.to_builtins(record))


def read_plan(folder: Path) -> Plan:
    probes = read_part(folder, "probes")
    if "control_of" not in probes.columns:
        probes = probes.with_columns(control_of=pl.lit(None, pl.String))
    return Plan(probes, read_part(folder, "askings"))


def write_plan(folder: Path, plan: Plan) -> None:
    for name, frame in (("probes", plan.probes), ("askings", plan.askings)):
        # Polars would report a full disk in an error of its own.
        frame.write_parquet(content := io.BytesIO())
        with replacing(folder / f"{name}.parquet") as scratch:
            scratch.write_bytes(content.getvalue())


def read_replies(folder: Path, plan: Plan, resuming: bool = False) -> pl.DataFrame:
    """The plan's askings, each with its last reply. Where there is none, `response` is null."""
    files = [as_table([]).with_columns(file=pl.lit(""))]
    for name in plan.askings["file"].unique(maintain_order=True):
        if (folder / name).exists():
            lines = as_table(read_lines(folder / name, resuming))
            files.append(lines.with_columns(file=pl.lit(name)))
    replies = pl.concat(files).drop("context", "prompt_sha256")
    replies = replies.unique(["file", "id"], keep="last", maintain_order=True)
    digests = plan.probes.select("id", stated_digest="digest")
    foreign = replies.join(digests, ["id", "stated_digest"], "anti", maintain_order="left")
    if not foreign.is_empty():
        raise MedkitError(
            f"{folder / foreign['file'][0]} answers other questions than this experiment asks. "
            "Put the experiment's own file back, or remove this one and run the experiment again."
        )
    replies = replies.drop("stated_digest")
    return plan.askings.join(replies, ["file", "id"], "left", maintain_order="left")
