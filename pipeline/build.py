"""A build: the six stages in order, then the files of a release."""

from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from .base.errors import MedkitError
from .base.manifest import Manifest
from .bundle.contents import Contents
from .bundle.writer import write_bundle
from .prompts.templating import Templates
from .recipe import Recipe, default_rules, take_from_releases
from .release.folder import replacing_build, require_replaceable
from .release.match import align
from .release.table import with_detail
from .review.audit import audit
from .rules.model import load_rules
from .rules.outcomes import with_reading
from .sources.documents import EvidencePolicy, gather_documents
from .sources.hemonc import Tables, read_source, read_tables
from .sources.snapshot import open_snapshot
from .stages.canonicalize import canonicalize, find_facts
from .stages.conflicts import conflicts
from .stages.evidence import EVIDENCE_COLUMNS, evidence
from .stages.extract import extract
from .stages.locality import locality
from .stages.probes import probes
from .stages.result import Result
from .stages.studies import list_studies
from .stages.verdicts import trace, verdicts
from .staging.ledger import Ledger
from .staging.store import Staging


@dataclass(frozen=True)
class Build:
    """A finished build. `manifest` is what its manifest.json holds."""

    folder: Path
    manifest: Manifest


def run_stages(recipe: Recipe, staging: Staging, aside: ThreadPoolExecutor) -> Contents:
    rule_set, wording, seed = recipe.rule_set, recipe.wording, recipe.seed
    reading_documents = aside.submit(
        read_source, "documents", recipe.snapshot.files.get("documents")
    )
    tables = read_tables(recipe.snapshot.files)
    ledger = Ledger(staging, tables.results)
    read = with_reading(tables.results, rule_set.rules)
    corrected = None
    if recipe.has_verdicts:
        # Polars lets only one thread at a time use a frame, and a copy shares its memory.
        corrected = aside.submit(_corrected, recipe, *deepcopy((tables, read)))

    studies = aside.submit(list_studies, *deepcopy(tables.of_studies), rule_set.rules)
    comparisons = ledger.record("extract", extract(read, tables.outcome_lookup, rule_set))
    updates = ledger.record(
        "canonicalize", canonicalize(comparisons, studies.result(), rule_set.rules, seed)
    )

    cited = updates["cited"].explode()
    documents = gather_documents(recipe.snapshot, reading_documents.result(), cited, recipe.policy)
    del reading_documents  # It holds a second copy of their text.
    staging.store("documents", documents.drop("doc"))
    updates = ledger.record("evidence", evidence(updates, comparisons, documents), EVIDENCE_COLUMNS)

    alignment = align(updates, recipe.target) if recipe.target else None
    given_partners = alignment.partners() if alignment else None
    if alignment:
        updates = alignment.updates
        ledger.amend(updates)
        ledger.record("match", Result(alignment.steps()))

    prompts = ledger.record("probes", probes(updates, wording))
    updates = ledger.record("conflicts", conflicts(updates), ["id", "conflicting_edit"])
    partners = ledger.record("locality", locality(updates, wording, seed, given_partners))
    rejects = ledger.close(updates)

    prompts = prompts.hstack(partners.drop("id"))
    updates = with_detail(updates, prompts)
    audited = updates.with_columns(prompts["locality_ground_truth"])
    findings = aside.submit(audit, *deepcopy((audited, comparisons, documents, tables.results)))
    if corrected:
        judged = verdicts(updates, comparisons, corrected.result())
        staging.store("verdicts", judged)
        updates = updates.with_columns(judged)

    return Contents(
        results=tables.results,
        comparisons=comparisons,
        updates=updates,
        prompts=prompts,
        findings=findings,
        documents=documents,
        rejects=rejects,
        counts=ledger.counts(rejects),
        date=recipe.date(tables),
        rule_set=rule_set,
        alignment=alignment,
    )


def _corrected(recipe: Recipe, tables: Tables, read: pl.DataFrame) -> Result:
    """The first two stages under the `corrected` rules, which give a `paper` build its verdicts."""
    rule_set = load_rules("corrected")
    rules = rule_set.rules
    if recipe.rule_set.extends:  # The built-in sets have one grammar, which a rule file may change.
        read = with_reading(tables.results, rules)
    comparisons = extract(read, tables.outcome_lookup, rule_set)
    studies = list_studies(*tables.of_studies, rules)
    return trace(comparisons, find_facts(comparisons.rows, studies, rules, lead=pl.col("first")))


def build_release(
    snapshot: str | Path = "sample",
    *,
    out: str | Path | None = None,
    rules: str | Path | None = None,
    seed: int = 42,
    templates: str | Path | None = None,
    wording: str | Path | None = None,
    match: str | Path | None = None,
    offline: bool = False,
    allow_missing: bool = False,
    refresh_evidence: bool = False,
    dataset_url: str | None = None,
) -> Build:
    """Build a snapshot into `out`. The arguments are the options of `medkit-build`."""
    if out:
        require_replaceable(Path(out))  # before any download
    chosen_rules = load_rules(rules) if rules is not None else None
    loaded = Templates(Path(templates) if templates else None)
    chosen, target, taken_from = take_from_releases(match, wording, loaded, offline)
    folder = Path(out or "output")
    try:
        opened = open_snapshot(snapshot, offline)
        recipe = Recipe(
            snapshot=opened,
            rule_set=chosen_rules or load_rules(default_rules(opened, target)),
            seed=seed,
            templates=loaded,
            wording=chosen,
            target=target,
            taken_from=taken_from,
            policy=EvidencePolicy(offline, allow_missing, refresh_evidence),
            dataset_url=dataset_url,
        )
        if not out:
            folder /= Path(snapshot).resolve().name + recipe.folder_suffix
        with (
            replacing_build(folder) as draft,
            Staging(draft / "staging") as staging,
            ThreadPoolExecutor(2) as aside,
        ):
            contents = run_stages(recipe, staging, aside)
            staging.finish()
            return Build(folder, write_bundle(draft, contents, recipe.manifest_entries, loaded))
    except pl.exceptions.ComputeError as error:
        raise MedkitError(
            f"The build failed: {error}. If you gave your own rules or templates, look there; "
            "otherwise please report this."
        ) from error
    except OSError as error:
        raise MedkitError(
            f"The build into {folder} failed: {error}. Check free space and permissions there "
            "and in the cache, then run it again. An earlier build there is unchanged."
        ) from error
