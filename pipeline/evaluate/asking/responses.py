"""Response files: one JSON object with `id` and `response` on each line."""

import codecs
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from ...base.errors import MedkitError
from ...probes import PROBE
from ..task.load import Task, probe_rows
from .provenance import check_answers

MAX_FILE_BYTES = 2 * 2**30


class Response(msgspec.Struct, gc=False):
    """A line from any tool, which may use the optional keys for something else."""

    id: str
    response: str | int | None  # A bare number is an option.
    digest: Any = None
    cut_off: Any = None
    retrieved: Any = None
    context: Any = None
    prompt_sha256: Any = None


@dataclass(frozen=True)
class Responses:
    """A file's replies to the selected probes, and an account of its lines."""

    replies: pl.DataFrame  # id, response, cut_off, retrieved
    account: dict[str, Any]


def numbered_lines(path: Path) -> Iterator[tuple[int, bytes]]:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise MedkitError(
            f"{path} is larger than the limit of {MAX_FILE_BYTES >> 30} GiB. "
            "Check that it is the right file."
        )
    lines = path.read_bytes().removeprefix(codecs.BOM_UTF8).splitlines()
    return ((number, line) for number, line in enumerate(lines, 1) if line.strip())


def read_responses(path: Path, task: Task) -> Responses:
    """The last reply to each selected probe. Answers to other questions are refused."""
    lines = read_lines(path)
    ids = lines["id"]
    last = lines.unique("id", keep="last", maintain_order=True)
    used = task.probes.join(last, "id", maintain_order="left")
    if used.is_empty():
        found = f"its first id is {ids[0]!r}" if len(ids) else "it is empty"
        raise MedkitError(
            f"{path} answers none of the selected probes: {found}. Score it against the release "
            "that it was made from (a build folder and its bare file have different ids)."
        )
    unchecked = check_answers(
        path, used, task, "Score it against the release that it was made from."
    )
    others = last.join(used, "id", "anti")
    if not others.is_empty():
        others = others.join(probe_rows(task.everything, list(PROBE)), "id", "anti")
    # A reply that was cut off and then asked for again is no repeat.
    standing = lines.filter(~pl.col("cut_off") | pl.col("id").is_last_distinct())["id"]
    problems = {
        "missing": task.probes.join(used, "id", "anti", maintain_order="left")["id"],
        "repeated": standing.filter(standing.is_duplicated()).unique().sort(),
        "unknown": others["id"].sort(),
    }
    account = {
        "answered": used.height,
        "outside_selection": last.height - used.height - others.height,
        "unchecked": unchecked,
        **{name: {"count": len(found), "ids": found.to_list()} for name, found in problems.items()},
    }
    return Responses(used.select("id", "response", "cut_off", "retrieved"), account)


def read_lines(path: Path, missing_ok: bool = False) -> pl.DataFrame:
    decoder, lines = msgspec.json.Decoder(Response), []
    for number, line in () if missing_ok and not path.exists() else numbered_lines(path):
        try:
            lines.append(decoder.decode(line))
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise MedkitError(
                f'{path}, line {number}: {error}. Each line must be {{"id": ..., "response": ...}} '
                "in UTF-8. If a killed run cut it off, resume that run."
            ) from error

    def texts(values: Iterator[object]) -> pl.Series:
        return pl.Series([v if isinstance(v, str) else None for v in values], dtype=pl.String)

    return pl.DataFrame(
        {
            "id": texts(line.id.strip() for line in lines),
            "response": texts(
                "" if line.response is None else str(line.response) for line in lines
            ),
            "cut_off": pl.Series([line.cut_off is True for line in lines], dtype=pl.Boolean),
            "retrieved": texts(_spaced(line.retrieved) for line in lines).str.split(" "),
            "stated_digest": texts(line.digest for line in lines),
            "context": texts(line.context for line in lines),
            "prompt_sha256": texts(line.prompt_sha256 for line in lines),
        }
    )


def _spaced(retrieved: object) -> str | None:
    """Polars is slow to build a column from many small lists, and quick to split texts."""
    return " ".join(map(str, retrieved)) if isinstance(retrieved, list) else None
