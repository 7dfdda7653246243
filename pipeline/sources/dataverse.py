"""HemOnc's releases on Harvard Dataverse."""

import hashlib
import os
from collections.abc import Callable, Hashable
from functools import partial
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from ..base import http
from ..base.cache import cache_path, load_entry, save_entry
from ..base.download import Download, ensure
from ..base.errors import MedkitError
from ..base.files import locked
from ..base.manifest import DataverseEntry
from ..base.progress import log
from .hemonc import LAYOUTS, read_source

SERVER = "https://dataverse.harvard.edu"
DOI = "doi:10.7910/DVN/FPO4HB"
PAGE_SIZE = 100
MAX_PAGES = 200
LISTING = "files.json.gz"

Item = TypeVar("Item")


class Page(msgspec.Struct, Generic[Item], rename="camel"):
    data: list[Item]
    total_count: int | None = None


class Version(msgspec.Struct, rename="camel"):
    version_state: str
    version_number: int = 0
    version_minor_number: int = 0
    release_time: str = ""

    @property
    def number(self) -> tuple[int, int]:
        return self.version_number, self.version_minor_number


class Checksum(msgspec.Struct):
    type: str
    value: str


class DataFile(msgspec.Struct, rename="camel"):
    id: int
    filename: str
    checksum: Checksum | None = None
    original_file_name: str | None = None
    original_file_size: int | None = None


class Entry(msgspec.Struct, rename="camel"):
    data_file: DataFile
    directory_label: str = ""


def version_name(number: tuple[int, int]) -> str:
    return f"v{number[0]}.{number[1]}".removesuffix(".0")


def _version_number(name: str) -> tuple[int, int]:
    major, _, minor = name[1:].partition(".")
    return int(major), int(minor or 0)


def released_versions() -> list[Version]:
    """Newest first."""
    versions = _pages("versions", Page[Version], lambda v: v.number, excludeFiles="true")
    released = (version for version in versions if version.version_state == "RELEASED")
    return sorted(released, key=lambda version: version.number, reverse=True)


def cached_versions() -> list[str]:
    """Newest first."""
    names = (path.parent.name for path in cache_path("dataverse").glob(f"v*/{LISTING}"))
    return sorted(names, key=_version_number, reverse=True)


def fetch_version(spec: str, offline: bool) -> tuple[str, Path, DataverseEntry]:
    """Download `latest` or `v54`. Returns its name, its folder and what the manifest pins."""
    try:
        number = _version_number(_latest(offline) if spec == "latest" else spec)
        name, dotted = version_name(number), "{}.{}".format(*number)
        folder = cache_path("dataverse", name)
        with locked(folder):
            chosen = _fetch_files(dotted, folder, offline)
    except (http.Refused, http.Outage) as error:
        raise MedkitError(
            f"{error} Check the version with `medkit-build snapshots`. Or download the results, "
            f"references and indications tables from https://doi.org/{DOI[4:]} in a browser, in "
            "their original format, and pass --snapshot FOLDER."
        ) from error
    checksums = {local: msgspec.to_builtins(file.checksum) for local, file in chosen.items()}
    return name, folder, {"doi": DOI, "version": dotted, "checksums": checksums}


def _server() -> str:
    return (os.environ.get("MEDKIT_DATAVERSE_URL") or SERVER).rstrip("/")


def _latest(offline: bool) -> str:
    names = cached_versions() if offline else [version_name(v.number) for v in released_versions()]
    if not names:
        where = "in the cache. Run once without --offline" if offline else "listed. Try again later"
        raise MedkitError(f"No release of HemOnc is {where}.")
    log.info("The latest %srelease is %s", "cached " if offline else "", names[0])
    return names[0]


def _pages(
    resource: str, page_type: type[Page[Item]], key: Callable[[Item], Hashable], **query: str
) -> list[Item]:
    client = http.Client()
    url = f"{_server()}/api/datasets/:persistentId/{resource}"
    items: dict[Hashable, Item] = {}
    offset = 0
    for _ in range(MAX_PAGES):
        params = {"persistentId": DOI, "limit": PAGE_SIZE, "offset": offset, **query}
        page = client.fetch("GET", url, http.json_as(page_type), params=params)
        known = len(items)
        items |= {key(item): item for item in page.data}
        offset += len(page.data)
        # A server may shorten its pages, so only a page with nothing new is the end.
        if len(items) in (known, page.total_count):
            return list(items.values())
    raise MedkitError(f"{http.address(url)} lists over {MAX_PAGES} pages. Check the address.")


def _fetch_files(version: str, folder: Path, offline: bool) -> dict[str, DataFile]:
    chosen = cached = load_entry(folder / LISTING, dict[str, DataFile])
    if chosen is None:
        if offline:
            raise MedkitError(f"{folder} is not whole in the cache. Run once without --offline.")
        chosen = _choose(_pages(f"versions/{version}/files", Page[Entry], lambda e: e.data_file.id))
    for local, file in chosen.items():
        table = next(table for table, layout in LAYOUTS.items() if local in layout.names())
        url = f"{_server()}/api/access/datafile/{file.id}?format=original"
        ensure(Download(url, folder / local, partial(_check, table, file)), offline)
    if cached is None:
        save_entry(folder / LISTING, chosen)
    return chosen


def _choose(entries: list[Entry]) -> dict[str, DataFile]:
    """The three tables, each under a name from our own layouts and never from the server."""
    entries = sorted(entries, key=lambda e: (e.directory_label == "Tables", e.data_file.id))
    listed = {
        (entry.data_file.original_file_name or entry.data_file.filename).lower(): entry.data_file
        for entry in entries
    }
    chosen: dict[str, DataFile] = {}
    for table, layout in LAYOUTS.items():
        if not layout.needed:
            continue
        found = {name: listed[name] for name in layout.names() if name in listed}
        if not found:
            raise MedkitError(
                f"That release has no {table} table.\n  Wanted: {' or '.join(layout.files)}\n"
                f"  Found: {', '.join(sorted(listed)[:80]) or 'nothing'}\n"
                "Choose another version, or download and rename the file and pass --snapshot FOLDER."
            )
        chosen |= found
    return chosen


def _check(table: str, file: DataFile, path: Path) -> None:
    read_source(table, path)
    algorithm = file.checksum.type.lower().replace("-", "") if file.checksum else ""
    if not file.checksum or algorithm not in hashlib.algorithms_guaranteed:
        log.warning("Dataverse lists no usable checksum for %s.", file.filename)
        return
    with path.open("rb") as content:
        digest = hashlib.file_digest(content, algorithm).hexdigest()
    if digest == file.checksum.value.lower():
        return
    mismatch = f"Its {file.checksum.type} is {digest}, but Dataverse lists {file.checksum.value}."
    # The listed checksum of some ingested tables matches no download at all.
    if path.stat().st_size != file.original_file_size:
        raise MedkitError(f"{mismatch} Try again later.")
    log.warning("%s is unverified, but has the listed size. %s", file.filename, mismatch)
