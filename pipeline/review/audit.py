"""The audit: what in a release deserves a second look."""

from pathlib import Path
from typing import Any

import polars as pl

from ..release.read import SORTED_PMIDS, read_part, read_release
from ..rules.model import load_rules
from ..rules.polarity import with_polarity
from . import label_checks as labels
from . import structure_checks as structure
from .guessers import guesser_scores

TITLES = {
    "polarity": "Labels against their endpoint's polarity",
    "estimate": "Labels against their own effect estimate",
    "other_endpoints": "Labels against the same pair's other endpoints",
    "unknown_polarity": "Winners on an endpoint of unknown polarity",
    "list_names": "Lists as treatment names",
    "placeholder_names": "Placeholders as treatments or stages",
    "unflagged_conflicts": "Conflicts without a flag",
    "several_contexts": "One result under several contexts",
    "overused_locality": "Overused locality probes",
    "leaking_locality": "Locality probes that are not independent",
    "late_evidence": "Evidence over a year later than the date",
    "retracted_evidence": "Retracted evidence",
    "title_only": "Evidence no longer than a title",
}


def audit_release(release: str | Path) -> dict[str, Any]:
    """Findings by check, and guessers' scores. A check that cannot run has a count of None."""
    read = read_release(release)
    updates = read.updates.with_columns(read.table["locality_ground_truth"])
    if read.folder is None:
        return audit(updates, None, None)
    staging = read.folder / "staging"
    return audit(updates, read_part(staging, "extract"), read_part(staging, "documents"))


def audit(
    updates: pl.DataFrame, comparisons: pl.DataFrame | None, documents: pl.DataFrame | None
) -> dict[str, Any]:
    """`comparisons` and `documents` are a build's, and None for a bare file."""
    rules = load_rules("corrected").rules
    findings: dict[str, pl.DataFrame] = {}
    notes = {}
    if comparisons is None:
        unknown = dict.fromkeys(("subject", "claim", "endpoint_class"), pl.lit(None, pl.String))
        comparisons = updates = with_polarity(
            updates.with_columns(study=SORTED_PMIDS, **unknown), rules
        )
        findings["polarity"] = labels.maybe_against_polarity(updates)
        notes["polarity"] = "Suspects only: a bare file lacks the source's words"
        notes |= dict.fromkeys(
            ("estimate", "late_evidence", "retracted_evidence"), "Needs a build folder"
        )
    else:
        support = labels.supporting_rows(updates, comparisons)
        findings["polarity"] = labels.against_polarity(support)
        findings["estimate"] = labels.against_estimate(support)
        findings["late_evidence"] = structure.late_evidence(updates)
        comparisons = comparisons.with_columns(
            answer=pl.when(pl.col("erratum").is_null()).then("reading").fill_null(pl.col("answer"))
        )
    if documents is not None:
        status = documents.drop_nulls("length")["retracted"]
        if status.count():
            findings["retracted_evidence"] = structure.retracted_evidence(updates)
        if status.has_nulls():
            notes["retracted_evidence"] = (
                f"Unknown for {status.null_count()} documents that came with the snapshot; "
                "--refresh-evidence asks PubMed"
            )
    findings |= {
        "other_endpoints": labels.against_other_endpoints(updates, comparisons),
        "unknown_polarity": labels.unknown_polarity(updates),
        "list_names": structure.lists_as_names(updates),
        "placeholder_names": structure.placeholders_as_names(updates, rules),
        "unflagged_conflicts": structure.unflagged_conflicts(updates),
        "several_contexts": structure.several_contexts(updates),
        "overused_locality": structure.overused_locality(updates),
        "leaking_locality": structure.leaking_locality(updates),
        "title_only": structure.title_only(updates),
    }
    checks = {
        name: {"title": title, "note": notes.get(name), **_listed(findings.get(name), updates)}
        for name, title in TITLES.items()
    }
    return {"updates": updates.height, "checks": checks, "guessers": guesser_scores(updates)}


def _listed(found: pl.DataFrame | None, updates: pl.DataFrame) -> dict[str, Any]:
    if found is None:
        return {"count": None, "findings": []}
    first = found.group_by("id").agg(pl.col("detail").min())
    rows = updates.select("id", "study").join(first, "id").sort("study", "id")
    return {"count": rows.height, "findings": rows.to_dicts()}
