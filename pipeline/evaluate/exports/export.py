"""Writing an export into its folder."""

import json
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from ...base.choices import load_choice
from ...base.errors import MedkitError, file_errors
from ...base.files import replacing, write_json
from ...base.progress import log
from ..task.load import load_task
from ..task.outputs import require_no_input
from ..task.selection import Selection
from . import FORMATS


@file_errors()
def export_release(
    release: str | Path,
    to: str,
    out: str | Path,
    *,
    selection: Selection | None = None,
    probes: Sequence[str] = (),
    by: str = "weekly",
) -> list[Path]:
    """Write the export into the folder `out`, and return its files."""
    files_of, folder = load_choice("--to", to, FORMATS), Path(out)
    task = load_task(release, selection, probes, by)
    if task.probes.is_empty():
        raise MedkitError("No selected update has one of the probes that --probe names.")
    files = {folder / name: content for name, content in files_of(task, folder).items()}
    for path in files:
        require_no_input("--out", path, release, selection.new_since if selection else None)
    # A table without rows is not written, and neither is the task file of the same name.
    empty = [
        p.stem for p, rows in files.items() if isinstance(rows, pl.DataFrame) and not len(rows)
    ]
    for path, content in files.items():
        if path.stem not in empty:
            _write(path, content)
        elif path.exists() and _is_exported(path, content):
            path.unlink()  # It would pass for a part of this export.
        elif path.exists():
            log.warning("%s is no part of this export. It was kept, as it may be your own.", path)
    return [path for path in files if path.stem not in empty]


def _write(path: Path, content: object) -> None:
    with replacing(path) as scratch:
        if not isinstance(content, pl.DataFrame):
            write_json(scratch, content)
        elif path.suffix == ".tsv":
            content.write_csv(scratch, separator="\t")
        else:
            content.write_ndjson(scratch)


def _is_exported(path: Path, content: object) -> bool:
    """Whether the file has this content or, for a table, is just as an export would write it."""
    saved = path.read_bytes()
    try:
        if not isinstance(content, pl.DataFrame):
            return bool(json.loads(saved) == content)
        rows = pl.read_ndjson(saved, schema=content.schema)
    except (ValueError, pl.exceptions.PolarsError):
        return False
    return rows.write_ndjson().encode() == saved
