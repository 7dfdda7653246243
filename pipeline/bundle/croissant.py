"""Croissant metadata, with the Responsible AI fields."""

import json
from pathlib import Path

import polars as pl

from ..base.files import write_json
from ..base.manifest import Manifest
from ..prompts.templating import Templates, template_errors
from ..schema import BENCHMARK
from .card import rebuild_command

TABLE = "medkit.parquet"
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
    fields = [
        {
            "@type": "cr:Field",
            "@id": f"medkit/{column.name.replace(' ', '_')}",  # An id may not have spaces.
            "name": column.name,
            "description": column.meaning,
            "dataType": _TYPES[column.dtype],
            "source": {"fileObject": {"@id": TABLE}, "extract": {"column": column.name}},
        }
        for column in BENCHMARK
    ]
    records = {"@type": "cr:RecordSet", "@id": "medkit", "name": "medkit", "field": fields}
    write_json(folder / "croissant.json", prose | {"distribution": files, "recordSet": [records]})
