"""What changed between two releases."""

from os.path import commonprefix
from pathlib import Path
from typing import Any

import polars as pl

from ..facts import PAIR, PMID_LIST, face, with_pair
from ..probes import OWN_PROBES
from ..release.folder import read_manifest
from ..release.pairing import SUMMARY, pair_releases
from ..release.read import Release, read_release
from ..schema import BENCHMARK_NAMES

EXCERPT_LENGTH = 60
_SETTING = ("condition", "context", "endpoint", "endpoint_type")
# The long texts, each with the columns whose changes explain its own.
_TEXTS = {"evidence": ("pmids",)} | {
    probe.question: _SETTING for probe in OWN_PROBES if probe.question in BENCHMARK_NAMES
}
_FOLLOW_DIRECTION = {
    "regimen",
    "comparator",
    *(name for p in OWN_PROBES if p.name != "operational" for name in (p.question, p.target)),
}


def diff_releases(a: str | Path, b: str | Path) -> dict[str, Any]:
    """The changes from `a` to `b`. The order of rows and columns is not one."""
    return diff(read_release(a), read_release(b))


def diff(old: Release, new: Release) -> dict[str, Any]:
    pairs = pair_releases(old, new)
    before, after = old.updates[pairs["a"]], new.updates[pairs["b"]]
    turned = before["regimen"] != after["regimen"]
    both = after.with_columns(
        was=face(before, pl.lit(after["regimen"]))["answer"],
        had=before.select(PMID_LIST).to_series(),
    ).with_columns(
        pmids_added=PMID_LIST.list.set_difference("had"),
        pmids_removed=pl.col("had").list.set_difference(PMID_LIST),
    )
    relabelled = both["was"] != both["answer"]
    only_recoded = (before["context"] != after["context"]) & ~relabelled
    added, split = _unpaired(new.updates, after["id"], only_recoded)
    removed, merged = _unpaired(old.updates, before["id"], only_recoded)

    was, now = old.table[pairs["a"]], new.table[pairs["b"]]
    differs = pl.DataFrame(
        was[name].ne_missing(now[name]) & ~(turned & (name in _FOLLOW_DIRECTION))
        for name in BENCHMARK_NAMES
    )
    values = {"answer": both.filter(relabelled).select("id", old="was", new="answer")}
    for name in (*_SETTING, "date", "conflicting_edit", *_TEXTS):
        cells = pl.DataFrame({"id": after["id"], "old": was[name], "new": now[name]})
        shown = differs.select(pl.col(name) & ~pl.any_horizontal(False, *_TEXTS.get(name, ())))
        cells = cells.filter(shown.to_series())
        values[name] = _excerpts(cells) if name in _TEXTS else cells

    def listed(changed: pl.Series, detail: str) -> list[dict[str, Any]]:
        return both.filter(changed).select(*SUMMARY, detail).to_dicts()

    changes = {
        "added": added.to_dicts(),
        "removed": removed.to_dicts(),
        "split": split.to_dicts(),
        "merged": merged.to_dicts(),
        "labels_changed": listed(relabelled, "was"),
        "evidence_added": listed(both["pmids_added"].list.len() > 0, "pmids_added"),
        "evidence_removed": listed(both["pmids_removed"].list.len() > 0, "pmids_removed"),
        "turned": after["id"].filter(turned).to_list(),
        "columns": {cells.name: cells.sum() for cells in differs if cells.any()},
        "values": {name: _grouped(cells) for name, cells in values.items() if cells.height},
    }
    rules = [_rules(old), _rules(new)]
    return {"identical": not any(changes.values()), "rules": rules, "paired": both.height} | changes


def _unpaired(
    updates: pl.DataFrame, paired: pl.Series, recoded: pl.Series
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Those that pair with none, and those of them that the other has under a context of its own.

    Contexts are not recoded one to one, so one update there may be several here, of which one pairs.
    """
    result = ("pmids", "condition", "endpoint_key", *PAIR, "first_answer")
    repeat = pl.col("id").is_in(paired.filter(recoded).implode()).any().over(result)
    rows = with_pair(updates).with_columns(repeat=repeat)
    rows = rows.remove(pl.col("id").is_in(paired.implode()))
    return rows.select(SUMMARY), rows.filter("repeat").select(SUMMARY)


def _grouped(cells: pl.DataFrame) -> list[dict[str, Any]]:
    """Each change from `old` to `new`, with the `ids` that share it. The commonest comes first."""
    groups = cells.group_by("old", "new").agg(ids=pl.col("id").sort())
    return groups.sort(-pl.col("ids").list.len().cast(pl.Int64), "old", "new").to_dicts()


def _excerpts(cells: pl.DataFrame) -> pl.DataFrame:
    """Long texts, from the word at which they first differ."""
    alike = map(commonprefix, cells.select("old", "new").rows())
    start = pl.Series([text.rfind(" ") + 1 for text in alike], dtype=pl.Int64)
    return cells.with_columns(pl.col("old", "new").str.slice(start, EXCERPT_LENGTH))


def _rules(release: Release) -> str | None:
    """Words that are the same for two builds only if their rules are. A bare file has none."""
    if not release.folder or not (manifest := read_manifest(release.folder)):
        return None
    rules = manifest["rules"]
    base = rules["extends"] or rules["name"]
    version = "" if base == "paper" else f" of version {manifest['version']}"
    return base + version + (f" with rule file {rules['sha256'][:8]}" if rules["sha256"] else "")
