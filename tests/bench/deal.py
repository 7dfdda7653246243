"""The whole real table, with its real abstracts dealt out to every paper that it cites."""

import shutil
import sys
from pathlib import Path

import polars as pl

from medkit_build.facts import TITLE_LENGTH
from medkit_build.sources.hemonc import find_files

# Shorter documents are titles, or stand in for an abstract.
SHORTEST_ABSTRACT = 2 * TITLE_LENGTH


def deal(whole, target):
    """A paper keeps its own abstract. Any other gets a copy that its PMID makes distinct."""
    target.mkdir(parents=True)
    for path in (*find_files(whole).values(), whole / "snapshot.toml"):
        shutil.copyfile(path, target / path.name)
    documents = pl.read_csv(whole / "docs.csv", infer_schema=False)
    is_real = pl.col("doc").str.len_chars() >= SHORTEST_ABSTRACT
    real = documents.filter(is_real)["doc"]
    dealt = pl.format("{} {}", pl.lit(real).gather(pl.int_range(pl.len()) % len(real)), "pmid")
    documents.with_columns(doc=pl.when(is_real).then("doc").otherwise(dealt)).write_csv(
        target / "docs.csv"
    )


if __name__ == "__main__":
    deal(*map(Path, sys.argv[1:]))
