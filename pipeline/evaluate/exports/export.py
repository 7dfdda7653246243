"""Writing an export into its folder."""

import json
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from ...base.choices import load_choice
from ...base.errors import file_errors
from ...base.files import replacing, sha256, write_json
from ...base.progress import log
from ..task.load import load_task
from ..task.outputs import require_no_input
from ..task.selection import Selection
from . import FILES_BY_PROBE, FORMATS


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
    selection = selection or Selection()
    task = load_task(release, selection, probes, by)
    files = files_of(task, folder)
    for name in files:
        require_no_input("--out", folder / name, release, selection.new_since)
    written = [name for name, content in files.items() if content is not None]
    for name in written:
        _write(folder / name, files[name])
    if to in FILES_BY_PROBE:
        _remove_stale(folder, to, written, [name for name in files if name not in written])
    return [folder / name for name in written]


def _write(path: Path, content: object) -> None:
    with replacing(path) as scratch:
        if not isinstance(content, pl.DataFrame):
            write_json(scratch, content)
        elif path.suffix == ".tsv":
            content.write_csv(scratch, separator="\t")
        else:
            content.write_ndjson(scratch)


def _remove_stale(folder: Path, to: str, written: list[str], stale: list[str]) -> None:
    """They would pass for a part of this export. The last one's hashes tell ours from the user's."""
    record = folder / f".medkit-{to}"
    hashes = record.read_text(errors="replace") if record.exists() else ""
    for path in filter(Path.is_file, (folder / name for name in stale)):
        if sha256(path) in hashes:
            path.unlink()
        else:
            log.warning("%s is no part of this export. It was kept, as it may be your own.", path)
    record.write_text(json.dumps({name: sha256(folder / name) for name in written}))
