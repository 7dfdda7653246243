"""Rebuilding a snapshot, and comparing it with the figures in its snapshot.toml."""

import hashlib
import tempfile
from pathlib import Path
from typing import Any

from .base.errors import MedkitError
from .base.files import replacing
from .base.manifest import Figures
from .build import build_release
from .release.read import read_part
from .rules.model import BUILT_IN
from .schema import VERDICT_COLUMNS
from .sources.snapshot import read_settings, settings_path


def verify_snapshot(
    snapshot: str | Path = "sample", *, offline: bool = False
) -> list[dict[str, Any]]:
    """A line for each expected figure: rules, figure, expected, built, ok."""
    expected = read_settings(snapshot).expected
    if not any(expected.values()):
        raise MedkitError(
            f"{snapshot} has no snapshot.toml with expected figures. For a folder, "
            "`medkit-build verify --snapshot FOLDER --update` records them."
        )
    lines = []
    for rules, figures in expected.items():
        built = _figures(snapshot, rules, offline)
        lines += [
            {
                "rules": rules,
                "figure": name,
                "expected": value,
                "built": built.get(name),
                "ok": built.get(name) == value,
            }
            for name, value in figures.items()
        ]
    return lines


def record_figures(snapshot: str | Path, offline: bool) -> Path:
    """Make today's figures the expected ones."""
    import tomlkit

    path = settings_path(snapshot)
    if read_settings(snapshot).url or not path.parent.is_dir():
        raise MedkitError(f"--update is for the sample and for folders, and {snapshot} is neither.")
    settings = tomlkit.parse(path.read_text("utf-8-sig") if path.exists() else "")
    settings["expected"] = {rules: _figures(snapshot, rules, offline) for rules in BUILT_IN}
    with replacing(path) as scratch:
        scratch.write_bytes(tomlkit.dumps(settings).encode())
    return path


def _figures(snapshot: str | Path, rules: str, offline: bool) -> Figures:
    with tempfile.TemporaryDirectory() as scratch:
        build = build_release(snapshot, out=Path(scratch, "build"), rules=rules, offline=offline)
        parts = {name: read_part(build.folder, name) for name in ("medkit", "updates", "rejects")}
    # Verdicts follow the corrected rules, so a change to those leaves the paper digests alone.
    verdicts = [column.name for column in VERDICT_COLUMNS]
    parts |= {
        "updates": parts["updates"].drop(verdicts),
        "verdicts": parts["updates"].select(verdicts),
    }
    # Of the content, since Parquet's bytes may change with the library that writes them.
    digests = {
        f"{name}_sha256": hashlib.sha256(part.write_ndjson().encode()).hexdigest()
        for name, part in parts.items()
    }
    counts = {
        f"{stage['stage']}_{name}": count
        for stage in build.manifest["stages"][:3]
        for name, count in (("out", stage["out"]), ("rejected", stage["rejected"]))
    }
    return {**build.manifest["statistics"], **counts, **digests}
