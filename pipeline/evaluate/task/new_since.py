"""The updates of `--new-since`: what an earlier release lacks or answers otherwise."""

from pathlib import Path

import polars as pl

from ...base.errors import MedkitError
from ...base.progress import log
from ...facts import PMID_LIST
from ...release.read import PUBLISHED, Release, read_release
from ...review.diff import diff

# So many new updates from old trials would swamp the rest.
MANY_REVISED, SHARE_OF_NEW = 10, 0.25
# HemOnc revises few of its old rows between releases, so a larger share points to other rules.
SHARE_OF_OLD = 0.05


def new_ids(earlier: str | Path, release: Release) -> list[str]:
    old = read_release(earlier)
    changes = diff(old, release)
    split = {update["id"] for update in changes["split"]}
    changed = (update["id"] for update in changes["added"] + changes["labels_changed"])
    ids = [update_id for update_id in changed if update_id not in split]
    if not ids:
        raise MedkitError(f"No update is selected: none is new since {earlier}.")
    theirs, ours = changes["rules"]
    theirs = "paper" if earlier == PUBLISHED else theirs
    if theirs and theirs == ours:
        return ids
    cited = old.updates.select(PMID_LIST.explode()).to_series().implode()
    shared = release.updates.filter(PMID_LIST.list.min().is_in(cited))
    revised = shared.filter(pl.col("id").is_in(ids)).height
    doubt = (
        f"The rules are {ours or 'unknown'} in this release, and {theirs or 'unknown'} in "
        f"{earlier}. Trials that both have give {revised:,} of the {len(ids):,} new updates, which "
        "may differ by the rules alone."
    )
    rules_differ = bool(theirs and ours) or revised >= shared.height * SHARE_OF_OLD
    if rules_differ and revised >= max(MANY_REVISED, len(ids) * SHARE_OF_NEW):
        raise MedkitError(
            f"{doubt} Build both snapshots with the same --rules, and give the two folders."
        )
    if rules_differ or revised:
        log.warning("%s", doubt)
    return ids
