"""Taking a method through the plan."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ...base import http
from ...base.errors import MedkitError, file_errors
from ...base.files import locked, replacing
from ...base.progress import Pace, log
from ...probes import PROBE
from ..task.load import load_task
from ..task.selection import Selection
from .method import Choice, Method, choose_method, failures, seed_everything
from .plan import Plan, make_plan
from .record import (
    Record,
    earlier_record,
    loaded_versions,
    selection_entries,
    shown_options,
    write_record,
)
from .replies import Replies, read_reusable

# Replies are stored after each call of `answer`, so a kill loses at most this many.
PROMPTS_AT_A_TIME = 32
_RESUME = "Finished work is kept. Run the same command again to resume."


@file_errors()
def run_experiment(
    release: str | Path,
    method: str | type[Method] | Method,
    out: str | Path,
    *,
    model: str | None = None,
    base_url: str | None = None,
    options: Mapping[str, Any] | Sequence[str] = (),
    selection: Selection | None = None,
    probes: Sequence[str] = (),
    by: str = "weekly",
    seed: int = 42,
    pre: str | Path | None = None,
) -> Path:
    """Run an experiment into the folder `out`, or resume the one there, and return the folder.

    `method` is a name, "module:Class", a class, or an instance that has learnt nothing yet.
    `pre` is another experiment's folder, whose untouched model's answers are then reused.
    """
    folder, selection = Path(out), selection or Selection()
    choice = choose_method(method, options, {"model": model, "base_url": base_url, "seed": seed})
    task = load_task(release, selection, probes, by)
    if task.probes.is_empty():
        raise MedkitError("No selected update has one of the probes that --probe names.")
    plan = make_plan(task, selection, by, seed)
    record = Record(
        **selection_entries(task, selection),
        probes=[name for name in PROBE if name in plan.probes["probe"]],
        by=by,
        batches=[label for label, _ in plan.batches],
        method=choice.name,
        model=model,
        base_url=base_url and http.address(base_url),
        options=shown_options(choice.options),
        seed=seed,
        locality_left_out=int(plan.probes["left_out"].sum()),
    )
    reusable = read_reusable(Path(pre), plan, record) if pre else []
    with locked(folder.resolve()):
        earlier = earlier_record(folder, record)
        replies = Replies(folder, plan, record)
        if earlier and earlier.finished and replies.pending().is_empty():
            return folder
        # A method that cannot start leaves no folder behind to refuse the corrected command.
        seed_everything(seed, 0)
        learner = choice.make()
        record.versions = loaded_versions()
        if earlier and earlier.versions != record.versions:
            log.warning("%s was begun with other versions, so its replay may differ.", folder)
        write_record(folder, record)
        for name, frame in (("probes", plan.probes), ("askings", plan.askings)):
            with replacing(folder / f"{name}.parquet") as scratch:
                frame.write_parquet(scratch)
        if reusable:
            replies.reuse(reusable)
        _follow(plan, choice, learner, replies, seed)
        record.finished = True
        write_record(folder, record)
        unanswered = replies.pending()
    if not unanswered.is_empty():
        raise MedkitError(
            f"{unanswered.height} probes got no answer, such as {unanswered['id'][0]}. The others "
            f"are in {folder}. Run the same command again to ask only these. Until then, "
            "`compare` counts them as wrong."
        )
    return folder


def _follow(plan: Plan, choice: Choice, learner: Method, replies: Replies, seed: int) -> None:
    """A resumed run is taught every batch again, and is asked only what it has not answered."""
    pending = replies.pending()
    by_step = pending.select("step", "file", "id").rows_by_key("step")
    pace = Pace(
        asking=pending.select("step", "id").n_unique(),
        teaching=sum(batch.height for _, batch in plan.batches),
    )

    def ask(step: int, title: str) -> None:
        with failures(f"{choice.name} failed to answer for {title}", _RESUME):
            _ask(learner, replies, step, by_step.get(step, []), pace, title)
        pace.report(f"Finished {title}")

    ask(0, "the untouched model")
    if prepare := getattr(learner, "prepare", None):
        seed_everything(seed, -1)
        with failures(f"{choice.name} failed to prepare", _RESUME):
            prepare(plan.earlier)
    for step, (label, batch) in enumerate(plan.batches, 1):
        title = f"batch {step} of {len(plan.batches)} ({label})"
        seed_everything(seed, step)
        with (
            failures(f"{choice.name} failed to integrate {title}", _RESUME),
            pace.timing("teaching", batch.height, f"Taught {title}"),
        ):
            learner.integrate(batch)
        ask(step, title)


def _ask(
    learner: Method,
    replies: Replies,
    step: int,
    askings: Sequence[tuple[str, str]],
    pace: Pace,
    title: str,
) -> None:
    """A prompt that several probes or files share is put to the method once."""
    if not askings:
        return
    given = replies.given_at(step)
    replies.add(askings, given)
    waiting: dict[str, list[tuple[str, str]]] = {}
    for file, probe in askings:
        waiting.setdefault(replies.prompt(probe), []).append((file, probe))
    prompts = [prompt for prompt in waiting if prompt not in given]
    for start in range(0, len(prompts), PROMPTS_AT_A_TIME):
        some = prompts[start : start + PROMPTS_AT_A_TIME]
        served = [asking for prompt in some for asking in waiting[prompt]]
        with pace.timing("asking", len({probe for _, probe in served}), f"Asking {title}"):
            replies.add(served, _checked(some, learner.answer(list(some))))


def _checked(prompts: Sequence[str], answers: object) -> dict[str, str]:
    if not isinstance(answers, list | tuple) or len(answers) != len(prompts):
        found = len(answers) if isinstance(answers, list | tuple) else type(answers).__name__
        raise MedkitError(
            f"The method's `answer` must give a list with one reply for each prompt. It got "
            f"{len(prompts)} prompts, and gave {found}. {_RESUME}"
        )
    if odd := [reply for reply in answers if not isinstance(reply, str | None)]:
        raise MedkitError(
            f"The method's `answer` must give text, and gave {type(odd[0]).__name__}. {_RESUME}"
        )
    pairs = zip(prompts, answers, strict=True)
    return {prompt: reply for prompt, reply in pairs if reply is not None}
