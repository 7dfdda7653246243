"""Everything that a build is made from, loaded and checked before any work starts."""

import datetime
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from .base.errors import MedkitError
from .base.files import sha256
from .base.manifest import Inputs, TakenFrom
from .base.progress import log
from .prompts.templating import PROBE_PARTS, Templates
from .prompts.wording import Wording, template_wording
from .release.folder import read_manifest
from .release.match import Target
from .release.read import PUBLISHED, Release, read_bare, release_files
from .release.recover import VARIANTS, recover_wording
from .rules.model import RuleSet
from .schema import PUBLISHED_PROBES
from .sources.documents import EvidencePolicy
from .sources.hemonc import Tables
from .sources.snapshot import Snapshot


@dataclass(frozen=True)
class Recipe:
    snapshot: Snapshot
    rule_set: RuleSet
    seed: int
    templates: Templates
    wording: Wording
    target: Target | None  # the release to match
    taken_from: Mapping[str, TakenFrom]  # by the option that names a release
    policy: EvidencePolicy
    dataset_url: str | None

    def __post_init__(self) -> None:
        if self.dataset_url and not re.fullmatch(r"https?://[^\s/]+\S*", self.dataset_url):
            raise MedkitError(
                f"--dataset-url takes a full http(s) address, and not {self.dataset_url!r}."
            )

    def date(self, tables: Tables) -> datetime.date:
        """The day of the HemOnc release, or else the last day that its tables know of."""
        days = (tables.last_added, tables.references.select(pl.max("date")).item())
        return self.snapshot.settings.date or max(day for day in days if day)

    @property
    def has_verdicts(self) -> bool:
        return (self.rule_set.extends or self.rule_set.name) == "paper"

    @property
    def folder_suffix(self) -> str:
        plain_paper = self.rule_set.name == "paper" and not self.rule_set.extends
        return "" if plain_paper else f"-{self.rule_set.name}"

    @property
    def manifest_entries(self) -> Inputs:
        entries: Inputs = {
            "snapshot": self.snapshot.manifest_entry,
            "rules": self.rule_set.manifest_entry,
            "seed": self.seed,
            "templates": self.templates.overrides,
            "taken_from": dict(self.taken_from),
            "flags": {
                "allow_missing": self.policy.allow_missing,
                "refresh_evidence": self.policy.refresh,
            },
        }
        if self.dataset_url:
            entries["dataset_url"] = self.dataset_url
        return entries


def default_rules(snapshot: Snapshot, target: Target | None) -> str:
    """`corrected`, unless there is something to reproduce."""
    if snapshot.manifest_entry["name"] == "sample" or "outcome_lookup" in snapshot.files:
        return "paper"
    if target is None:
        return "corrected"
    # A table that lies in its build folder says how it was made. Any other is taken as published.
    path = target.paths[0]
    manifest = read_manifest(path.parent)
    if manifest is None or path.name not in manifest["outputs"]:
        return "paper"
    return manifest["rules"]["extends"] or manifest["rules"]["name"]


def take_from_releases(
    match: str | Path | None, wording: str | Path | None, templates: Templates, offline: bool
) -> tuple[Wording, Target | None, dict[str, TakenFrom]]:
    """All that a build needs of the releases given as `match` and `wording`, which are then freed."""
    chosen, target, taken_from = template_wording(templates), None, {}
    for option, spec in (("match", match), ("wording", wording)):
        if not spec:
            continue
        paths = release_files(spec, offline)
        release = read_bare(paths)
        taken_from[option] = TakenFrom(published=spec == PUBLISHED, sha256=list(map(sha256, paths)))
        if option == "match":
            target = Target(paths, release)
        if option == "wording" or not wording:
            chosen = _worded_as(release, str(spec), chosen, templates, required=bool(wording))
    return chosen, target, taken_from


def _worded_as(
    release: Release, name: str, own: Wording, templates: Templates, required: bool
) -> Wording:
    """A user's own template comes first, then the release's wording, then our templates."""
    recovered, lacking = recover_wording(release, own)
    if required and len(lacking) == len(VARIANTS) * len(PUBLISHED_PROBES):
        raise MedkitError(
            f"The prompts of {name} follow no fixed template, so there is no wording to "
            "recover. Use --templates instead."
        )
    if lacking:
        log.warning(
            "%s shows no template for these, so ours are used: %s.", name, ", ".join(lacking)
        )
    overridden = {Path(file).stem for file in templates.overrides}
    if parts := sorted(overridden & PROBE_PARTS):
        log.warning("Your %s has no effect on the probes that %s words.", ", ".join(parts), name)
    return {probe: own[probe] if probe in overridden else recovered[probe] for probe in own}
