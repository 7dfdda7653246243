"""The file that `run` writes, line by line, and resumes."""

import shutil
import threading
from collections.abc import Iterable
from pathlib import Path

import msgspec

from ...base.errors import MedkitError
from ...base.files import replacing
from .responses import numbered_lines

_LINE_START = b'{"id":"'


class Answer(msgspec.Struct, omit_defaults=True):
    """One line. What follows `response` shows whose answer it is, and to which question."""

    id: str
    response: str
    model: str
    context: str
    prompt_sha256: str
    digest: str | None = None
    cut_off: bool = False
    max_tokens: int | None = None  # the limit that cut it off
    retrieved: list[str] | None = None


class AnswerFile:
    """Reading changes nothing on disk, so a file that turns out to be another run's stays whole."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.answers: dict[str, Answer] = {}  # the last for each id
        self._writing = threading.Lock()
        self._torn = b""
        if path.exists():
            self._read()

    def _read(self) -> None:
        lines = numbered_lines(self.path)
        unfinished = self.path.read_bytes().rpartition(b"\n")[2]
        for number, line in lines:
            try:
                answer = msgspec.json.decode(line, type=Answer)
            except (msgspec.DecodeError, UnicodeDecodeError) as error:
                ours = _LINE_START.startswith(line[: len(_LINE_START)])
                if line == unfinished and ours and not isinstance(error, msgspec.ValidationError):
                    self._torn = line
                    continue
                raise MedkitError(
                    f"{self.path}, line {number}, was not written by `run` ({error}), so the file "
                    "was left alone. Choose another --out, or remove that line."
                ) from error
            self.answers[answer.id] = answer

    def mend(self) -> None:
        """Make the file ready for more lines. A last line that a kill tore off is removed."""
        if not self.path.exists():
            return
        content = self.path.read_bytes().removesuffix(self._torn)
        if self._torn or content[-1:] not in (b"", b"\n"):
            with self.path.open("r+b") as file:
                file.truncate(len(content))
                file.seek(0, 2)
                file.write(b"" if content[-1:] in (b"", b"\n") else b"\n")
        self._torn = b""

    def add(self, answers: Iterable[Answer]) -> None:
        """Append, from any thread."""
        added = {answer.id: answer for answer in answers}
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self._writing, self.path.open("ab") as file:
            file.write(msgspec.json.Encoder().encode_lines(added.values()))
            self.answers |= added

    def drop_replaced(self) -> None:
        """Keep only the last line for each id."""
        last = {
            msgspec.json.decode(line, type=Answer).id: line for _, line in numbered_lines(self.path)
        }
        with replacing(self.path.resolve()) as scratch:
            scratch.write_bytes(b"".join(line + b"\n" for line in last.values()))
            shutil.copymode(self.path, scratch)
