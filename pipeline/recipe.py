"""Everything that a build is made from, loaded and checked before any work starts."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .errors import MedkitError
from .files import sha256
from .progress import log
from .release.read import PUBLISHED, Release, read_bare, release_files
from .release.recover import recover_wording
from .rules.model import RuleSet
from .sources.documents import EvidencePolicy
from .sources.snapshot import Snapshot
from .templating import PROBE_PARTS, Templates
from .wording import Wording, template_wording


@dataclass(frozen=True)
class Phrasing:
    """How prompts are worded, and the release to match if there is one."""

    wording: Wording
    target: Release | None = None
    taken_from: dict[str, dict[str, Any]] = field(default_factory=dict)


@dataclass(frozen=True)
class Recipe:
    snapshot: Snapshot
    rule_set: RuleSet
    seed: int
    templates: Templates
    phrasing: Phrasing
    policy: EvidencePolicy

    def describe(self) -> dict[str, Any]:
        return {
            "snapshot": self.snapshot.describe(),
            "rules": self.rule_set.describe(),
            "seed": self.seed,
            "templates": self.templates.overrides,
            "taken_from": self.phrasing.taken_from,
            "flags": {
                "allow_missing": self.policy.allow_missing,
                "refresh_evidence": self.policy.refresh,
            },
        }


def load_phrasing(
    templates: Templates, wording: str | Path | None, match: str | Path | None, offline: bool
) -> Phrasing:
    own = template_wording(templates)
    given = {name: spec for name, spec in {"match": match, "wording": wording}.items() if spec}
    if not given:
        return Phrasing(own)
    paths = {name: release_files(spec, offline) for name, spec in given.items()}
    releases = {name: read_bare(files) for name, files in paths.items()}
    source = "wording" if wording else "match"
    recovered, lacking = recover_wording(releases[source], own)
    if wording and len(lacking) == 2 * len(own):
        raise MedkitError(
            f"The prompts of {wording} follow no fixed template, so there is no wording to "
            "recover. Use --templates instead."
        )
    if lacking:
        log.warning(
            "%s shows no template for these, so ours are used: %s.",
            given[source],
            ", ".join(lacking),
        )
    overridden = {Path(name).stem for name in templates.overrides}
    recovered = {name: own[name] if name in overridden else recovered[name] for name in own}
    if parts := sorted(overridden & PROBE_PARTS):
        log.warning(
            "Your %s has no effect on the probes that %s words.", ", ".join(parts), given[source]
        )
    taken_from = {
        name: {"published": spec == PUBLISHED, "sha256": [sha256(path) for path in paths[name]]}
        for name, spec in given.items()
    }
    return Phrasing(recovered, releases.get("match"), taken_from)
