"""What changed between two releases."""

from os.path import commonprefix
from pathlib import Path
from typing import Any

import polars as pl

from ..facts import PMID_LIST, face
from ..probes import OWN_PROBES
from ..release.pairing import SUMMARY, pair_releases, unpaired
from ..release.read import read_release
from ..schema import BENCHMARK_NAMES

# A change to one of these explains the changes to a row's prompts.
_SETTING = ("condition", "context", "endpoint", "endpoint_type", "date")
_TEXTS = ("evidence", *(p.question for p in OWN_PROBES if p.question in BENCHMARK_NAMES))
EXCERPT_LENGTH = 60
_FOLLOW_DIRECTION = {
    "regimen",
    "comparator",
    *(name for p in OWN_PROBES if p.name != "operational" for name in (p.question, p.target)),
}


def diff_releases(a: str | Path, b: str | Path) -> dict[str, Any]:
    """The changes from `a` to `b`. The order of rows and columns is not one."""
    old, new = read_release(a), read_release(b)
    pairs = pair_releases(old, new)
    before, after = old.updates.gather(pairs["a"]), new.updates.gather(pairs["b"])
    turned = before["regimen"] != after["regimen"]
    both = after.with_columns(
        was=face(before, pl.lit(after["regimen"]))["answer"],
        had=before.select(PMID_LIST).to_series(),
    ).with_columns(
        pmids_added=PMID_LIST.list.set_difference("had"),
        pmids_removed=pl.col("had").list.set_difference(PMID_LIST),
    )

    def listed(changed: pl.Expr, detail: str) -> list[dict[str, Any]]:
        return both.filter(changed).select(*SUMMARY, detail).to_dicts()

    was, now = old.table[pairs["a"]], new.table[pairs["b"]]
    differs = pl.DataFrame(
        was[name].ne_missing(now[name]) & ~(turned & (name in _FOLLOW_DIRECTION))
        for name in BENCHMARK_NAMES
    )
    explained = differs.select(pl.any_horizontal(*_SETTING, "pmids")).to_series()

    def values(name: str) -> list[dict[str, Any]]:
        cells = pl.DataFrame({"id": after["id"], "old": was[name], "new": now[name]})
        if name in _TEXTS:
            return _grouped(_excerpts(cells.filter(differs[name] & ~explained)))
        return _grouped(cells.filter(differs[name]))

    shown = (*_SETTING, "conflicting_edit", *_TEXTS)
    changes = {
        "added": unpaired(new.updates, pairs["b"]),
        "removed": unpaired(old.updates, pairs["a"]),
        "labels_changed": listed(pl.col("was") != pl.col("answer"), "was"),
        "evidence_added": listed(pl.col("pmids_added").list.len() > 0, "pmids_added"),
        "evidence_removed": listed(pl.col("pmids_removed").list.len() > 0, "pmids_removed"),
        "turned": after["id"].filter(turned).to_list(),
        "columns": {cells.name: cells.sum() for cells in differs if cells.any()},
        "values": {name: groups for name in shown if (groups := values(name))},
    }
    return {"identical": not any(changes.values()), "paired": pairs.height, **changes}


def _grouped(cells: pl.DataFrame) -> list[dict[str, Any]]:
    """Each change from `old` to `new`, with the `ids` that share it. The commonest comes first."""
    groups = cells.group_by("old", "new").agg(ids=pl.col("id").sort())
    return groups.sort(-pl.col("ids").list.len().cast(pl.Int64), "old", "new").to_dicts()


def _excerpts(cells: pl.DataFrame) -> pl.DataFrame:
    """Long texts, from the word at which they first differ."""
    alike = map(commonprefix, cells.select("old", "new").rows())
    start = pl.Series([text.rfind(" ") + 1 for text in alike], dtype=pl.Int64)
    return cells.with_columns(pl.col("old", "new").str.slice(start, EXCERPT_LENGTH))
