"""The audit: what in a release deserves a second look."""

from pathlib import Path
from typing import Any

import polars as pl

from ..release.read import SORTED_PMIDS, read_part, read_release
from . import label_checks, structure_checks
from .checks import Audited, Check
from .guessers import guesser_scores

CHECKS = {
    name: check
    for module in (label_checks, structure_checks)
    for name, check in vars(module).items()
    if isinstance(check, Check)
}
_FINDING = pl.LazyFrame(schema={"id": pl.String, "study": pl.String, "turned": pl.Boolean})


def audit_release(release: str | Path) -> dict[str, Any]:
    """Findings by check, and guessers' scores. A check that cannot run has a count of None."""
    read = read_release(release)
    updates = read.updates.with_columns(read.table["locality_ground_truth"])
    if read.folder is None:
        return audit(updates.with_columns(study=SORTED_PMIDS))
    staging = read.folder / "staging"
    return audit(
        updates, *(read_part(staging, name) for name in ("extract", "documents", "results"))
    )


def audit(
    updates: pl.DataFrame,
    comparisons: pl.DataFrame | None = None,
    documents: pl.DataFrame | None = None,
    results: pl.DataFrame | None = None,
) -> dict[str, Any]:
    """All tables but `updates` are a build's, and None for a bare file."""
    audited = Audited(updates, comparisons, results)
    standing = {name: _standing(name, updates, documents) for name in CHECKS}
    findings = _findings(audited, [name for name, (can_run, _) in standing.items() if can_run])
    checks = {
        name: {
            "title": CHECKS[name].title,
            "meaning": CHECKS[name].meaning,
            "note": note,
            "count": len(findings[name]) if can_run else None,
            "findings": findings[name],
        }
        for name, (can_run, note) in standing.items()
    }
    return {"updates": updates.height, "checks": checks, "guessers": guesser_scores(updates)}


def _standing(
    name: str, updates: pl.DataFrame, documents: pl.DataFrame | None
) -> tuple[bool, str | None]:
    """Whether the check can run on this release, and what a reader must know about its count."""
    needs = CHECKS[name].needs
    if documents is None:
        if name == "polarity":
            return True, "Suspects only: a bare file lacks the source's words"
        return (False, "Needs a build folder") if needs else (True, None)
    if name == "retracted_evidence":
        status = documents.drop_nulls("length")["retracted"]
        unknown = (
            f"Unknown for {status.null_count()} documents that came with the snapshot; "
            "--refresh-evidence asks PubMed"
        )
        return status.count() > 0, unknown if status.has_nulls() else None
    if needs and updates[needs].count() == 0:
        return False, f"This build is older than the {needs} column; build it again"
    return True, None


def _findings(audited: Audited, names: list[str]) -> dict[str, list[dict[str, Any]]]:
    """By check, one finding for each update, from a row that faces its way if there is one."""
    found = [CHECKS[name].find(audited).with_columns(check=pl.lit(name)) for name in names]
    listed = (
        pl.concat([_FINDING, *found], how="diagonal")
        .sort("turned", "detail")
        .filter(pl.struct("check", "id").is_first_distinct() | pl.col("id").is_null())
        .update(audited.updates.select("id", "study"), on="id")
        .sort("study", "id", "detail")
        .select("check", "id", "study", "detail")
        .collect(engine="in-memory")
    )
    findings: dict[str, list[dict[str, Any]]] = {name: [] for name in CHECKS}
    for name, update, study, detail in listed.iter_rows():
        findings[name].append({"id": update, "study": study, "detail": detail})
    return findings
