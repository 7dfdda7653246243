"""What describes a release: the dataset card, the attribution, the licence and Croissant."""

import datetime
import json
import re
import shlex
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from ..base.files import write_json
from ..base.manifest import Inputs, Manifest, ReleaseEntry
from ..probes import PROBES
from ..prompts.templating import Templates, template_errors
from ..schema import BENCHMARK, HUB_DETAIL, REJECTS, UPDATES, Column
from ..sources.snapshot import LOCAL

_RECORD_SETS = {"medkit": BENCHMARK, "medkit_detailed": (*BENCHMARK, *HUB_DETAIL)}
# Readers know Parquet only by this older media type.
_FORMATS = {".parquet": "application/x-parquet", ".csv": "text/csv"}
_TYPES: dict[object, str] = {pl.String: "sc:Text", pl.Int64: "sc:Integer", pl.Boolean: "sc:Boolean"}
_CROISSANT = "card/croissant.json.j2"


def release_entry(inputs: Inputs, day: datetime.date, digest: str) -> ReleaseEntry:
    snapshot = inputs["snapshot"]["name"]
    name = f"medkit-{day if snapshot == LOCAL else snapshot}-{inputs['rules']['name']}"
    return {
        "name": re.sub(r"[^\w.]+", "-", name, flags=re.ASCII),
        # The table's digest tells apart two releases of one day, as with another seed.
        "version": f"{day.year}.{day.month}.{day.day}+{digest[:8]}",
        "date": day.isoformat(),
    }


def write_card(
    folder: Path, manifest: Manifest, updates: pl.DataFrame, templates: Templates
) -> None:
    values = {
        "manifest": manifest,
        "figures": manifest["statistics"],
        "command": _rebuild_command(manifest),
        "groups": Counter(updates["group"].sort()).most_common(),
        "probes": PROBES,
        "tables": {"medkit": BENCHMARK, "updates": UPDATES, "rejects": REJECTS},
        "plain": _plain,
    }
    for name in ("README.md", "ATTRIBUTION.md", "LICENSE"):
        (folder / name).write_bytes(templates.render(f"card/{name}.j2", **values).encode() + b"\n")
    with template_errors(_CROISSANT):
        croissant = json.loads(templates.render(_CROISSANT, **values))
    croissant["distribution"] = [_file(folder / n, sha) for n, sha in manifest["outputs"].items()]
    croissant["recordSet"] = [_record_set(name, columns) for name, columns in _RECORD_SETS.items()]
    write_json(folder / "croissant.json", croissant)


def _rebuild_command(manifest: Manifest) -> str:
    """Capitals stand for the user's own paths, which a build never records."""
    snapshot, rules = manifest["snapshot"]["name"], manifest["rules"]
    words = ["medkit-build", "--snapshot", "FOLDER" if snapshot == LOCAL else snapshot]
    words += ["--rules", "RULES_FILE" if rules["extends"] else rules["name"]]
    words += ["--seed", str(manifest["seed"])]
    if manifest["templates"]:
        words += ["--templates", "TEMPLATES_FOLDER"]
    for option, source in manifest["taken_from"].items():
        words += [f"--{option}", "published" if source["published"] else "RELEASE_FILE"]
    words += [f"--{flag}".replace("_", "-") for flag, on in manifest["flags"].items() if on]
    if url := manifest.get("dataset_url"):
        words += ["--dataset-url", url]
    return shlex.join(words)


def _plain(text: object) -> str:
    """Text that Markdown shows as it is."""
    return re.sub(r"[\\`*_\[\]<>|&]", r"\\\g<0>", " ".join(str(text).split()))


def _file(path: Path, sha256: str) -> dict[str, object]:
    return {
        "@type": "cr:FileObject",
        **dict.fromkeys(("@id", "name", "contentUrl"), path.name),
        "contentSize": f"{path.stat().st_size} B",
        "encodingFormat": _FORMATS[path.suffix],
        "sha256": sha256,
    }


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
