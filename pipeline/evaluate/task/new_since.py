"""The updates of `--new-since`: those that `diff` lists as added or as changed in label."""

import polars as pl

from ...base.errors import MedkitError
from ...base.progress import log
from ...facts import PMID_LIST, with_pair
from ...release.folder import read_manifest
from ...release.pairing import pair_releases
from ...release.read import Release

# HemOnc revises few of its old rows between releases, while other rules rewrite a large share.
MANY_REVISED, LARGE_SHARE = 20, 0.05


def new_ids(old: Release, release: Release) -> list[str]:
    """The ids of the updates whose comparison `old` lacks or answers otherwise."""
    pairs = pair_releases(old, release)
    before, after = with_pair(old.updates)[pairs["a"]], with_pair(release.updates)[pairs["b"]]
    unchanged = after["id"].filter(before["first_answer"] == after["first_answer"])
    cited = old.updates.select(PMID_LIST.explode()).to_series()
    updates = release.updates.select(
        "id",
        new=~pl.col("id").is_in(unchanged.implode()),
        old_trial=PMID_LIST.list.eval(pl.element().is_in(cited.implode())).list.any(),
    )
    new = updates.filter("new")
    theirs, ours = _rules(old), _rules(release)
    if theirs is None or theirs != ours:
        revised = new["old_trial"].sum()
        many = revised >= max(MANY_REVISED, LARGE_SHARE * updates["old_trial"].sum())
        doubt = (
            f"The release of --new-since has {theirs or 'unknown rules'}, and this one has "
            f"{ours or 'unknown rules'}. Of the {new.height:,} updates that would be new, "
            f"{revised:,} are of trials that both have, and may differ by the rules alone."
        )
        if many and revised > new.height / 2:
            raise MedkitError(
                f"{doubt} Build both snapshots with the same --rules, and give the two folders."
            )
        if revised or (theirs and ours):
            log.warning("%s", doubt)
    return new["id"].to_list()


def _rules(release: Release) -> str | None:
    """Words that are the same for two builds only if their rules are. A bare file has none."""
    manifest = read_manifest(release.folder) if release.folder else None
    if manifest is None:
        return None
    rules = manifest["rules"]
    base = rules["extends"] or rules["name"]
    version = "" if base == "paper" else f" of version {manifest['version']}"
    changes = f" with rule file {rules['sha256'][:8]}" if rules["sha256"] else ""
    return f"the {base} rules{version}{changes}"
