"""Finding the wanted columns in a table's header."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .errors import MedkitError
from .progress import log

# A title may stand above the header.
MAX_TITLE_LINES = 50

Row = Sequence[str | None]


@dataclass(frozen=True)
class Columns:
    """The columns to read, by the names that the result has."""

    required: Sequence[str]
    optional: Sequence[str] = ()
    aliases: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def absent_from(self, row: Row) -> list[str]:
        found = self._names_in(row)
        return [name for name in self.required if name not in found]

    def locate(self, path: Path, rows: Sequence[Row]) -> tuple[int, dict[str, int]]:
        """Which of the rows is the header, and the position of each wanted column that it has."""
        header = min(rows, key=lambda row: len(self.absent_from(row)), default=[])
        if absent := self.absent_from(header):
            seen = ", ".join(cell[:40] for cell in header[:80] if cell) or "nothing"
            raise MedkitError(
                f"{path}: the header lacks {', '.join(absent)}.\n"
                f"  Wanted: {', '.join(self.required)}\n  Found: {seen}\n"
                "Add or rename those columns, and save text files as UTF-8."
            )
        positions: dict[str, int] = {}
        for position, name in enumerate(self._names_in(header)):
            if name and positions.setdefault(name, position) != position:
                log.warning("%s has several columns for %s. Reading the first.", path, name)
        return rows.index(header), positions

    def _names_in(self, row: Row) -> list[str | None]:
        known = {
            _spelling(alias): name
            for name in (*self.required, *self.optional)
            for alias in (name, *self.aliases.get(name, ()))
        }
        return [known.get(_spelling(cell or "")) for cell in row]


def _spelling(name: str) -> str:
    return re.sub(r"[\s._-]+", "", name).lower()
