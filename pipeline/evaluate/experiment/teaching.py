"""`experiment`: taking a method through the plan."""

import platform
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from ...base.about import NAME, VERSION
from ...base.errors import MedkitError, file_errors
from ...base.files import locked
from ...base.progress import Pace, log
from ...probes import PROBE
from ...schema import BENCHMARK_NAMES
from ..asking.chat import server_of
from ..asking.store import tidy
from ..task.load import load_task, slices
from ..task.selection import Selection, as_recorded
from .asking import UNTOUCHED, Asker
from .folder import RECORD, read_plan, resumed_record, write_plan, write_record
from .identity import Record, differences, recorded_options, rows_digest, source_digest
from .method import Learner, Method
from .plan import RETENTION, make_plan

MOST_PROGRESS_LINES = 50
_LIBRARIES = ("polars", "bm25s", "torch", "transformers", "peft", "sentence_transformers")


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
    retention_every: int | None = None,
) -> Path:
    """Run an experiment into the folder `out`, or resume the one there, and return the folder.

    `method` is a name, "module:Class", a class, or an instance that has learnt nothing yet.
    `pre` is another experiment's folder, whose untouched model's answers are then reused.
    The retention pool is asked after every `retention_every` batches, and for 0 never.
    """
    folder, selection = Path(out), selection or Selection()
    learner = Learner(method, options, model=model, base_url=base_url, seed=seed)
    task = load_task(release, selection, probes, by)
    every = RETENTION[by].every if retention_every is None else retention_every
    if every < 0:
        raise MedkitError(f"--retention-every takes 0 or more, and not {every}.")
    plan, earlier = make_plan(task, replace(RETENTION[by], every=every), seed)
    record = Record(
        # The digests are of the content, so a release that was moved or built again still fits.
        release_digest=rows_digest(task.everything.select("id", *BENCHMARK_NAMES)),
        selection=as_recorded(selection),
        selection_digest=rows_digest(task.updates.select("id", "effective_date")),
        earlier_digest=rows_digest(task.earlier.select("id")),
        updates=task.updates.height,
        probes=sorted(plan.probes["probe"].unique(), key=list(PROBE).index),
        by=by,
        retention_every=every,
        batches=task.updates["batch"].unique(maintain_order=True).to_list(),
        method=learner.name,
        source=source_digest(learner.given),
        model=model,
        base_url=base_url and server_of(base_url),
        options=recorded_options(learner.options, learner.name),
        seed=seed,
        locality_left_out=int(plan.probes["left_out"].sum()),
    )
    with locked(folder.resolve()):
        stored = resumed_record(folder)
        _start(learner, record, stored, folder)
        plan = read_plan(folder) if stored else plan
        asker = Asker(learner, record, folder, plan)
        if pre and 0 in asker.steps:
            asker.reuse(Path(pre))
        if not stored:
            write_record(folder, record)
            write_plan(folder, plan)
        for name in plan.askings["file"].unique():
            tidy(folder / name)
        if asker.steps:
            _follow(learner, asker, earlier, task.updates)
        if not record.finished:
            record.finished = True
            write_record(folder, record)
    if unanswered := asker.unanswered:
        raise MedkitError(
            f"{len(unanswered)} probes got no answer, such as {unanswered[0]}. The others "
            f"are in {folder}. Run the same command again to ask only these. Until then, "
            "`compare` counts them as wrong."
        )
    return folder


def _start(learner: Learner, record: Record, stored: Record | None, folder: Path) -> None:
    """Make the method, and complete the record. A stored run must be this very one."""
    if stored and stored.source is None:
        log.warning("%s is from version 1.1, which did not record the method's code.", folder)
        stored.options = recorded_options(learner.defaults, learner.name) | stored.options

    def require_same_run() -> None:
        if stored and (changed := differences(stored.of_run(), record.of_run())):
            raise MedkitError(
                f"{folder} holds an experiment with another {changed[0]}, so it was left alone. "
                f"Choose another --out, or run what its {RECORD} describes."
            )

    # Loading a model is slow, so all that can be known without it is checked first.
    record.method_revision = stored.method_revision if stored else None
    require_same_run()
    record.revision, record.method_revision = learner.start()
    require_same_run()
    loaded = {name: sys.modules[name] for name in _LIBRARIES if sys.modules.get(name)}
    record.versions = {NAME: VERSION, "python": platform.python_version()}
    record.versions |= {name: str(library.__version__) for name, library in loaded.items()}
    if stored and differences(stored.versions, record.versions):
        log.warning("%s was begun with other versions, so its replay may differ.", folder)
    record.finished = stored is not None and stored.finished


def _follow(learner: Learner, asker: Asker, earlier: pl.DataFrame, updates: pl.DataFrame) -> None:
    """A resumed run is taught its batches again, and is asked only what it has not answered."""
    total = updates["batch"].n_unique()
    due = updates.filter(pl.col("batch").rank("dense") <= max(asker.steps))
    pace = Pace(asking=asker.lacking, teaching=due.height)
    asker.ask(0, UNTOUCHED, pace)
    pace.report(f"Finished {UNTOUCHED}")
    if due.height:
        learner.prepare(earlier)
    for step, (label, batch) in enumerate(slices(due, "batch"), 1):
        title = f"batch {step} of {total} ({label})"
        with pace.timing("teaching", batch.height, f"Taught {title}"):
            learner.integrate(batch, title, step)
        asker.ask(step, title, pace)
        if (total - step) % (total // MOST_PROGRESS_LINES + 1) == 0:
            pace.report(f"Finished {title}")
