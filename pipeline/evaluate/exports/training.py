"""Training data in TRL's formats. It holds the update probe and the evidence, and no other probe."""

from pathlib import Path

import polars as pl

from ...base.errors import MedkitError
from ...facts import LABELS
from ...probes import PROBE
from ..task.load import Task


def sft_files(task: Task, out: Path) -> dict[str, pl.DataFrame]:
    """A trainer takes one format at a time, so questions and evidence each have a file."""
    questions = _lessons(task).with_columns(completion=_message("assistant", "answer"))
    evidence = task.updates.unique("evidence", keep="first", maintain_order=True).select(
        "pmids", date="effective_date", batch="batch", text="evidence"
    )
    return {"sft.jsonl": questions.drop("answer"), "evidence.jsonl": evidence}


def dpo_files(task: Task, out: Path) -> dict[str, pl.DataFrame]:
    """Each update prefers its label to each of the other two."""
    pairs = (
        _lessons(task)
        .with_columns(other=pl.lit(list(LABELS)))
        .explode("other")
        .filter(pl.col("other") != pl.col("answer"))
        .with_columns(
            chosen=_message("assistant", "answer"), rejected=_message("assistant", "other")
        )
    )
    return {"dpo.jsonl": pairs.drop("answer", "other")}


def _lessons(task: Task) -> pl.DataFrame:
    if held_out := [name for name in task.named if name != "update"]:
        raise MedkitError(
            f"The {held_out[0]} probe is held out, and is never exported for training. "
            "Leave --probe out."
        )
    prompt = _message("user", PROBE["update"].question)
    return task.updates.select("id", "answer", date="effective_date", batch="batch", prompt=prompt)


def _message(role: str, column: str) -> pl.Expr:
    return pl.concat_list(pl.struct(role=pl.lit(role), content=column))
