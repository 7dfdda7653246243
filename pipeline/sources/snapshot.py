"""Finding a snapshot by name or path, and bringing its files to disk."""

import datetime
import os
import re
from dataclasses import dataclass
from functools import partial
from importlib.resources import files
from pathlib import Path

import msgspec
import polars as pl

from ..base.cache import cache_path
from ..base.errors import MedkitError, ServerError
from ..base.files import sha256
from ..base.manifest import Figures, InputFile, SnapshotEntry
from ..base.progress import log
from ..base.settings import convert, read_toml
from .downloads import download, is_whole
from .hemonc import TABLE_OF_FILE, find_files, read_source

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
    """A text may name a snapshot or a folder. A Path is always a folder."""
    on_dataverse = isinstance(spec, str) and DATAVERSE_NAME.fullmatch(spec)
    is_known = spec in known_names()
    if (on_dataverse or is_known) and Path.cwd() != KNOWN.resolve() and _has_tables(Path(spec)):
        raise MedkitError(
            f"{spec} names both a snapshot and a folder of tables here. Write ./{spec} for the "
            "folder, or rename the folder to get the snapshot."
        )
    if on_dataverse:
        from .dataverse import fetch_version  # Slow to import, and most builds never need it.

        folder, origin = fetch_version(str(spec), offline)
        snapshot = _checked(folder.name, folder, Settings())
        snapshot.manifest_entry["dataverse"] = origin
        return snapshot
    folder, settings = settings_path(spec).parent, read_settings(spec)
    if not folder.is_dir():
        raise MedkitError(
            f"{spec} is neither a folder nor a snapshot. Give a folder of HemOnc tables, "
            f"{', '.join(known_names())}, latest, or a Dataverse version such as v54."
        )
    if is_known and settings.url:
        folder = cache_path("snapshots", str(spec))
        _download(os.environ.get("MEDKIT_SNAPSHOT_URL") or settings.url, folder, settings, offline)
    return _checked(str(spec) if is_known else LOCAL, folder, settings)


def list_snapshots(*, offline: bool = False) -> pl.DataFrame:
    """A row for each snapshot: snapshot, state, description."""
    from .dataverse import cached_versions, released_versions, version_number

    rows = []
    for name in known_names():
        settings = read_settings(name)
        whole = all(is_whole(cache_path("snapshots", name, file)) for file in settings.files)
        state = "cached" if whole else "not downloaded"
        rows.append((name, state if settings.url else "bundled", settings.description))
    cached, days = cached_versions(), {}
    try:
        days = {} if offline else released_versions()
    except MedkitError as error:
        log.warning("Dataverse's releases are not listed: %s", error)
    for name in sorted({*days, *cached}, key=version_number, reverse=True):
        released = f", released {days[name]}" if days.get(name) else ""
        state = "cached" if name in cached else "not downloaded"
        rows.append((name, state, f"HemOnc on Dataverse{released}"))
    return pl.DataFrame(rows, ["snapshot", "state", "description"], orient="row")


def _has_tables(folder: Path) -> bool:
    try:
        return bool(find_files(folder))
    except MedkitError:
        return False


def _checked(name: str, folder: Path, settings: Settings) -> Snapshot:
    tables = find_files(folder)
    inputs = {path.name: _check_pin(path, settings) for path in tables.values()}
    for pinned in sorted(settings.sha256.keys() - inputs.keys()):
        if not (folder / pinned).is_file():
            raise MedkitError(
                f"{SETTINGS_FILE} pins {pinned}, which is not in {folder}. The tables there are "
                f"{', '.join(inputs)}. Correct the name under [sha256]."
            )
        _check_pin(folder / pinned, settings)
    return Snapshot(tables, settings, {"name": name, "sample": settings.sample, "inputs": inputs})


def _check_pin(path: Path, settings: Settings) -> InputFile:
    digest, pin = sha256(path), settings.sha256.get(path.name)
    if pin is not None and pin.lower() != digest:
        raise MedkitError(
            f"{path} has SHA-256 {digest}, but {SETTINGS_FILE} pins {pin}. "
            "Restore the file, or change the pin."
        )
    return {"sha256": digest, "bytes": path.stat().st_size, "pinned": pin is not None}


def _download(url: str, folder: Path, settings: Settings, offline: bool) -> None:
    try:
        for file in settings.files:
            check, pin = partial(read_source, TABLE_OF_FILE[file]), settings.sha256.get(file)
            download(f"{url.rstrip('/')}/{file}", folder / file, check, offline, pin)
    except ServerError as error:
        raise MedkitError(
            f"{error} Try again later, set MEDKIT_SNAPSHOT_URL to a mirror, or put "
            f"{', '.join(settings.files)} in a folder and pass --snapshot FOLDER."
        ) from error
