"""What changed between two releases."""

from pathlib import Path
from typing import Any

import polars as pl

from ..facts import PMID_LIST, face
from ..probes import OWN_PROBES
from ..release.pairing import SUMMARY, pair_releases, unpaired
from ..release.read import read_release
from ..schema import BENCHMARK_NAMES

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

    def changed_cells(name: str) -> int:
        differs = old.table[name].gather(pairs["a"]).ne_missing(new.table[name].gather(pairs["b"]))
        return int((differs & ~turned if name in _FOLLOW_DIRECTION else differs).sum())

    changes = {
        "added": unpaired(new.updates, pairs["b"]),
        "removed": unpaired(old.updates, pairs["a"]),
        "labels_changed": listed(pl.col("was") != pl.col("answer"), "was"),
        "evidence_added": listed(pl.col("pmids_added").list.len() > 0, "pmids_added"),
        "evidence_removed": listed(pl.col("pmids_removed").list.len() > 0, "pmids_removed"),
        "turned": after["id"].filter(turned).to_list(),
        "columns": {name: count for name in BENCHMARK_NAMES if (count := changed_cells(name))},
    }
    return {"identical": not any(changes.values()), "paired": pairs.height, **changes}
