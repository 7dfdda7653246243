"""Build folders: recognising one, and replacing one without ever leaving half of it."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import cast

from ..base.about import FORMAT_VERSION, NAME
from ..base.errors import MedkitError
from ..base.files import locked
from ..base.manifest import Manifest
from ..base.progress import log

MANIFEST = "manifest.json"
# These are ours, and would mislead in the next build.
_NOT_IN_EVERY_BUILD = ("staging/staging.duckdb.wal", "staging/match.parquet")


def read_manifest(folder: Path) -> Manifest | None:
    """The manifest, or None if `folder` is not a build folder."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
    if not isinstance(manifest, dict) or manifest.get("generator") != NAME:
        return None
    if manifest.get("format_version", 0) > FORMAT_VERSION:
        raise MedkitError(f"{folder} was written by a newer {NAME}. Upgrade to open it.")
    return cast(Manifest, manifest)


def require_replaceable(out: Path) -> None:
    if Path.cwd().is_relative_to(out.resolve()):
        raise MedkitError(
            f"A build replaces its folder, and {out} holds the working folder. Name a folder "
            "inside this one as --out, or run the command from outside it."
        )
    empty = not out.exists() or (out.is_dir() and not any(out.iterdir()))
    if not empty and read_manifest(out) is None:
        raise MedkitError(
            f"{out} exists and is not a build folder (it has no readable {MANIFEST} of {NAME}), "
            "so it was left alone. Choose another --out, or move it away."
        )


@contextmanager
def replacing_build(out: Path) -> Iterator[Path]:
    """Yield an empty folder that becomes `out` if the block succeeds."""
    out = out.resolve()
    draft, previous = (out.with_name(f".{out.name}.{role}") for role in ("draft", "previous"))
    with locked(out):
        _settle(out, previous)
        require_replaceable(out)
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        try:
            yield draft
            require_replaceable(out)
            if out.exists():
                out.rename(previous)
            draft.rename(out)
        finally:
            _settle(out, previous)
            shutil.rmtree(draft, ignore_errors=True)


def _settle(out: Path, previous: Path) -> None:
    """Undo or finish a swap, even one that a killed run began."""
    if not previous.exists():
        return
    if not out.exists():
        previous.rename(out)
        return
    _set_aside_namesakes(out, previous)
    # Files that the user added, such as responses or a .git folder, move to the new build.
    for old, new in ((previous / "staging", out / "staging"), (previous, out)):
        for entry in sorted(old.glob("*")):
            ours = entry.relative_to(previous).as_posix() in _NOT_IN_EVERY_BUILD
            if not (ours or (new / entry.name).exists()):
                entry.rename(new / entry.name)
        if old.exists():
            shutil.copymode(old, new)
    shutil.rmtree(previous)


def _set_aside_namesakes(out: Path, previous: Path) -> None:
    """A user's file may have a name that only a newer version writes."""
    old, new = read_manifest(previous), read_manifest(out)
    for name in new["outputs"].keys() - old["outputs"].keys() if old and new else ():
        if (previous / name).exists():
            (previous / name).rename(out / f"yours_{name}")
            log.warning("A build now writes %s, so your file is now yours_%s.", name, name)
