"""Croissant metadata, with the Responsible AI fields."""

import json
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from ..base.files import write_json
from ..base.manifest import Manifest
from ..prompts.templating import Templates, template_errors
from ..schema import BENCHMARK, HUB_DETAIL, Column
from .card import rebuild_command

_RECORD_SETS = {"medkit": BENCHMARK, "medkit_detailed": (*BENCHMARK, *HUB_DETAIL)}
# Readers know Parquet only by this older media type.
_FORMATS = {".parquet": "application/x-parquet", ".csv": "text/csv"}
_TYPES: dict[object, str] = {pl.String: "sc:Text", pl.Int64: "sc:Integer", pl.Boolean: "sc:Boolean"}
_TEMPLATE = "card/croissant.json.j2"


def write_croissant(folder: Path, manifest: Manifest, templates: Templates) -> None:
    with template_errors(_TEMPLATE):
        prose = json.loads(
            templates.render(_TEMPLATE, manifest=manifest, command=rebuild_command(manifest))
        )
    files = [
        {
            "@type": "cr:FileObject",
            "@id": name,
            "name": name,
            "contentUrl": name,
            "contentSize": f"{(folder / name).stat().st_size} B",
            "encodingFormat": _FORMATS[Path(name).suffix],
            "sha256": digest,
        }
        for name, digest in manifest["outputs"].items()
    ]
    records = [_record_set(name, columns) for name, columns in _RECORD_SETS.items()]
    write_json(folder / "croissant.json", prose | {"distribution": files, "recordSet": records})


def _record_set(name: str, columns: Sequence[Column]) -> dict[str, object]:
    file = {"@id": f"{name}.parquet"}
    fields = [
        {
            "@type": "cr:Field",
            "@id": f"{name}/{column.name.replace(' ', '_')}",  # An id may not have spaces.
            "name": column.name,
            "description": column.meaning,
            "dataType": _TYPES[column.dtype],
            "source": {"fileObject": file, "extract": {"column": column.name}},
        }
        for column in columns
    ]
    return {"@type": "cr:RecordSet", "@id": name, "name": name, "field": fields}
