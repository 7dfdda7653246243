"""Finding the wanted columns in a table's header."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec

from .errors import MedkitError

# A title may stand above the header.
MAX_TITLE_LINES = 50


class Header(msgspec.Struct):
    row: int
    cells: Sequence[str]
    wanted: dict[int, str]  # the name that each wanted position gets


class NoHeader(MedkitError):
    """No row has all the required columns."""


class Columns(msgspec.Struct):
    """The columns to read, by the names that the result has."""

    required: Sequence[str]
    optional: list[str] = []
    aliases: dict[str, list[str]] = {}

    def locate(self, path: Path, rows: Iterable[Sequence[str]]) -> Header:
        """The first of the rows that has all the required columns."""
        known = {
            _spelling(alias): name
            for name in (*self.required, *self.optional)
            for alias in (name, *self.aliases.get(name, ()))
        }
        misses: list[tuple[list[str], Sequence[str]]] = []
        for number, cells in enumerate(rows):
            spellings = enumerate(map(_spelling, cells))
            wanted = {position: known[name] for position, name in spellings if name in known}
            absent = [name for name in self.required if name not in wanted.values()]
            if not absent:
                return Header(number, cells, wanted)
            misses.append((absent, cells))
        absent, cells = min(misses, key=lambda miss: len(miss[0]), default=([*self.required], []))
        seen = ", ".join(cell[:40] for cell in cells[:80] if cell) or "nothing"
        raise NoHeader(
            f"{path}: the header lacks {', '.join(absent)}.\n"
            f"  Wanted: {', '.join(self.required)}\n  Found: {seen}\n"
            "Add or rename those columns, and save text files as UTF-8."
        )


def _spelling(name: str) -> str:
    return re.sub(r"[\s._-]+", "", name).lower()
