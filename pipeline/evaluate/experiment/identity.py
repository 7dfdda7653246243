"""A run's identity: all that decides its replies. Resuming, `--pre` and `compare` go by it.

What is too large or too private to be stored counts by its digest.
"""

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
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from types import CellType
from typing import Any

import msgspec
import polars as pl

from ...base.about import FORMAT_VERSION, NAME
from ...base.errors import redact
from ..asking.chat import server_of
from . import METHODS

# The options that decide how an untouched model answers. A built-in method's others act later.
MODEL_OPTIONS = ("max_tokens", "closed")
LARGEST_OBJECT_BYTES = 64 * 2**20
_SECRET_NAME = re.compile(r"(?i)(key|secret|password|token|pin)$")
# From what people call each part to its value. A part that an older run did not store is absent.
Identity = dict[str, Any]


class Record(msgspec.Struct, kw_only=True):
    """The content of experiment.json. Version 1.1 stored no `source`, and no option's default."""

    generator: str = NAME
    format_version: int = FORMAT_VERSION
    release_digest: str
    selection: dict[str, Any]
    selection_digest: str
    earlier_digest: str | None = None
    updates: int
    probes: list[str]
    by: str
    retention_every: int | None = None
    batches: list[str]
    method: str
    source: str | None = None
    method_revision: str | None = None
    model: str | None
    revision: str | None = None
    base_url: str | None
    options: dict[str, Any]
    seed: int
    locality_left_out: int
    versions: dict[str, str] = {}
    finished: bool = False

    def of_model(self) -> Identity:
        return {
            "model": self.model or "",
            "server": self.base_url and server_of(self.base_url),
            **({"model's revision": self.revision} if self.revision else {}),
            **{key: self.options[key] for key in MODEL_OPTIONS if key in self.options},
        }

    def of_method(self) -> Identity:
        options = {f"option {key}": value for key, value in self.options.items()}
        code = {"code or state of the method": (self.source, self.method_revision)}
        whole = {**code, "set of options": sorted(self.options)} if self.source else {}
        return {"method": self.method, **options, **whole}

    def of_plan(self) -> Identity:
        return {
            "release": self.release_digest,
            "selection": self.selection_digest,
            **({"selection before --since": self.earlier_digest} if self.source else {}),
            "choice of probes": self.probes,
            "--by": self.by,
            "--retention-every": self.retention_every,
            "seed": self.seed,
        }

    def of_run(self) -> Identity:
        return self.of_plan() | self.of_model() | self.of_method()

    @property
    def begins_as_its_model(self) -> bool:
        """Whether `of_model` is known to say all that decides the untouched model's replies."""
        return self.method in METHODS and self.source is not None and "max_tokens" in self.options


def differences(one: Mapping[str, Any], other: Mapping[str, Any]) -> list[str]:
    return [part for part in one if part in other and one[part] != other[part]]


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
    """An installed library's imports are not followed."""
    if path in files or not path.is_file():
        return
    files[path], imported = _parsed(path.read_bytes(), package)
    if any(path.is_relative_to(sysconfig.get_path(place)) for place in ("stdlib", "purelib")):
        return
    root = path.absolute().parents[len(package.split(".")) if package else 0]
    for name in imported:
        place = root.joinpath(*name.split("."))
        _add_file(files, place.with_suffix(".py"), name.rpartition(".")[0])
        _add_file(files, place / "__init__.py", name)


@cache
def _parsed(source: bytes, package: str) -> tuple[str, list[str]]:
    """A file's code without comments and layout, and what it imports that may be a module."""
    tree, names = ast.parse(source), []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            home = resolve_name("." * node.level + (node.module or ""), package)
            names += [home, *(f"{home}.{alias.name}" for alias in node.names)]
    return ast.unparse(tree), names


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
