"""Training data in TRL's formats. It holds the update probe and the evidence, and no other probe."""

from pathlib import Path

import polars as pl

from ...base.errors import MedkitError
from ...facts import LABELS
from ...probes import PROBE
from ..task.load import Task
from .lines import write_lines


def write_sft(task: Task, out: Path) -> list[Path]:
    """A trainer takes one format at a time, so questions and evidence each have a file."""
    questions = _lessons(task).select(
        "id", "date", "batch", "prompt", completion=_message("assistant", "answer")
    )
    evidence = task.updates.unique("evidence", keep="first", maintain_order=True).select(
        "pmids", date="effective_date", batch="batch", text="evidence"
    )
    return [
        write_lines(questions, out / "sft.jsonl"),
        write_lines(evidence, out / "evidence.jsonl"),
    ]


def write_dpo(task: Task, out: Path) -> list[Path]:
    """Each update prefers its label to each of the other two."""
    pairs = (
        _lessons(task)
        .with_columns(other=pl.lit(list(LABELS)))
        .explode("other")
        .filter(pl.col("other") != pl.col("answer"))
        .select(
            "id",
            "date",
            "batch",
            "prompt",
            chosen=_message("assistant", "answer"),
            rejected=_message("assistant", "other"),
        )
    )
    return [write_lines(pairs, out / "dpo.jsonl")]


def _lessons(task: Task) -> pl.DataFrame:
    if held_out := [name for name in task.named if name != "update"]:
        raise MedkitError(
            f"The {held_out[0]} probe is held out, and is never exported for training. "
            "Leave --probe out."
        )
    prompt = _message("user", PROBE["update"].question)
    return task.updates.select("id", "batch", "answer", date="effective_date", prompt=prompt)


def _message(role: str, column: str) -> pl.Expr:
    return pl.concat_list(pl.struct(role=pl.lit(role), content=column))
