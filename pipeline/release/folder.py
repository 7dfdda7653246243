"""Build folders: recognising one, and replacing one without losing anything of the user's."""

import filecmp
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import cast

from ..base.about import FORMAT_VERSION, NAME
from ..base.errors import MedkitError
from ..base.files import locked, sha256, write_json
from ..base.manifest import Manifest
from ..base.progress import log

MANIFEST = "manifest.json"
# The hash of each file as the build wrote it. Folders from before version 1.2 have none.
WRITTEN = ".written.json"
# These are published under their own names, so an edit that was set aside would be as good as lost.
CARD = ("README.md", "ATTRIBUTION.md", "LICENSE", "croissant.json")
_DATABASE, _DATABASE_LOG = "staging/staging.duckdb", "staging/staging.duckdb.wal"
# These would mislead in the next build.
_NOT_IN_EVERY_BUILD = ("staging/match.parquet", "staging/verdicts.parquet")
# Copying a folder gives its files times that lie up to this many seconds apart.
_COPYING_TIME = 2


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
    for name in CARD:
        if (out / name).is_file() and _is_edited(out, name):
            raise MedkitError(
                f"{out / name} has changed since the build, and a new build would replace it. Move "
                f"it away or choose another --out. To keep an edit in every build, make it in a "
                f"copy of the template card/{name}.j2 and pass --templates."
            )


@contextmanager
def replacing_build(out: Path) -> Iterator[Path]:
    """Yield an empty folder that becomes `out` if the block succeeds."""
    out = out.resolve()
    draft, previous = (out.with_name(f".{out.name}.{role}") for role in ("draft", "previous"))
    with locked(out):
        _settle(out, previous, draft)
        require_replaceable(out)
        draft.mkdir()
        try:
            yield draft
            _note_written(draft)
            require_replaceable(out)
            if out.exists():
                out.rename(previous)
            draft.rename(out)
        finally:
            _settle(out, previous, draft)


def _settle(out: Path, previous: Path, draft: Path) -> None:
    """Undo or finish a swap, even one that a killed run began."""
    if previous.exists() and out.exists():
        _carry_over(previous, out)
        previous.rename(draft)  # Half deleted, it would no longer say which files are ours.
    elif previous.exists():
        previous.rename(out)
    shutil.rmtree(draft, ignore_errors=True)


def _note_written(folder: Path) -> None:
    known = cast(Manifest, read_manifest(folder))["outputs"]
    files = sorted(path for path in folder.iterdir() if path.is_file())
    write_json(folder / WRITTEN, {f.name: known.get(f.name) or sha256(f) for f in files})


def _hashes(folder: Path) -> dict[str, str]:
    try:
        return dict(json.loads((folder / WRITTEN).read_bytes()))
    except (OSError, ValueError, TypeError):
        return cast(Manifest, read_manifest(folder))["outputs"]


def _is_edited(folder: Path, name: str) -> bool:
    """A file without a hash is edited if it is newer than the manifest, which is written last."""
    if digest := _hashes(folder).get(name):
        return sha256(folder / name) != digest
    return (folder / name).stat().st_mtime > (folder / MANIFEST).stat().st_mtime + _COPYING_TIME


def _carry_over(previous: Path, out: Path) -> None:
    """Move what the user added or changed into the new build, such as responses or a .git folder."""
    paths = {*previous.glob("*"), *previous.glob("staging/*")} - {previous / "staging"}
    names = sorted(path.relative_to(previous).as_posix() for path in paths)
    set_aside = []
    for name in [name for name in names if not _is_ours(previous, out, name)]:
        target = out / name
        while os.path.lexists(target) or target == out / _DATABASE_LOG:
            target = target.with_name(f"yours_{target.name}")
        # The manifest and its hashes must stay, for a later run to finish a killed one.
        (shutil.copy2 if name == MANIFEST else os.rename)(previous / name, target)
        if target != out / name:
            set_aside.append(str(target.relative_to(out)))
    if set_aside:
        log.warning("Replaced files that may hold your changes are now %s.", ", ".join(set_aside))
    for folder in ("staging", "."):
        if (previous / folder).is_dir():
            shutil.copymode(previous / folder, out / folder)


def _is_ours(previous: Path, out: Path, name: str) -> bool:
    """Whether nothing is lost with this file of the previous build."""
    old, new = previous / name, out / name
    if not old.is_file() or (name == _DATABASE and (previous / _DATABASE_LOG).exists()):
        return False
    staged = name.startswith("staging/") and (new.exists() or name in _NOT_IN_EVERY_BUILD)
    if staged or name in _hashes(previous):
        return not _is_edited(previous, name)
    return name == WRITTEN or (new.is_file() and filecmp.cmp(old, new, shallow=False))
