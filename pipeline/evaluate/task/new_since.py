"""The updates of `--new-since`: what an earlier release lacks or answers otherwise."""

import polars as pl

from ...base.errors import MedkitError
from ...base.progress import log
from ...facts import PAIR, PMID_LIST, with_pair
from ...release.folder import read_manifest
from ...release.pairing import pair_releases
from ...release.read import Release

# HemOnc revises few of its old rows between releases, while other rules rewrite a large share.
MANY_REVISED, SHARE_OF_OLD, SHARE_OF_NEW = 10, 0.05, 0.25
_RESULT = ("pmids", "condition", "endpoint_key", *PAIR, "first_answer")


def new_ids(old: Release, release: Release) -> list[str]:
    """The ids of the updates whose comparison `old` lacks or answers otherwise."""
    pairs = pair_releases(old, release)
    before = with_pair(old.updates)[pairs["a"]].select(
        b=pairs["b"], was="first_answer", was_in="context"
    )
    updates = with_pair(release.updates).with_row_index("b").join(before, "b", "left")
    same = pl.col("was").eq_missing(pl.col("first_answer"))
    # Recoding may split an update into several that differ in context alone, of which one pairs.
    split = (same & (pl.col("was_in") != pl.col("context"))).any().over(_RESULT)
    new = updates.remove(same | (pl.col("was").is_null() & split))
    _require_like_rules(old, release, new)
    return new["id"].to_list()


def _require_like_rules(old: Release, release: Release, new: pl.DataFrame) -> None:
    theirs, ours = _rules(old), _rules(release)
    if theirs is not None and theirs == ours:
        return
    cited = old.updates.select(PMID_LIST.explode()).to_series().implode()
    old_trial = PMID_LIST.list.min().is_in(cited)
    revised, shared = new.filter(old_trial).height, release.updates.filter(old_trial).height
    doubt = (
        f"The release of --new-since has {theirs or 'unknown rules'}, and this one has "
        f"{ours or 'unknown rules'}. Trials that both have give {revised:,} of the {new.height:,} "
        "new updates, which may differ by the rules alone."
    )
    if revised >= max(MANY_REVISED, shared * SHARE_OF_OLD, new.height * SHARE_OF_NEW):
        raise MedkitError(
            f"{doubt} Build both snapshots with the same --rules, and give the two folders."
        )
    if revised or (theirs and ours):
        log.warning("%s", doubt)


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
