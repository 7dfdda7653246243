"""Response files: one JSON object with `id` and `response` on each line."""

import codecs
from collections.abc import Iterator
from pathlib import Path

import msgspec

from ...base.errors import MedkitError

MAX_FILE_BYTES = 2 * 2**30


class Response(msgspec.Struct):
    id: str
    response: str | int | None  # A bare number is an option.


class Answer(msgspec.Struct):
    """A line that `run` wrote. The rest lets it see whether a file is its own to resume."""

    id: str
    response: str
    model: str
    context: str
    prompt_sha256: str


def numbered_lines(path: Path) -> Iterator[tuple[int, bytes]]:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise MedkitError(
            f"{path} is larger than the limit of {MAX_FILE_BYTES >> 30} GiB. "
            "Check that it is the right file."
        )
    lines = path.read_bytes().removeprefix(codecs.BOM_UTF8).splitlines()
    return ((number, line) for number, line in enumerate(lines, 1) if line.strip())


def read_responses(path: Path) -> list[Response]:
    responses = []
    for number, line in numbered_lines(path):
        try:
            responses.append(msgspec.json.decode(line, type=Response))
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise MedkitError(
                f'{path}, line {number}: {error}. Each line must be {{"id": ..., "response": ...}} '
                "in UTF-8. If a killed run cut it off, resume that run."
            ) from error
    return responses
