"""Reading the TOML files that users write, with errors that name the file and the key."""

import tomllib
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from .errors import MedkitError

MAX_SETTINGS_BYTES = 10 * 2**20

Kind = TypeVar("Kind")


def read_toml(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_SETTINGS_BYTES:
        raise MedkitError(
            f"{path} is larger than the limit of {MAX_SETTINGS_BYTES >> 20} MiB. "
            "Check that it is the right file."
        )
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise MedkitError(f"{path} is not TOML in UTF-8: {error}. Correct it there.") from error


def convert(path: Path, data: dict[str, Any], kind: type[Kind]) -> Kind:
    try:
        return msgspec.convert(data, kind)
    except msgspec.ValidationError as error:
        raise MedkitError(f"{path}: {error}. Correct that key or its value.") from error
