"""Finding a snapshot by name or path, and bringing its files to disk."""

import datetime
import os
import re
from dataclasses import dataclass
from functools import partial
from importlib.resources import files
from pathlib import Path

import msgspec

from ..base.cache import cache_path
from ..base.errors import MedkitError
from ..base.files import sha256
from ..base.manifest import DataverseEntry, Figures, InputFile, SnapshotEntry
from ..base.settings import convert, read_toml
from .hemonc import LAYOUTS, find_files, read_source

KNOWN = Path(str(files("medkit_build.snapshots")))
SETTINGS_FILE = "snapshot.toml"
DATAVERSE_NAME = re.compile(r"latest|v\d+(\.\d+)?")
# A folder's own name is not an input, so it stays out of the build.
LOCAL = "local"


class Settings(msgspec.Struct, forbid_unknown_fields=True):
    description: str = ""
    date: datetime.date | None = None  # of the HemOnc release
    sample: bool = False
    documents_complete: bool = False
    url: str | None = None
    files: list[str] = []
    sha256: dict[str, str] = {}
    expected: dict[str, Figures] = {}  # by rule set


@dataclass(frozen=True)
class Snapshot:
    files: dict[str, Path]  # by table
    settings: Settings
    manifest_entry: SnapshotEntry


def known_names() -> list[str]:
    return sorted(path.parent.name for path in KNOWN.glob(f"*/{SETTINGS_FILE}"))


def settings_path(spec: str | Path) -> Path:
    """Where the settings of a snapshot are, or would be. A known name wins over a folder."""
    return (KNOWN / spec if spec in known_names() else Path(spec)) / SETTINGS_FILE


def read_settings(spec: str | Path) -> Settings:
    path = settings_path(spec)
    return convert(path, read_toml(path), Settings) if path.is_file() else Settings()


def open_snapshot(spec: str | Path, offline: bool) -> Snapshot:
    if isinstance(spec, str) and DATAVERSE_NAME.fullmatch(spec):
        from .dataverse import fetch_version

        name, folder, origin = fetch_version(spec, offline)
        return _checked(name, folder, Settings(), origin)
    folder = settings_path(spec).parent
    if not folder.is_dir():
        raise MedkitError(
            f"{spec} is neither a folder nor a snapshot. Give a folder of HemOnc tables, "
            f"{', '.join(known_names())}, latest, or a Dataverse version such as v54."
        )
    settings = read_settings(spec)
    if spec not in known_names():
        return _checked(LOCAL, folder, settings)
    if settings.url:
        folder = _download(str(spec), settings, offline)
    return _checked(str(spec), folder, settings)


def _checked(
    name: str, folder: Path, settings: Settings, origin: DataverseEntry | None = None
) -> Snapshot:
    tables = find_files(folder)
    inputs = {path.name: _check_pin(path, settings) for path in tables.values()}
    for pinned in sorted(settings.sha256.keys() - inputs.keys()):
        if not (folder / pinned).is_file():
            raise MedkitError(
                f"{SETTINGS_FILE} pins {pinned}, which is not in {folder}. The tables there are "
                f"{', '.join(inputs)}. Correct the name under [sha256]."
            )
        _check_pin(folder / pinned, settings)
    entry: SnapshotEntry = {"name": name, "sample": settings.sample, "inputs": inputs}
    if origin:
        entry["dataverse"] = origin
    return Snapshot(tables, settings, entry)


def _check_pin(path: Path, settings: Settings) -> InputFile:
    digest, pin = sha256(path), settings.sha256.get(path.name)
    if pin is not None and pin.lower() != digest:
        raise MedkitError(
            f"{path} has SHA-256 {digest}, but {SETTINGS_FILE} pins {pin}. "
            "Restore the file, or change the pin."
        )
    return {"sha256": digest, "bytes": path.stat().st_size, "pinned": pin is not None}


def _download(name: str, settings: Settings, offline: bool) -> Path:
    from ..base import http
    from ..base.download import Download, ensure

    base = (os.environ.get("MEDKIT_SNAPSHOT_URL") or settings.url or "").rstrip("/")
    folder = cache_path("snapshots", name)
    for file in settings.files:
        table = next(table for table, layout in LAYOUTS.items() if file in layout.names())
        check = partial(read_source, table)
        try:
            ensure(
                Download(f"{base}/{file}", folder / file, check, settings.sha256.get(file)), offline
            )
        except (http.Outage, http.Refused) as error:
            raise MedkitError(
                f"{error} Try again later, set MEDKIT_SNAPSHOT_URL to a mirror, or put "
                f"{', '.join(settings.files)} in a folder and pass --snapshot FOLDER."
            ) from error
    return folder
