"""The dataset card, the attribution and the data's licence."""

import datetime
import re
import shlex
from collections import Counter
from pathlib import Path

import polars as pl

from ..base.manifest import Inputs, Manifest, ReleaseEntry
from ..probes import PROBES
from ..prompts.templating import Templates
from ..schema import BENCHMARK, REJECTS, UPDATES
from ..sources.snapshot import LOCAL


def release_entry(inputs: Inputs, day: datetime.date) -> ReleaseEntry:
    snapshot = inputs["snapshot"]["name"]
    name = f"medkit-{day if snapshot == LOCAL else snapshot}-{inputs['rules']['name']}"
    return {
        "name": re.sub(r"[^\w.]+", "-", name, flags=re.ASCII),
        "version": f"{day.year}.{day.month}.{day.day}",
        "date": day.isoformat(),
    }


def write_card(
    folder: Path, manifest: Manifest, updates: pl.DataFrame, templates: Templates
) -> None:
    values = {
        "manifest": manifest,
        "figures": manifest["statistics"],
        "command": rebuild_command(manifest),
        "groups": Counter(updates["group"].sort()).most_common(),
        "probes": PROBES,
        "tables": {"medkit": BENCHMARK, "updates": UPDATES, "rejects": REJECTS},
        "plain": _plain,
    }
    for name in ("README.md", "ATTRIBUTION.md", "LICENSE"):
        (folder / name).write_bytes(templates.render(f"card/{name}.j2", **values).encode() + b"\n")


def rebuild_command(manifest: Manifest) -> str:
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
