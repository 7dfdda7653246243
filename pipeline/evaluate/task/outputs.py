"""Keeping what a command writes away from what it reads."""

from pathlib import Path

from ...base.errors import MedkitError
from ...release.folder import CARD, MANIFEST, WRITTEN, read_manifest

# A manifest lists the files of data, and not these.
_AROUND_THE_DATA = (MANIFEST, WRITTEN, *CARD, "report.html", "medkit_sample_100.csv")


def require_no_input(option: str, target: Path, *inputs: str | Path | None) -> None:
    """Refuse a file to write that is a folder, one of `inputs`, or a part of any build."""
    if not target.exists():
        return
    given = [Path(path) for path in inputs if path]
    folders = [*given, *target.absolute().parents[:2], *target.resolve().parents[:2]]
    kept = [*given, *(path for folder in folders for path in _built_files(folder))]
    # Files are compared, and not their names, which links and letter case can disguise.
    if target.is_dir() or any(path.exists() and path.samefile(target) for path in kept):
        raise MedkitError(f"{option} would overwrite {target}. Choose another place.")


def _built_files(folder: Path) -> list[Path]:
    if (manifest := read_manifest(folder)) is None:
        return []
    names = (*_AROUND_THE_DATA, *manifest["outputs"])
    return [*(folder / name for name in names), *folder.glob("staging/*")]
