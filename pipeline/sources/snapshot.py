"""Finding a snapshot by name or path, and bringing its files to disk."""

import os
import re
from dataclasses import dataclass, field
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

import msgspec

from ..errors import MedkitError
from ..files import sha256
from ..settings import convert, read_toml
from .cache import cache_path
from .hemonc import LAYOUTS, find_files, read_source

KNOWN = Path(str(files("medkit_build.snapshots")))
SETTINGS_FILE = "snapshot.toml"
DATAVERSE_NAME = re.compile(r"latest|v\d+(\.\d+)?")
# A folder's own name is not an input, so it stays out of the build.
LOCAL = "local"

Figures = dict[str, int | float | str]


class Settings(msgspec.Struct, forbid_unknown_fields=True):
    description: str = ""
    sample: bool = False
    documents_complete: bool = False
    url: str | None = None
    files: list[str] = []
    sha256: dict[str, str] = {}
    expected: dict[str, Figures] = {}  # by rule set


@dataclass(frozen=True)
class Snapshot:
    name: str
    files: dict[str, Path]  # by table
    settings: Settings = field(default_factory=Settings)
    origin: dict[str, Any] = field(default_factory=dict)

    def describe(self) -> dict[str, Any]:
        """What the manifest says of the inputs. A folder's pins are enforced here."""
        pins = {name: pin.lower() for name, pin in self.settings.sha256.items()}
        inputs = {}
        for path in self.files.values():
            digest = sha256(path)
            if pins.get(path.name, digest) != digest:
                raise MedkitError(
                    f"{path} has SHA-256 {digest}, but {SETTINGS_FILE} pins {pins[path.name]}. "
                    "Restore the file, or change the pin."
                )
            inputs[path.name] = {
                "sha256": digest,
                "bytes": path.stat().st_size,
                "pinned": path.name in pins,
            }
        return {"name": self.name, "sample": self.settings.sample, **self.origin, "inputs": inputs}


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
        return Snapshot(name, find_files(folder), origin=origin)
    folder = settings_path(spec).parent
    if not folder.is_dir():
        raise MedkitError(
            f"{spec} is neither a folder nor a snapshot. Give a folder of HemOnc tables, "
            f"{', '.join(known_names())}, latest, or a Dataverse version such as v54."
        )
    settings = read_settings(spec)
    if spec not in known_names():
        return Snapshot(LOCAL, find_files(folder), settings)
    if settings.url:
        folder = _download(str(spec), settings, offline)
    return Snapshot(str(spec), find_files(folder), settings)


def _download(name: str, settings: Settings, offline: bool) -> Path:
    from . import http
    from .download import Download, ensure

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
