"""Importing the libraries of the `models` extra."""

from importlib import import_module
from typing import Any

from ..base.errors import MedkitError


def import_heavy(library: str) -> Any:
    try:
        return import_module(library)
    except ModuleNotFoundError as error:
        raise MedkitError(
            f"This method needs {error.name}, which comes with the `models` extra. Install it with "
            "pip install 'medkit-build[models]', or in a clone with pip install -e '.[models]'."
        ) from error
