"""Files that are downloaded once, and enter the cache only whole."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import requests

from . import http, tables
from .errors import MedkitError
from .files import locked, replacing, sha256
from .progress import log, progress_bar


@dataclass(frozen=True)
class Download:
    url: str
    target: Path
    # Raises MedkitError unless the file is what was asked for. Error pages fail here.
    check: Callable[[Path], object]
    pinned_sha256: str | None = None
    # Writes the file to a path, where a client other than ours fetches it.
    save: Callable[[Path], None] | None = None


def _receipt(target: Path) -> Path:
    return target.with_name(f"{target.name}.sha256")


def is_whole(target: Path, pinned_sha256: str | None = None) -> bool:
    """Whether the file still has its pinned hash, or else the one recorded at download."""
    if not (target.is_file() and _receipt(target).is_file()):
        return False
    expected = pinned_sha256.lower().encode() if pinned_sha256 else _receipt(target).read_bytes()
    return sha256(target).encode() == expected.strip()


def ensure(download: Download, offline: bool) -> Path:
    target = download.target
    with locked(target):
        if is_whole(target, download.pinned_sha256):
            return target
        state = "damaged" if target.exists() else "not in the cache"
        if offline:
            raise MedkitError(f"{target} is {state}. Run once without --offline to download it.")
        if target.exists():
            log.warning("%s does not match its checksum; downloading it again.", target)
        with replacing(target) as scratch:
            if download.save:
                download.save(scratch)
            else:
                http.Client().fetch("GET", download.url, lambda r: _save(r, scratch, target))
            digest = sha256(scratch)
            _check(download, scratch, digest)
            _receipt(target).write_bytes(f"{digest}\n".encode())
    return target


def _save(response: requests.Response, scratch: Path, target: Path) -> None:
    # A compressed reply declares its size on the wire, not the file's.
    size = None if "Content-Encoding" in response.headers else http.declared_size(response)
    with scratch.open("wb") as file, progress_bar(f"Downloading {target.name}", size) as advance:
        for chunk in http.chunks(response, tables.MAX_TABLE_BYTES):
            file.write(chunk)
            advance(len(chunk))


def _check(download: Download, scratch: Path, digest: str) -> None:
    try:
        if download.pinned_sha256 and digest != download.pinned_sha256.lower():
            raise MedkitError(f"Its SHA-256 is {digest}, not the pinned {download.pinned_sha256}.")
        download.check(scratch)
    except MedkitError as error:
        cause = str(error).replace(str(scratch), download.target.name)
        raise MedkitError(
            f"{http.address(download.url)} did not deliver {download.target.name}, "
            f"so nothing was cached. {cause}"
        ) from error
