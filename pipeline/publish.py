"""Writing the files of a build folder."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from .about import FORMAT_VERSION, NAME, VERSION
from .files import sha256, write_json
from .ledger import Account
from .release.card import write_card
from .release.croissant import write_croissant
from .release.folder import MANIFEST
from .release.match import Alignment
from .release.preview import write_preview
from .release.report import write_report
from .release.statistics import statistics
from .release.table import assemble, write_csv
from .review.audit import audit
from .schema import UPDATES
from .staging import write_parquet
from .templating import Templates


@dataclass(frozen=True)
class Staged:
    """What the stages leave. `updates` and `prompts` agree row for row."""

    comparisons: pl.DataFrame
    updates: pl.DataFrame
    prompts: pl.DataFrame
    documents: pl.DataFrame
    account: Account
    alignment: Alignment | None


def publish(
    folder: Path, staged: Staged, inputs: Mapping[str, Any], templates: Templates
) -> dict[str, Any]:
    """Write everything but the staging area, and return the manifest."""
    updates = staged.updates.select(pl.col(column.name).cast(column.dtype) for column in UPDATES)
    rejects, documents = staged.account.rejects, staged.documents
    table = assemble(updates, staged.prompts, documents)
    if staged.alignment:
        table = table.select(staged.alignment.target.table.columns)
    with ThreadPoolExecutor(1) as worker:
        outputs = worker.submit(_write_data, folder, table, updates, rejects)
        write_preview(folder, table, updates, inputs["seed"])
        locality = staged.prompts["locality_ground_truth"]
        findings = audit(updates.with_columns(locality), staged.comparisons, documents)
        manifest = {
            "generator": NAME,
            "version": VERSION,
            "format_version": FORMAT_VERSION,
            **inputs,
            **staged.account.describe(),
            "documents": dict(documents["status"].value_counts().sort("status").rows()),
            "statistics": statistics(table, updates),
            "match": staged.alignment.compare(table) if staged.alignment else None,
        }
        frames = {
            "updates": updates,
            "prompts": staged.prompts,
            "rejects": rejects,
            "documents": documents,
        }
        write_report(folder, manifest, frames, findings, templates)
        manifest["outputs"] = outputs.result()
    write_card(folder, manifest, updates, templates)
    write_croissant(folder, manifest, templates)
    write_json(folder / MANIFEST, manifest)
    return manifest


def _write_data(
    folder: Path, table: pl.DataFrame, updates: pl.DataFrame, rejects: pl.DataFrame
) -> dict[str, str]:
    """Returns each file's hash."""
    parquet = {"medkit.parquet": table, "updates.parquet": updates, "rejects.parquet": rejects}
    for name, frame in parquet.items():
        write_parquet(frame, folder / name)
    write_csv(table, folder / "medkit.csv")
    return {name: sha256(folder / name) for name in ("medkit.csv", *parquet)}
