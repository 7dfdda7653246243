"""Edit requests in the two layouts that EasyEdit loads."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from ...base.progress import log
from ...facts import FACT_COLUMNS
from ...probes import PROBE
from ..task.load import Task

# What the model said before is not known here. This is EasyEdit's own word for that.
UNKNOWN_ANSWER = "<|endoftext|>"
Probes = Mapping[str, Mapping[str, str]]


def easyedit_files(task: Task, out: Path) -> dict[str, Any]:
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
