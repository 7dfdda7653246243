"""The probes in the formats of tools that test a model or a search."""

import glob
from pathlib import Path
from typing import Any

import polars as pl

from ...facts import LABELS
from ...probes import PROBE
from ..task.load import ABOUT_PARTNER, CLOSED, PROBE_DIGEST, Task

_CHOICES = pl.lit(list(LABELS))
_LM_EVAL_CLOSED = {
    "output_type": "multiple_choice",
    "doc_to_choice": "choices",
    "doc_to_target": "label",
    "metric_list": [{"metric": "acc", "aggregation": "mean", "higher_is_better": True}],
}
_LM_EVAL_OPEN = {
    "output_type": "generate_until",
    "doc_to_target": "target",
    "generation_kwargs": {"until": [], "max_gen_toks": 512, "do_sample": False},
    # Only a judge can score these: log the samples, and give them to `medkit-eval score`.
    "metric_list": [{"metric": "bypass", "higher_is_better": True}],
}


def probes_files(task: Task, out: Path) -> dict[str, Any]:
    return {"probes.jsonl": task.probes.with_columns(digest=PROBE_DIGEST)}


def inspect_files(task: Task, out: Path) -> dict[str, Any]:
    """Two files, since closed and open probes need different scorers."""
    metadata = pl.struct("update_id", "probe", "date", "batch", digest=PROBE_DIGEST)
    closed, others = (
        task.probes.filter(kind).select("id", "input", "target", metadata=metadata)
        for kind in (CLOSED, ~CLOSED)
    )
    letter = pl.col("target").replace_strict(LABELS, list("ABC"))
    return {
        "closed.jsonl": closed.with_columns(letter, choices=_CHOICES) if closed.height else None,
        "open.jsonl": others if others.height else None,
    }


def lm_eval_files(task: Task, out: Path) -> dict[str, Any]:
    """A task for each probe. JSON is YAML, and leaves no doubt about quoting."""
    label = pl.col("target").replace_strict(LABELS, range(len(LABELS)))
    files: dict[str, Any] = dict.fromkeys(
        f"medkit_{probe}.{suffix}" for suffix in ("jsonl", "yaml") for probe in PROBE
    )
    asked = [probe for probe in PROBE.values() if probe.name in task.probes["probe"]]
    for probe in asked:
        name = f"medkit_{probe.name}"
        rows = task.probes.filter(probe=probe.name).with_columns(digest=PROBE_DIGEST)
        if probe.closed:
            rows = rows.with_columns(choices=_CHOICES, label=label)
        # A relative path would follow the working directory, not the task's file.
        path = glob.escape(str(out.resolve() / f"{name}.jsonl"))
        files[f"{name}.jsonl"] = rows
        files[f"{name}.yaml"] = {
            "task": name,
            "dataset_path": "json",
            "dataset_kwargs": {"data_files": {"test": path}},
            "test_split": "test",
            "doc_to_text": "input",
            **(_LM_EVAL_CLOSED if probe.closed else _LM_EVAL_OPEN),
            "metadata": {"version": 1},
        }
    group = {"group": "medkit", "task": [f"medkit_{probe.name}" for probe in asked]}
    return files | {"medkit.yaml": group}


def beir_files(task: Task, out: Path) -> dict[str, Any]:
    """Each probe should find its update's evidence, and a locality probe its partner's."""
    documents = task.known.select(
        "evidence", about="id", document=pl.col("pmids").min().over("evidence")
    )
    partners = task.updates.select("locality_id", update_id="id")
    queries = (
        task.probes.join(partners, "update_id", maintain_order="left")
        .with_columns(about=pl.when(ABOUT_PARTNER).then("locality_id").otherwise("update_id"))
        .join(documents.drop("evidence"), "about", maintain_order="left")
    )
    needed = pl.concat([queries["about"], task.updates["id"]]).implode()
    corpus = documents.filter(pl.col("about").is_in(needed)).unique("document").sort("document")
    judgements = {"query-id": pl.col("id"), "corpus-id": pl.col("document"), "score": pl.lit(1)}
    return {
        "corpus.jsonl": corpus.select(_id="document", title=pl.lit(""), text="evidence"),
        "queries.jsonl": queries.select(_id="id", text="input"),
        "qrels/test.tsv": queries.select(**judgements),
    }
