"""Putting a release's probes to a model."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import polars as pl

from ...base.errors import MedkitError, file_errors
from ...base.files import locked
from ...probes import PROBE
from ..task.load import Task, load_task, probe_rows
from ..task.selection import Selection
from .answers import Answer, AnswerFile
from .chat import Chat, PromptRefused
from .context import Prompt, make_prompter
from .parallel import in_parallel
from .provenance import PROBE_DIGEST, prompt_hash

# After this many refusals and no answer, the request may be wrong, and not the prompts.
MAX_OPENING_REFUSALS = 20
NAMED_REASONS = 5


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
    """Add an answer to `out` for each probe that has none, or one cut off at a lower limit.

    Returns `asked` and `kept`, with `cut_off` if any are, and `recall` after retrieval.
    """
    task, out = load_task(release, selection, probes), Path(out)
    prompt_for = make_prompter(task, context, selection or Selection(), top_k)
    chat = Chat(base_url, model, max_tokens)
    refused: dict[str, str] = {}

    def ask(probe: Mapping[str, str]) -> None:
        prompt = prompt_for(probe)
        try:
            reply = chat.ask(prompt.text)
        except PromptRefused as refusal:
            refused[probe["id"]] = str(refusal)
            if len(refused) == MAX_OPENING_REFUSALS and not file.answers:
                chat.require_any_answer()
            return
        answer = Answer(
            id=probe["id"],
            response=reply.text,
            model=model,
            context=context,
            prompt_sha256=prompt_hash(prompt.text),
            digest=probe["digest"],
            cut_off=reply.cut_off,
            max_tokens=max_tokens if reply.cut_off else None,
            retrieved=prompt.retrieved,
        )
        file.add([answer])

    with locked(out):
        file = AnswerFile(out)
        _require_same_run(file, task, model, context, prompt_for)
        file.mend()
        pending = [
            probe
            for probe in task.probes.with_columns(digest=PROBE_DIGEST).iter_rows(named=True)
            if not _is_settled(file.answers.get(probe["id"]), max_tokens)
        ]
        replaces = any(probe["id"] in file.answers for probe in pending)
        in_parallel(ask, pending, concurrency, f"Asking {len(pending):,} probes")
        if replaces:
            file.drop_replaced()
    counts = {"asked": len(pending) - len(refused), "kept": task.probes.height - len(pending)}
    figures = counts | _figures(file, task)
    if refused:
        raise MedkitError(_refusals_message(refused, out, int(figures.get("cut_off", 0))))
    return figures


def _is_settled(answer: Answer | None, max_tokens: int) -> bool:
    if answer is None or not answer.response.strip():  # Version 1.0 saved empty generations.
        return False
    return not answer.cut_off or max_tokens <= (answer.max_tokens or 0)


def _require_same_run(
    file: AnswerFile,
    task: Task,
    model: str,
    context: str,
    prompt_for: Callable[[Mapping[str, str]], Prompt],
) -> None:
    """Every answer in the file, selected or not, must be one that this command could write."""
    if not file.answers:
        return
    fix = "Choose another --out."
    asked = probe_rows(task.everything, list(PROBE)).with_columns(digest=PROBE_DIGEST)
    probes = asked.rows_by_key("id", named=True, unique=True, include_key=True)
    for answer in file.answers.values():
        if (answer.model, answer.context) != (model, context):
            raise MedkitError(
                f"{file.path} has answers of {answer.model} with context {answer.context}. {fix}"
            )
        if (probe := probes.get(answer.id)) is None:
            raise MedkitError(
                f"{file.path} answers {answer.id}, which this release does not ask, so it comes "
                f"from another release. {fix}"
            )
        same_prompt = answer.prompt_sha256 == prompt_hash(prompt_for(probe).text)
        if not same_prompt or answer.digest not in (None, probe["digest"]):
            raise MedkitError(
                f"{file.path} answers another question for {answer.id}, so it comes from another "
                f"build or other options. {fix}"
            )


def _figures(file: AnswerFile, task: Task) -> dict[str, float]:
    """Of the selected probes: how many replies are cut off, and the recall of a retrieval."""
    own_papers = dict(task.updates.select("id", "pmids").rows())
    cut_off, recalled = 0, []
    for probe_id, update_id, probe in task.probes.select("id", "update_id", "probe").rows():
        if answer := file.answers.get(probe_id):
            cut_off += answer.cut_off
            if answer.retrieved is not None and not PROBE[probe].about_partner:
                recalled.append(own_papers[update_id] in answer.retrieved)
    figures: dict[str, float] = {"cut_off": cut_off} if cut_off else {}
    return figures | ({"recall": sum(recalled) / len(recalled)} if recalled else {})


def _refusals_message(refused: Mapping[str, str], out: Path, cut_off: int) -> str:
    reasons = (
        pl.DataFrame({"id": list(refused), "reason": list(refused.values())})
        .group_by("reason")
        .agg(pl.col("id").min(), pl.len())
        .sort("len", "id", descending=[True, False])
    )
    named = " ".join(
        f"{probe}{f' and {count - 1} more' if count > 1 else ''}: {reason}"
        for reason, probe, count in reasons.head(NAMED_REASONS).rows()
    )
    return (
        f"{len(refused)} probes got no answer, such as {named} The other answers are in {out}"
        f"{f', {cut_off} of them cut off' if cut_off else ''}. Run again to ask only these."
    )
