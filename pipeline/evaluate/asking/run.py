"""Putting a release's probes to a model."""

import hashlib
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from ...base.errors import MedkitError, file_errors
from ...base.files import locked
from ..task.load import load_task
from ..task.selection import Selection
from .chat import Chat, PromptRefused
from .context import make_prompter
from .parallel import in_parallel
from .responses import Answer, numbered_lines

# This many refusals before any answer mean that the request is wrong, not the prompt.
MAX_OPENING_REFUSALS = 20
_LINE_START = b'{"id":"'


@file_errors()
def run_model(
    release: str | Path,
    *,
    base_url: str,
    model: str,
    out: str | Path,
    context: str = "none",
    selection: Selection | None = None,
    probes: Sequence[str] = (),
    concurrency: int = 4,
    max_tokens: int = 512,
    top_k: int = 3,
) -> dict[str, int]:
    """Append an answer to `out` for each probe that has none. Returns `asked` and `kept`."""
    task, out = load_task(release, selection, probes), Path(out)
    prompt_for = make_prompter(task, context, selection or Selection(), top_k)
    chat, writing = Chat(base_url, model, max_tokens), threading.Lock()
    answered: list[str] = []
    refused: list[str] = []
    with locked(out):
        done = _resume(out, model, context)
        pending = []
        for probe in task.probes.iter_rows(named=True):
            if probe["id"] not in done:
                pending.append(probe)
            elif done[probe["id"]] != _digest(prompt_for(probe)):
                raise MedkitError(
                    f"{out} answers another prompt for {probe['id']}, so it comes from another "
                    "build or other options. Choose another --out."
                )

        def ask(probe: Mapping[str, str]) -> None:
            prompt = prompt_for(probe)
            try:
                answer = Answer(probe["id"], chat.ask(prompt), model, context, _digest(prompt))
            except PromptRefused as refusal:
                refused.append(f"{probe['id']}: {refusal}")
                if len(refused) >= MAX_OPENING_REFUSALS and not (answered or done):
                    raise MedkitError(
                        f"{refusal} Check the model's name and --max-tokens."
                    ) from refusal
                return
            with writing, out.open("ab") as file:
                file.write(msgspec.json.encode(answer) + b"\n")
            answered.append(answer.id)

        in_parallel(ask, pending, concurrency, f"Asking {len(pending):,} probes")
    if refused:
        raise MedkitError(
            f"{len(refused)} probes got no answer, such as {min(refused)} The other answers "
            f"are in {out}. Run again to ask only these, perhaps with another --max-tokens."
        )
    return {"asked": len(answered), "kept": task.probes.height - len(pending)}


def _digest(prompt: str) -> str:
    return hashlib.sha256(prompt.encode()).hexdigest()


def _resume(out: Path, model: str, context: str) -> dict[str, str]:
    """The prompt digest of each finished answer. A last line that was cut off is removed."""
    if not out.exists():
        return {}
    done, torn = {}, b""
    lines, content = numbered_lines(out), out.read_bytes()
    unfinished = content.rpartition(b"\n")[2]
    for number, line in lines:
        try:
            answer = msgspec.json.decode(line, type=Answer)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            ours = _LINE_START.startswith(line[: len(_LINE_START)])
            if line == unfinished and ours and not isinstance(error, msgspec.ValidationError):
                torn = line
                continue
            raise MedkitError(
                f"{out}, line {number}, was not written by `run` ({error}), so the file was left "
                "alone. Choose another --out, or remove that line."
            ) from error
        if (answer.model, answer.context) != (model, context):
            raise MedkitError(
                f"{out} has answers of {answer.model} with context {answer.context}. "
                "Choose another --out."
            )
        done[answer.id] = answer.prompt_sha256
    with out.open("r+b") as file:
        file.truncate(len(content) - len(torn))
        if unfinished and not torn:
            file.seek(0, 2)
            file.write(b"\n")
    return done
