"""Each format's files. Those for training hold the update probe and the evidence, and no other probe."""

import glob
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from ...base.errors import MedkitError
from ...base.progress import log
from ...facts import FACT_COLUMNS, LABELS
from ...probes import PROBE
from ..task.load import ABOUT_PARTNER, CLOSED, PROBE_DIGEST, Task

# What the model said before is not known here. This is EasyEdit's own word for that.
UNKNOWN_ANSWER = "<|endoftext|>"
Probes = Mapping[str, Mapping[str, str]]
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


def easyedit_files(task: Task, out: Path) -> dict[str, Any]:
    """Edit requests in the two layouts that EasyEdit loads."""
    asked = task.probes.rows_by_key("update_id", named=True)
    updates = task.updates.select("id", "batch", *FACT_COLUMNS, prompt=PROBE["update"].question)
    knowedit, zsre, awkward = [], [], 0
    for update in updates.with_columns(subject=_subject()).iter_rows(named=True):
        probes = {probe["probe"]: probe for probe in asked.get(update["id"], [])}
        prompt = update["prompt"]
        awkward += prompt.count(update["subject"]) != 1 or "{" in prompt or "}" in prompt
        knowedit.append(_knowedit(update, probes))
        if probes.keys() >= {"lexical_a", "locality"}:  # Its loader needs both.
            zsre.append(_zsre(update, probes))
    if awkward:
        log.warning("%d prompts have braces or no unique subject, which ROME cannot edit.", awkward)
    if len(zsre) < len(knowedit):
        log.warning(
            "zsre.json leaves out %d updates without a lexical_a or locality probe.",
            len(knowedit) - len(zsre),
        )
    return {"knowedit.json": knowedit, "zsre.json": zsre}


def _subject() -> pl.Expr:
    """Text that occurs once in the prompt. One treatment's name may sit inside the other's."""
    prompt = pl.col("prompt")
    # The authors' experiment code takes this phrase.
    comparison = pl.format("{} compared to {}", "regimen", "comparator")
    candidates = (comparison, pl.col("regimen"), pl.col("comparator"), pl.col("condition"))
    unique = (pl.when(prompt.str.count_matches(c, literal=True) == 1).then(c) for c in candidates)
    return pl.coalesce(*unique, prompt)


def _pairs(probes: Probes, *names: str) -> list[dict[str, Any]]:
    """The loader takes the first of a list of answers, and of a text its first letter."""
    return [
        {"prompt": probes[name]["input"], "ground_truth": [probes[name]["target"]]}
        for name in names
        if name in probes
    ]


def _knowedit(update: Mapping[str, str], probes: Probes) -> dict[str, Any]:
    portability = {
        "Subject_Aliasing": _pairs(probes, "lexical_a", "lexical_b"),
        "Logical_Generalization": _pairs(probes, "relational"),
        "Reasoning": _pairs(probes, "compositional", "operational"),
    }
    locality = _pairs(probes, "locality", "locality_closed")
    return {
        **{key: update[key] for key in ("id", "batch", "subject", "prompt")},
        "target_new": update["answer"],
        "ground_truth": [UNKNOWN_ANSWER],
        "portability": {group: pairs for group, pairs in portability.items() if pairs},
        "locality": {"Relation_Specificity": locality} if locality else {},
    }


def _zsre(update: Mapping[str, str], probes: Probes) -> dict[str, Any]:
    record: dict[str, Any] = {
        **{key: update[key] for key in ("id", "batch", "subject")},
        "src": update["prompt"],
        "alt": update["answer"],
        "answers": [UNKNOWN_ANSWER],
        "rephrase": probes["lexical_a"]["input"],
        "loc": f"nq question: {probes['locality']['input']}",  # The loader asserts this prefix.
        "loc_ans": probes["locality"]["target"],
    }
    if mirrored := probes.get("relational"):
        record["portability"] = {
            "New Question": mirrored["input"],
            "New Answer": mirrored["target"],
        }
    return record
