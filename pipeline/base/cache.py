"""The user's cache. It holds downloads and verdicts only, so nothing in it goes stale."""

import gzip
import os
import zlib
from pathlib import Path
from typing import TypeVar

import msgspec

from .about import FORMAT_VERSION, NAME
from .files import replacing

Entry = TypeVar("Entry")


def cache_path(*parts: str) -> Path:
    from platformdirs import user_cache_path

    root = os.environ.get("MEDKIT_CACHE_DIR") or user_cache_path(NAME)
    return Path(root, f"v{FORMAT_VERSION}", *parts).expanduser()


def load_entry(path: Path, kind: type[Entry]) -> Entry | None:
    """The entry, or None where it is absent or damaged: gzip's checksum shows damage."""
    try:
        return msgspec.json.decode(gzip.decompress(path.read_bytes()), type=kind)
    except (FileNotFoundError, gzip.BadGzipFile, EOFError, zlib.error, msgspec.DecodeError):
        return None


def save_entry(path: Path, entry: object) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(gzip.compress(msgspec.json.encode(entry), mtime=0))
