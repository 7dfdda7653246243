"""The store of replies: JSONL files that grow line by line, and that any tool may have written."""

import codecs
import hashlib
import shutil
import threading
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from ...base.errors import MedkitError
from ...base.files import replacing
from ..messages import Reply

MAX_FILE_BYTES = 2 * 2**30
_LINE_START = b'{"id":"'
_WRITING = threading.Lock()


class Line(msgspec.Struct, omit_defaults=True, gc=False):
    """Another tool may leave out all that follows `response`, or use it for something else."""

    id: str
    response: str | int | None  # A bare number is an option.
    model: Any = None
    context: Any = None
    server: Any = None
    max_tokens: Any = None
    prompt_sha256: Any = None
    digest: Any = None
    cut_off: Any = False
    prompt_cut: Any = False
    retrieved: Any = None  # the `pmids` of each retrieved evidence text, best first

    @classmethod
    def of(cls, probe: Mapping[str, str], prompt: str, reply: Reply, **origin: Any) -> "Line":
        text = reply.encode(errors="replace").decode()
        marks = {"cut_off": reply.cut_off, "prompt_cut": reply.prompt_cut}
        checks = {"digest": probe["digest"], "prompt_sha256": prompt_hash(prompt)}
        return cls(probe["id"], text, **marks, **checks, **origin)

    @property
    def reply(self) -> Reply:
        text = "" if self.response is None else str(self.response)
        return Reply(text, self.cut_off is True, self.prompt_cut is True)

    @property
    def origin(self) -> dict[str, Any]:
        """What it says of the model that gave it. Older versions left out the last two."""
        stated = {"server": self.server, "max_tokens": self.max_tokens}
        return {"model": self.model, "context": self.context} | {
            key: value for key, value in stated.items() if value is not None
        }


def prompt_hash(prompt: str) -> str:
    return hashlib.sha256(prompt.encode()).hexdigest()


def read_lines(path: Path, resuming: bool = False) -> list[Line]:
    """In `resuming`, a last line that a kill tore off is passed over. Reading changes nothing."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise MedkitError(
            f"{path} is larger than the limit of {MAX_FILE_BYTES >> 30} GiB. "
            "Check that it is the right file."
        )
    content = path.read_bytes().removeprefix(codecs.BOM_UTF8)
    decoder, lines = msgspec.json.Decoder(Line), []
    for number, line in enumerate((_untorn(content) if resuming else content).splitlines(), 1):
        try:
            if line.strip():
                lines.append(decoder.decode(line))
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            fix = "Choose another --out." if resuming else "If a kill tore it, resume that run."
            raise MedkitError(
                f'{path}, line {number}: {error}. Each line must be {{"id": ..., "response": ...}} '
                f"in UTF-8. {fix}"
            ) from error
    return lines


def as_table(lines: list[Line]) -> pl.DataFrame:
    """The columns that marking and its checks need."""

    def texts(values: Iterable[object]) -> pl.Series:
        return pl.Series([v if isinstance(v, str) else None for v in values], dtype=pl.String)

    # Polars is slow to build a column from many small lists, and quick to split texts.
    retrieved = texts(
        " ".join(map(str, line.retrieved)) if isinstance(line.retrieved, list) else None
        for line in lines
    )
    return pl.DataFrame(
        {
            "id": texts(line.id.strip() for line in lines),
            "response": texts(
                "" if line.response is None else str(line.response) for line in lines
            ),
            "cut_off": pl.Series([line.cut_off is True for line in lines], dtype=pl.Boolean),
            "prompt_cut": pl.Series([line.prompt_cut is True for line in lines], dtype=pl.Boolean),
            "retrieved": retrieved.str.split(" "),
            "stated_digest": texts(line.digest for line in lines),
            "context": texts(line.context for line in lines),
            "prompt_sha256": texts(line.prompt_sha256 for line in lines),
        }
    )


def append(path: Path, lines: Iterable[Line]) -> None:
    """From any thread."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with _WRITING, path.open("ab") as file:
        file.write(msgspec.json.Encoder().encode_lines(lines))


def tidy(path: Path) -> None:
    """Make a file ready for more: without a torn line, and with only the last line of each id."""
    if not path.exists():
        return
    content = path.read_bytes()
    lines = filter(bytes.strip, _untorn(content.removeprefix(codecs.BOM_UTF8)).splitlines())
    last = {msgspec.json.decode(line, type=Line).id: line + b"\n" for line in lines}
    if (tidied := b"".join(last.values())) != content:
        with replacing(path.resolve()) as scratch:
            scratch.write_bytes(tidied)
            shutil.copymode(path, scratch)


def _untorn(content: bytes) -> bytes:
    last = content.rpartition(b"\n")[2]
    try:
        msgspec.json.decode(last)
    except (msgspec.DecodeError, UnicodeDecodeError):
        if _LINE_START.startswith(last[: len(_LINE_START)]):
            return content.removesuffix(last)
    return content
