"""Options that take a name from a table."""

from collections.abc import Collection, Mapping
from pkgutil import resolve_name
from typing import Any

from .errors import MedkitError


def require_choice(option: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise MedkitError(f"{option} takes one of {', '.join(choices)}, and not {value!r}.")


def load_choice(option: str, value: str, table: Mapping[str, str]) -> Any:
    """Import what a table names as `module:name`. Such a table lets `--help` list it unloaded."""
    require_choice(option, value, table)
    return resolve_name(table[value])
