"""Finding the same comparison in two releases."""

from collections.abc import Sequence

import polars as pl

from ..facts import PAIR, PMID_LIST, with_pair
from .read import BARE_DISEASE, SORTED_PMIDS, Release

_COMPARISON = ("endpoint_key", *PAIR)
SUMMARY = ("id", "study", "condition", "context", "regimen", "answer", "comparator", "endpoint")
# Contexts are recoded between releases, so they only part what would otherwise tie.
_TIEBREAKS = [
    (*setting, *answer)
    for setting in (("context", "condition"), ("condition",), ("context",), ())
    for answer in (("first_answer",), ())
]


def pair_releases(a: Release, b: Release) -> pl.DataFrame:
    """Row numbers `a` and `b` of the updates that make the same comparison in the same trial."""
    # A study may be renamed, and a bare file has none. Later papers seldom change the first one.
    papers = [("papers", "bare_disease"), ("first_paper", "bare_disease")]
    if a.folder and b.folder:
        sources = [("study", "disease"), *papers]
    else:
        sources = [*papers, ("date", "bare_disease")]
    keys = [(*source, *tiebreak) for source in sources for tiebreak in _TIEBREAKS]
    return pair_rows(a.updates, b.updates, keys)


def pair_rows(a: pl.DataFrame, b: pl.DataFrame, keys: Sequence[Sequence[str]]) -> pl.DataFrame:
    """Row numbers `a` and `b` of updates with the same endpoint, treatments and one of `keys`.

    Each key, strictest first, pairs what the earlier ones left over. No row is paired twice.
    """
    left, right = _keyed(a, "a"), _keyed(b, "b")
    pairs = [pl.DataFrame(schema={"a": pl.UInt32, "b": pl.UInt32})]
    for key in keys:
        if left.is_empty() or right.is_empty():
            break
        on = [*_COMPARISON, *key]
        nth = pl.int_range(pl.len()).over(on).alias("nth")
        found = left.select("a", *on, nth).join(right.select("b", *on, nth), [*on, "nth"])
        pairs.append(found.select("a", "b"))
        left = left.join(found, "a", "anti", maintain_order="left")
        right = right.join(found, "b", "anti", maintain_order="left")
    return pl.concat(pairs).sort("a")


def _keyed(updates: pl.DataFrame, side: str) -> pl.DataFrame:
    return (
        with_pair(updates)
        .with_row_index(side)
        .with_columns(
            papers=SORTED_PMIDS, first_paper=PMID_LIST.list.min(), bare_disease=BARE_DISEASE
        )
        .sort("context", "condition", "date", "papers", "id")
    )
