"""Writing the files of a build folder."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl

from ..base.about import FORMAT_VERSION, NAME, VERSION
from ..base.files import sha256, write_json
from ..base.manifest import Inputs, Manifest
from ..base.spreadsheets import as_text
from ..facts import draw
from ..prompts.templating import Templates
from ..release.folder import MANIFEST
from ..release.statistics import statistics
from ..release.table import assemble, spelt_as_pandas, write_csv
from ..schema import HUB_DETAIL
from ..staging.store import write_parquet
from .card import release_entry, write_card
from .contents import Contents
from .report import report_tables, write_report

PREVIEW_ROWS = 100


def write_bundle(
    folder: Path, contents: Contents, inputs: Inputs, templates: Templates
) -> Manifest:
    """Write everything but the staging area, and return the manifest."""
    updates, alignment = contents.updates, contents.alignment
    table = assemble(updates, contents.prompts, contents.documents)
    if alignment:
        table = table.select(alignment.target.cells.columns)
    outputs = {
        "medkit.csv": table,
        "medkit.parquet": table,
        "updates.parquet": updates,
        "rejects.parquet": contents.rejects,
        # The Hub's viewer ignores a config's filters, so this config needs a file of its own.
        "medkit_conflict_free.parquet": table.remove("conflicting_edit"),
        "medkit_detailed.parquet": table.hstack(updates.select(c.name for c in HUB_DETAIL)),
    }
    with ThreadPoolExecutor(1) as writer:
        digests = {
            name: writer.submit(_write, frame.clone(), folder / name)
            for name, frame in outputs.items()
        }
        preview = table[_preview_rows(updates, inputs["seed"])]
        as_text(spelt_as_pandas(preview)).write_csv(folder / "medkit_sample_100.csv")
        tables = report_tables(contents)
        manifest: Manifest = {
            "generator": NAME,
            "version": VERSION,
            "format_version": FORMAT_VERSION,
            "release": release_entry(inputs, contents.date, digests["medkit.csv"].result()),
            **inputs,
            **contents.counts,
            "documents": dict(contents.documents["status"].value_counts().sort("status").rows()),
            "statistics": statistics(table, updates),
            "match": alignment.compare(table) if alignment else None,
            "outputs": {},
        }
        write_report(folder, manifest, contents, tables, templates)
        manifest["outputs"] = {name: digest.result() for name, digest in digests.items()}
    write_card(folder, manifest, updates, templates)
    write_json(folder / MANIFEST, manifest)
    return manifest


def _write(frame: pl.DataFrame, path: Path) -> str:
    """Returns the file's digest."""
    (write_csv if path.suffix == ".csv" else write_parquet)(frame, path)
    return sha256(path)


def _preview_rows(updates: pl.DataFrame, seed: int) -> pl.Series:
    """A small, stratified sample, for a first look in a spreadsheet."""
    strata = ("group", "answer")
    # Every stratum's first row comes first. The rest follow in proportion to its size.
    place = pl.int_range(pl.len()).over(strata) / pl.len().over(strata)
    lots = updates.select(pl.row_index(), "id", *strata, lot=draw(seed, "preview", "id"))
    return lots.sort("lot", "id").sort(place, "lot", "id")["index"].head(PREVIEW_ROWS).sort()
