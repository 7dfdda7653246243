"""An experiment's folder: its record of what was run, and the probes that were asked."""

import hashlib
import json
import platform
import re
import sys
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from ...base.about import FORMAT_VERSION, NAME, VERSION
from ...base.errors import MedkitError, redact
from ...base.files import replacing, write_json
from ...schema import BENCHMARK_NAMES
from ..task.load import Task
from ..task.selection import Selection

RECORD = "experiment.json"
_LIBRARIES = ("polars", "bm25s", "torch", "transformers", "peft", "sentence_transformers")
_SECRET = re.compile(r"(?i)(^|_)(api_?key|key|secret|password|token)$")
# A run resumes only if these are as they were. The server's address may change.
_IDENTITY = {
    "release_digest": "release",
    "selection_digest": "selection",
    "probes": "choice of probes",
    "by": "--by",
    "method": "method",
    "model": "model",
    "options": "set of options",
    "seed": "seed",
}


class Record(msgspec.Struct, kw_only=True):
    generator: str = NAME
    format_version: int = FORMAT_VERSION
    release_digest: str
    selection: dict[str, Any]
    selection_digest: str
    updates: int
    probes: list[str]
    by: str
    batches: list[str]
    method: str
    model: str | None
    base_url: str | None
    options: dict[str, Any]
    seed: int
    locality_left_out: int
    versions: dict[str, str] = {}
    finished: bool = False


def selection_entries(task: Task, selection: Selection) -> dict[str, Any]:
    """The digests are of the content, so a folder that was moved or built again still fits."""
    return {
        "release_digest": _digest(task.everything.select("id", *BENCHMARK_NAMES)),
        "selection": _as_json(asdict(selection)),
        "selection_digest": _digest(task.updates.select("id", "effective_date")),
        "updates": task.updates.height,
    }


def shown_options(options: Mapping[str, Any]) -> dict[str, Any]:
    return _as_json({key: "<hidden>" if _SECRET.search(key) else options[key] for key in options})


def loaded_versions() -> dict[str, str]:
    loaded = {
        name: str(sys.modules[name].__version__) for name in _LIBRARIES if name in sys.modules
    }
    return {NAME: VERSION, "python": platform.python_version(), **loaded}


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
    return record


def write_record(folder: Path, record: Record) -> None:
    with replacing(folder / RECORD) as scratch:
        write_json(scratch, msgspec.to_builtins(record))


def earlier_record(folder: Path, record: Record) -> Record | None:
    """The record of the run that this one resumes. Any other content of the folder is refused."""
    if not folder.exists() or (folder.is_dir() and not any(folder.glob("[!.]*"))):
        return None
    earlier = read_record(folder)
    for key, name in _IDENTITY.items():
        if getattr(earlier, key) != getattr(record, key):
            raise MedkitError(
                f"{folder} holds an experiment with another {name}, so it was left alone. "
                f"Choose another --out, or give the arguments in its {RECORD}."
            )
    return earlier


def _digest(rows: pl.DataFrame) -> str:
    digest = hashlib.sha256()
    for part in rows.sort("id").iter_slices(512):
        digest.update(part.write_ndjson().encode())
    return digest.hexdigest()


def _as_json(values: Mapping[str, Any]) -> dict[str, Any]:
    plain: dict[str, Any] = json.loads(redact(json.dumps(values, default=str)))
    return plain
