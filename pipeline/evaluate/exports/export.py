"""A release in the formats of other tools."""

import glob
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from ...base.choices import load_choice
from ...base.errors import file_errors
from ...base.files import replacing, write_json
from ...base.progress import log
from ...facts import LABELS
from ...probes import PROBE
from ..asking.provenance import PROBE_DIGEST
from ..task.load import ABOUT_PARTNER, CLOSED, Task, load_task
from ..task.selection import Selection
from . import FORMATS
from .lines import write_lines

_CHOICES = pl.lit(list(LABELS))


def write_probes(task: Task, out: Path) -> list[Path]:
    return [write_lines(task.probes.with_columns(digest=PROBE_DIGEST), out / "probes.jsonl")]


def write_inspect(task: Task, out: Path) -> list[Path]:
    """Two files, since closed and open probes need different scorers."""
    samples = task.probes.select(
        "id",
        "input",
        "target",
        closed=CLOSED,
        metadata=pl.struct("update_id", "probe", "date", "batch"),
    )
    letter = pl.col("target").replace_strict(LABELS, list("ABC"))
    files = {
        "closed.jsonl": samples.filter("closed").with_columns(letter, choices=_CHOICES),
        "open.jsonl": samples.remove("closed"),
    }
    return [
        write_lines(rows.drop("closed"), out / name) for name, rows in files.items() if rows.height
    ]


def write_lm_eval(task: Task, out: Path) -> list[Path]:
    """A task for each probe. JSON is YAML, and leaves no doubt about quoting."""
    written, configs = [], {}
    for (name,), rows in task.probes.group_by("probe", maintain_order=True):
        scoring: dict[str, Any] = {
            "output_type": "generate_until",
            "doc_to_target": "target",
            "generation_kwargs": {"until": [], "max_gen_toks": 512, "do_sample": False},
            # Only a judge can score these: log the samples, and give them to `medkit-eval score`.
            "metric_list": [{"metric": "bypass", "higher_is_better": True}],
        }
        if PROBE[name].closed:
            label = pl.col("target").replace_strict(LABELS, range(len(LABELS)))
            rows = rows.with_columns(choices=_CHOICES, label=label)
            scoring = {
                "output_type": "multiple_choice",
                "doc_to_choice": "choices",
                "doc_to_target": "label",
                "metric_list": [{"metric": "acc", "aggregation": "mean", "higher_is_better": True}],
            }
        data = write_lines(rows, out / f"medkit_{name}.jsonl")
        written.append(data)
        configs[f"medkit_{name}"] = {
            "task": f"medkit_{name}",
            "dataset_path": "json",
            # A relative path would follow the working directory, not this file.
            "dataset_kwargs": {"data_files": {"test": glob.escape(str(data.resolve()))}},
            "test_split": "test",
            "doc_to_text": "input",
            **scoring,
            "metadata": {"version": 1},
        }
    configs["medkit"] = {"group": "medkit", "task": list(configs)}
    for name, config in configs.items():
        with replacing(out / f"{name}.yaml") as scratch:
            write_json(scratch, config)
        written.append(out / f"{name}.yaml")
    return written


def write_beir(task: Task, out: Path) -> list[Path]:
    """Each probe should find its update's evidence, and a locality probe its partner's."""
    documents = task.known.select("id", "evidence", document=pl.col("pmids").min().over("evidence"))
    about = pl.when(ABOUT_PARTNER).then("locality_id").otherwise("update_id")
    queries = (
        task.probes.join(
            task.updates.select("locality_id", update_id="id"), "update_id", maintain_order="left"
        )
        .with_columns(about=about)
        .join(documents.select("document", about="id"), "about", maintain_order="left")
    )
    corpus = (
        documents.filter(pl.col("id").is_in(queries["about"].append(task.updates["id"]).implode()))
        .unique("document")
        .sort("document")
        .select(_id="document", title=pl.lit(""), text="evidence")
    )
    judgements = {"query-id": pl.col("id"), "corpus-id": pl.col("document"), "score": pl.lit(1)}
    with replacing(out / "qrels" / "test.tsv") as scratch:
        queries.select(**judgements).write_csv(scratch, separator="\t")
    return [
        write_lines(corpus, out / "corpus.jsonl"),
        write_lines(queries.select(_id="id", text="input"), out / "queries.jsonl"),
        out / "qrels" / "test.tsv",
    ]


# Left from an export of other probes, these would pass for a part of the new one. They may as well
# be the user's own, so they stay.
_PER_PROBE_FILES = {
    "inspect": ["closed.jsonl", "open.jsonl"],
    "lm-eval": [f"medkit_{name}.{suffix}" for name in PROBE for suffix in ("jsonl", "yaml")],
}


@file_errors()
def export_release(
    release: str | Path,
    to: str,
    out: str | Path,
    *,
    selection: Selection | None = None,
    probes: Sequence[str] = (),
    by: str = "weekly",
) -> list[Path]:
    """Write the export into the folder `out`, and return its files."""
    write = load_choice("--to", to, FORMATS)
    written: list[Path] = write(load_task(release, selection, probes, by), Path(out))
    for name in _PER_PROBE_FILES.get(to, ()):
        if (path := Path(out, name)).exists() and path not in written:
            log.warning("%s is no part of this export. If an earlier one left it, remove it.", path)
    return written
