"""HemOnc's releases on Harvard Dataverse."""

import hashlib
import os
from functools import partial
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from ..base import http
from ..base.cache import cache_path
from ..base.errors import MedkitError, ServerError
from ..base.manifest import DataverseEntry
from ..base.progress import log
from .downloads import LISTING, download, listed
from .hemonc import LAYOUTS, TABLE_OF_FILE, read_source

SERVER = "https://dataverse.harvard.edu"
DOI = "doi:10.7910/DVN/FPO4HB"
PAGE_SIZE = 100
MAX_PAGES = 200

Item = TypeVar("Item")


class Page(msgspec.Struct, Generic[Item], rename="camel"):
    data: list[Item]
    total_count: int | None = None


class Version(msgspec.Struct, frozen=True, rename="camel"):
    version_state: str
    version_number: int = 0
    version_minor_number: int = 0
    release_time: str = ""


class Checksum(msgspec.Struct, frozen=True):
    type: str
    value: str


class DataFile(msgspec.Struct, frozen=True, rename="camel"):
    id: int
    filename: str
    checksum: Checksum | None = None
    original_file_name: str | None = None
    original_file_size: int | None = None


class Entry(msgspec.Struct, frozen=True, rename="camel"):
    data_file: DataFile
    directory_label: str = ""


def version_number(name: str) -> tuple[int, int]:
    major, _, minor = name[1:].partition(".")
    return int(major), int(minor or 0)


def released_versions() -> dict[str, str]:
    """The day of each release, by its name."""
    return {
        f"v{v.version_number}.{v.version_minor_number}".removesuffix(".0"): v.release_time[:10]
        for v in _pages("versions", Page[Version], excludeFiles="true")
        if v.version_state == "RELEASED"
    }


def cached_versions() -> list[str]:
    return [path.parent.name for path in cache_path("dataverse").glob(f"v*/{LISTING}")]


def fetch_version(spec: str, offline: bool) -> tuple[Path, DataverseEntry]:
    """Download `latest` or `v54`. Returns its folder, named after it, and what the manifest pins."""
    try:
        version = "{}.{}".format(*version_number(_latest(offline) if spec == "latest" else spec))
        folder = cache_path("dataverse", f"v{version}".removesuffix(".0"))
        with listed(folder, dict[str, DataFile], partial(_choose, version), offline) as chosen:
            for name, file in chosen.items():
                url = f"{_server()}/api/access/datafile/{file.id}?format=original"
                download(url, folder / name, partial(_check, TABLE_OF_FILE[name], file), offline)
    except ServerError as error:
        raise MedkitError(
            f"{error} Check the version with `medkit-build snapshots`. Or download the results, "
            f"references and indications tables from https://doi.org/{DOI[4:]} in a browser, in "
            "their original format, and pass --snapshot FOLDER."
        ) from error
    checksums = {name: msgspec.to_builtins(file.checksum) for name, file in chosen.items()}
    return folder, {"doi": DOI, "version": version, "checksums": checksums}


def _server() -> str:
    return (os.environ.get("MEDKIT_DATAVERSE_URL") or SERVER).rstrip("/")


def _latest(offline: bool) -> str:
    names = cached_versions() if offline else released_versions()
    if not names:
        where = "in the cache. Run once without --offline" if offline else "listed. Try again later"
        raise MedkitError(f"No release of HemOnc is {where}.")
    latest = max(names, key=version_number)
    log.info("The latest %srelease is %s", "cached " if offline else "", latest)
    return latest


def _pages(resource: str, page_type: type[Page[Item]], **query: str) -> set[Item]:
    client = http.Client()
    url = f"{_server()}/api/datasets/:persistentId/{resource}"
    items: set[Item] = set()
    for _ in range(MAX_PAGES):
        known = len(items)
        params = {"persistentId": DOI, "limit": PAGE_SIZE, "offset": known, **query}
        page = client.fetch("GET", url, http.json_as(page_type), params=params)
        items.update(page.data)
        # A server may shorten its pages, so only a page with nothing new is the end.
        if len(items) in (known, page.total_count):
            return items
    raise MedkitError(f"{http.address(url)} lists over {MAX_PAGES} pages. Check the address.")


def _choose(version: str) -> dict[str, DataFile]:
    """The three tables, each under a name from our own layouts and never from the server."""
    entries = _pages(f"versions/{version}/files", Page[Entry])
    files = {
        (entry.data_file.original_file_name or entry.data_file.filename).lower(): entry.data_file
        for entry in sorted(entries, key=lambda e: (e.directory_label == "Tables", e.data_file.id))
    }
    chosen: dict[str, DataFile] = {}
    for table, layout in LAYOUTS.items():
        if not layout.needed:
            continue
        found = {name: files[name] for name in layout.names() if name in files}
        if not found:
            raise MedkitError(
                f"That release has no {table} table.\n  Wanted: {' or '.join(layout.files)}\n"
                f"  Found: {', '.join(sorted(files)[:80]) or 'nothing'}\n"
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
