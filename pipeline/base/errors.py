"""The one error that users see."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

SECRET_VARIABLES = ("NCBI_API_KEY", "OPENAI_API_KEY", "HF_TOKEN")
# Local servers take placeholders such as "x", and hiding those would garble every reply.
SHORTEST_SECRET = 8


def redact(text: str) -> str:
    """Hide API keys, which servers like to echo."""
    for variable in SECRET_VARIABLES:
        if len(secret := os.environ.get(variable, "").strip()) >= SHORTEST_SECRET:
            text = text.replace(secret, f"<{variable}>")
    return text


class MedkitError(Exception):
    """A failure whose message gives the cause and the fix."""

    def __init__(self, message: str) -> None:
        # Polars raises a callback's error again, with its query plan appended.
        super().__init__(redact(message.partition("\n\nThis error occurred in the")[0]))


class ServerError(MedkitError):
    """A server refused or failed. The caller knows the way round it."""


@contextmanager
def file_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise MedkitError(
            f"{error}. Check the path, its permissions and the free space."
        ) from error
