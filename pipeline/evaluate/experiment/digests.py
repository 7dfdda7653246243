"""Digests of what decides a run's replies, and is too large or too private to be stored."""

import ast
import hashlib
import inspect
import io
import json
import math
import pickle
import re
import sys
import sysconfig
import uuid
from collections.abc import Mapping
from importlib.util import resolve_name
from pathlib import Path
from types import CellType
from typing import Any

import polars as pl

from ...base.errors import redact
from . import METHODS
from .identity import MODEL_OPTIONS

LARGEST_OBJECT_BYTES = 64 * 2**20
_SECRET_NAME = re.compile(r"(?i)(key|secret|password|token|pin)$")


def rows_digest(rows: pl.DataFrame) -> str:
    digest = hashlib.sha256()
    for part in rows.sort("id").iter_slices(512):
        digest.update(part.write_ndjson().encode())
    return digest.hexdigest()


def recorded_options(options: Mapping[str, Any], method: str) -> dict[str, Any]:
    """Any text that a user's own method takes may be a secret, so it is stored as a digest."""

    def recorded(key: str, value: object) -> object:
        if isinstance(value, str) and (method in METHODS or key in MODEL_OPTIONS):
            return redact(value)
        if isinstance(value, int | float | None) and not _SECRET_NAME.search(key):
            return value if math.isfinite(value or 0) else str(value)  # JSON has no infinity.
        # A slow digest makes it costly to find a password by trying.
        digest = hashlib.pbkdf2_hmac("sha256", _written(value), key.encode(), 20_000)
        return f"digest:{digest[:8].hex()}"

    return {key: recorded(key, value) for key, value in options.items()}


def source_digest(method: object) -> str:
    """Of a class: its code, and the user's own files that this imports. Of an instance: its state too."""
    kind = method if isinstance(method, type) else type(method)
    files: dict[Path, str] = {}
    parts: list[object] = [None if method is kind else method.__getstate__()]
    for base in kind.__mro__[:-1]:
        parts += _enclosed(base)
        module = sys.modules.get(base.__module__)
        if (path := Path(getattr(module, "__file__", None) or "")).suffix == ".py":
            _add_file(files, path, getattr(module, "__package__", None) or "")
        else:  # As in a notebook.
            parts.append({name: _code_of(part) for name, part in vars(base).items()})
    return hashlib.sha256(_written([*parts, *files.values()])).hexdigest()


def _enclosed(kind: type) -> list[object]:
    """The texts and numbers that a class takes from the function that made it."""
    closures = (part.__closure__ or () for part in vars(kind).values() if inspect.isfunction(part))
    values = (cell.cell_contents for cells in closures for cell in cells if cell != CellType())
    return [value for value in values if isinstance(value, str | int | float)]


def _add_file(files: dict[Path, str], path: Path, package: str) -> None:
    """Comments and layout do not count, and an installed library's imports are not followed."""
    if path in files or not path.is_file():
        return
    tree = ast.parse(path.read_bytes())
    files[path] = ast.unparse(tree)
    if any(path.is_relative_to(sysconfig.get_path(place)) for place in ("stdlib", "purelib")):
        return
    root = path.absolute().parents[len(package.split(".")) if package else 0]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            home = resolve_name("." * node.level + (node.module or ""), package)
            names = [home, *(f"{home}.{alias.name}" for alias in node.names)]
        else:
            continue
        for name in names:
            place = root.joinpath(*name.split("."))
            _add_file(files, place.with_suffix(".py"), name.rpartition(".")[0])
            _add_file(files, place / "__init__.py", name)


def _code_of(part: object) -> object:
    part = getattr(part, "__func__", getattr(part, "fget", part))
    if inspect.isfunction(part):
        part = part.__code__
    if inspect.iscode(part):
        return [part.co_code, part.co_names, [_code_of(constant) for constant in part.co_consts]]
    return None if inspect.isdatadescriptor(part) else part


def _written(value: object) -> bytes:
    """The same bytes only for the same value. One that cannot be written equals no other."""
    try:
        return json.dumps(value, sort_keys=True, default=_pickled).encode()
    except Exception:
        return uuid.uuid4().bytes


def _pickled(value: object) -> str:
    if isinstance(value, set | frozenset):
        return repr(sorted(map(_written, value)))
    pickle.dump(value, file := _SmallFile())
    return hashlib.sha256(file.getvalue()).hexdigest()


class _SmallFile(io.BytesIO):
    """A loaded model is not worth copying."""

    def write(self, content: Any) -> int:
        if self.tell() > LARGEST_OBJECT_BYTES:
            raise OverflowError
        return super().write(content)
