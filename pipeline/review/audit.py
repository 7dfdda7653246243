"""The audit: what in a release deserves a second look."""

from pathlib import Path
from typing import Any

import polars as pl

from ..facts import with_pair
from ..release.read import SORTED_PMIDS, read_part, read_release
from . import estimate_checks, label_checks, structure_checks
from .checks import OWN, Audited, Check
from .guessers import guesser_scores

CHECKS = {
    name: check
    for module in (label_checks, estimate_checks, structure_checks)
    for name, check in vars(module).items()
    if isinstance(check, Check)
}
_FINDING = pl.DataFrame(
    schema={"id": pl.String, "study": pl.String, "detail": pl.String, "turned": pl.Boolean}
)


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
    audited = Audited(with_pair(updates).with_columns(OWN), comparisons, documents, results)
    checks = {}
    for name, check in CHECKS.items():
        can_run, note = _standing(name, audited)
        findings = _listed(check.find(audited), updates) if can_run else []
        checks[name] = {
            "title": check.title,
            "meaning": check.meaning,
            "note": note,
            "count": len(findings) if can_run else None,
            "findings": findings,
        }
    return {"updates": updates.height, "checks": checks, "guessers": guesser_scores(updates)}


def _standing(name: str, audited: Audited) -> tuple[bool, str | None]:
    """Whether the check can run on this release, and what a reader must know about its count."""
    is_bare, needs = audited.comparisons is None, CHECKS[name].needs
    if needs and is_bare:
        return False, "Needs a build folder"
    if name == "polarity" and is_bare:
        return True, "Suspects only: a bare file lacks the source's words"
    if name == "retracted_evidence" and audited.documents is not None:
        status = audited.documents.drop_nulls("length")["retracted"]
        unknown = (
            f"Unknown for {status.null_count()} documents that came with the snapshot; "
            "--refresh-evidence asks PubMed"
        )
        return status.count() > 0, unknown if status.has_nulls() else None
    if needs and audited.updates[needs].count() == 0:
        return False, f"This build is older than the {needs} column; build it again"
    return True, None


def _listed(found: pl.DataFrame, updates: pl.DataFrame) -> list[dict[str, Any]]:
    """One finding for each update, from a row that faces its way if there is one."""
    if found.is_empty():
        return []
    return (
        pl.concat([_FINDING, found], how="diagonal")
        .sort("turned", "detail")
        .filter(pl.col("id").is_first_distinct() | pl.col("id").is_null())
        .update(updates.select("id", "study"), on="id")
        .sort("study", "id", "detail")
        .drop("turned")
        .to_dicts()
    )
