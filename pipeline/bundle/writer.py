"""Writing the files of a build folder."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from ..base.about import FORMAT_VERSION, NAME, VERSION
from ..base.background import Background
from ..base.errors import MedkitError
from ..base.files import sha256, write_json
from ..base.manifest import Inputs, Manifest
from ..prompts.templating import Templates
from ..release.folder import MANIFEST
from ..release.statistics import statistics
from ..release.table import assemble, with_prompts, write_csv
from ..review.audit import audit
from ..schema import HUB_DETAIL, UPDATES, VERDICT_COLUMNS, as_updates
from ..staging.store import write_parquet
from .card import release_entry, write_card
from .contents import Contents
from .croissant import write_croissant
from .preview import write_preview
from .report import write_report


def write_bundle(
    folder: Path, contents: Contents, inputs: Inputs, templates: Templates
) -> Manifest:
    """Write everything but the staging area, and return the manifest."""
    updates = _detail(contents)
    table = assemble(updates, contents.prompts, contents.documents)
    alignment = contents.alignment
    if alignment:
        table = table.select(alignment.target.cells.columns)
    manifest: Manifest = {
        "generator": NAME,
        "version": VERSION,
        "format_version": FORMAT_VERSION,
        "release": release_entry(inputs, contents.date),
        **inputs,
        **contents.counts,
        "documents": dict(contents.documents["status"].value_counts().sort("status").rows()),
        "statistics": statistics(table, updates),
        "match": alignment.compare(table) if alignment else None,
        "outputs": {},
    }
    data = (table.clone(), updates.clone(), contents.rejects.clone())
    with Background() as background:
        background.start(lambda: manifest["outputs"].update(_write_data(folder, *data)))
        write_preview(folder, table, updates, inputs["seed"])
        audited = updates.with_columns(contents.prompts["locality_ground_truth"])
        findings = audit(audited, contents.comparisons, contents.documents, contents.results)
        write_report(folder, manifest, replace(contents, updates=updates), findings, templates)
    # The digest tells apart two releases of one day, as with another seed or newer abstracts.
    manifest["release"]["version"] += f"+{manifest['outputs']['medkit.csv'][:8]}"
    write_card(folder, manifest, updates, templates)
    write_croissant(folder, manifest, templates)
    write_json(folder / MANIFEST, manifest)
    return manifest


def _detail(contents: Contents) -> pl.DataFrame:
    known = with_prompts(contents.updates, contents.prompts)
    needed = (column.name for column in UPDATES if column not in VERDICT_COLUMNS)
    if lacking := [name for name in needed if name not in known.columns]:
        raise MedkitError(
            f"No stage computes the detail column {', '.join(lacking)}. Add it in a stage, or "
            "give it a `source` or a `value` in schema.py."
        )
    return as_updates(known)


def _write_data(
    folder: Path, table: pl.DataFrame, updates: pl.DataFrame, rejects: pl.DataFrame
) -> dict[str, str]:
    """Returns each file's hash."""
    parquet = {
        "medkit.parquet": table,
        "updates.parquet": updates,
        "rejects.parquet": rejects,
        # The Hub's viewer ignores a config's filters, so this config needs a file of its own.
        "medkit_conflict_free.parquet": table.remove("conflicting_edit"),
        "medkit_detailed.parquet": table.hstack(updates.select(c.name for c in HUB_DETAIL)),
    }
    for name, frame in parquet.items():
        write_parquet(frame, folder / name)
    write_csv(table, folder / "medkit.csv")
    return {name: sha256(folder / name) for name in ("medkit.csv", *parquet)}
