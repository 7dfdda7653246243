"""The types that every table of a rule file is made of."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Label = Literal["superior", "inferior", "no difference"]
Text = Annotated[str, Meta(pattern=r"\w")]


class Strict(Struct, forbid_unknown_fields=True, frozen=True):
    """A misspelt key is an error, never a rule that silently does nothing."""
