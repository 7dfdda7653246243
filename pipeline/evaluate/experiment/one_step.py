"""`run`: a plan of one step, which asks a server and teaches nothing."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import polars as pl
from msgspec.structs import replace

from ...base.choices import load_choice
from ...base.errors import MedkitError, file_errors
from ...base.files import locked
from ...probes import PROBE
from ..asking import CONTEXTS
from ..asking.chat import Chat
from ..asking.parallel import in_parallel
from ..asking.store import Line, append, as_table, prompt_hash, read_lines, tidy
from ..messages import Prompt, Reply
from ..scoring.marks import RECALLED, as_asked
from ..task.load import PROBE_DIGEST, Task, load_task, probe_rows
from ..task.outputs import require_no_input
from ..task.selection import Selection
from .identity import Identity, differences

Probe = Mapping[str, str]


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
) -> dict[str, float]:
    """Add a reply to `out` for each probe that has none, or one cut off at a lower limit.

    Returns `asked` and `kept`, `cut_off` and `prompt_cut` if any are, and `recall` after retrieval.
    """
    out = Path(out)
    require_no_input("--out", out, release)
    task = load_task(release, selection, probes)
    find = load_choice("--context", context, CONTEXTS)(task, top_k)
    pmids = dict(task.known.group_by("evidence").agg(pl.col("pmids").min()).rows())
    chat = Chat(base_url, model, max_tokens)
    identity = {"model": model, "context": context, "server": chat.server}
    given: list[tuple[Line, Reply]] = []
    refused: list[str] = []

    def prompt_for(probe: Probe) -> Prompt:
        return Prompt(probe["input"], evidence=find(probe))

    def ask(probe: Probe) -> None:
        prompt = prompt_for(probe)
        if (reply := chat.ask(prompt)) is None:
            refused.append(probe["id"])
            return
        found = [pmids[text] for text in prompt.evidence] if context == "bm25" else None
        line = Line.of(probe, prompt, reply, max_tokens=max_tokens, retrieved=found, **identity)
        append(out, [line])
        given.append((line, reply))

    with locked(out):
        stored = _stored(out)
        _require_same_run(out, stored, task, identity, max_tokens, prompt_for)
        tidy(out)
        settled = [name for name, line in stored.items() if _is_settled(line, max_tokens)]
        pending = _with_digests(task.probes.remove(pl.col("id").is_in(settled)))
        in_parallel(ask, pending, concurrency, f"Asking {len(pending):,} probes")
        for line, reply in given:
            if reply.prompt_cut and not line.prompt_cut:  # Only a later reply showed it.
                append(out, [replace(line, prompt_cut=True)])
        tidy(out)
        stored = _stored(out)
    rows = as_asked(task).join(as_table(list(stored.values())), "id")
    figures: dict[str, float] = {"asked": len(given), "kept": task.probes.height - len(pending)}
    marks = rows.select("cut_off", "prompt_cut").sum().row(0, named=True)
    figures |= {mark: count for mark, count in marks.items() if count}
    if (recall := rows.select(RECALLED.mean()).item()) is not None:
        figures["recall"] = recall
    if refused:
        cut_off = f", {figures['cut_off']} of them cut off" if "cut_off" in figures else ""
        raise MedkitError(
            f"{len(refused)} probes got no answer, such as {min(refused)}. {chat.why_refused()} "
            f"The other answers are in {out}{cut_off}. Run again to ask only these."
        )
    return figures


def _with_digests(probes: pl.DataFrame) -> Sequence[Probe]:
    return probes.with_columns(digest=PROBE_DIGEST).to_dicts()


def _stored(out: Path) -> dict[str, Line]:
    return {line.id: line for line in read_lines(out, resuming=True)} if out.exists() else {}


def _is_settled(line: Line, max_tokens: int) -> bool:
    if not line.reply.strip():  # Version 1.0 saved empty generations.
        return False
    return not line.cut_off or max_tokens == line.max_tokens


def _require_same_run(
    out: Path,
    stored: Mapping[str, Line],
    task: Task,
    identity: Identity,
    max_tokens: int,
    prompt_for: Callable[[Probe], Prompt],
) -> None:
    """Every line of the file, selected or not, must be one that this command could write."""
    answered = probe_rows(task.everything, list(PROBE)).filter(pl.col("id").is_in([*stored]))
    probes = {probe["id"]: probe for probe in _with_digests(answered)}
    for line in stored.values():
        probe = probes.get(line.id)
        if changed := differences(line.origin, identity):
            problem = f"has replies of another {changed[0]} ({line.origin[changed[0]]})"
        elif (line.max_tokens or 0) > max_tokens:
            problem = f"has replies under the higher --max-tokens {line.max_tokens}"
        elif (
            probe is None
            or line.digest not in (None, probe["digest"])
            or line.prompt_sha256 != prompt_hash(prompt_for(probe))
        ):
            problem = f"answers another question for {line.id}, by another build or other options"
        else:
            continue
        raise MedkitError(f"{out} {problem}, so it was left alone. Choose another --out.")
