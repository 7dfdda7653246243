"""A build: the six stages in order, then the files of a release."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from .errors import MedkitError
from .ledger import Ledger
from .publish import Staged, publish
from .recipe import Recipe, load_phrasing
from .release.folder import replacing_build, require_replaceable
from .release.match import align
from .rules.model import load_rules
from .sources.documents import EvidencePolicy, gather_documents
from .sources.hemonc import read_tables
from .sources.snapshot import open_snapshot
from .stages.canonicalize import canonicalize
from .stages.conflicts import conflicts
from .stages.evidence import EVIDENCE_COLUMNS, evidence
from .stages.extract import extract
from .stages.locality import locality
from .stages.probes import probes
from .staging import Staging
from .templating import Templates


@dataclass(frozen=True)
class Build:
    """A finished build. `manifest` is what its manifest.json holds."""

    folder: Path
    manifest: dict[str, Any]


def run_stages(recipe: Recipe, staging: Staging) -> Staged:
    rules, seed = recipe.rule_set.rules, recipe.seed
    wording, target = recipe.phrasing.wording, recipe.phrasing.target
    source = read_tables(recipe.snapshot.files)
    ledger = Ledger(staging, source.results)

    comparisons = ledger.record(
        "extract", extract(source.results, source.outcome_lookup, recipe.rule_set)
    )
    updates = ledger.record(
        "canonicalize",
        canonicalize(
            comparisons, source.references, source.stages, source.stage_lookup, rules, seed
        ),
    )

    documents = gather_documents(recipe.snapshot, updates["cited"].explode(), recipe.policy)
    staging.store("documents", documents.drop("doc"), {})
    updates = ledger.record(
        "evidence", evidence(updates, source.references, documents), EVIDENCE_COLUMNS
    )

    alignment = align(updates, target) if target else None
    updates = alignment.updates if alignment else updates

    prompts = ledger.record("probes", probes(updates, wording))
    updates = ledger.record("conflicts", conflicts(updates), ["id", "conflicting_edit"])
    given = alignment.partners() if alignment else None
    partners = ledger.record("locality", locality(updates, wording, seed, given))

    return Staged(
        comparisons=comparisons,
        updates=updates.with_columns(partners["locality_id"], pl.col(pl.Date).cast(pl.String)),
        prompts=prompts.hstack(partners.drop("id")),
        documents=documents,
        account=ledger.close(updates),
        alignment=alignment,
    )


def build_release(
    snapshot: str | Path = "sample",
    *,
    out: str | Path | None = None,
    rules: str | Path = "paper",
    seed: int = 42,
    templates: str | Path | None = None,
    wording: str | Path | None = None,
    match: str | Path | None = None,
    offline: bool = False,
    allow_missing: bool = False,
    refresh_evidence: bool = False,
) -> Build:
    """Build a snapshot into `out`. The arguments are the options of `medkit-build`."""
    rule_set = load_rules(rules)
    suffix = "" if rules == "paper" else f"-{rule_set.name}"
    folder = Path(out or Path("output", Path(snapshot).resolve().name + suffix))
    require_replaceable(folder)
    loaded = Templates(Path(templates) if templates else None)
    phrasing = load_phrasing(loaded, wording, match, offline)
    policy = EvidencePolicy(offline, allow_missing, refresh_evidence)
    try:
        recipe = Recipe(open_snapshot(snapshot, offline), rule_set, seed, loaded, phrasing, policy)
        inputs = recipe.describe()
        with replacing_build(folder) as draft:
            with Staging(draft / "staging") as staging:
                staged = run_stages(recipe, staging)
            return Build(folder, publish(draft, staged, inputs, loaded))
    except (OSError, pl.exceptions.ComputeError) as error:
        raise MedkitError(
            f"The build into {folder} failed: {error}. Check free space and permissions there "
            "and in the cache, then run it again. An earlier build there is unchanged."
        ) from error
