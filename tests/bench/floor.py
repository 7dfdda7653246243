"""The least that a build could do: import, read the four CSV inputs, write the two main outputs.

floor.py SNAPSHOT OUT ROWS EVIDENCE_CHARACTERS PROMPT_CHARACTERS
"""

import sys
from pathlib import Path

import duckdb  # noqa: F401
import polars as pl

snapshot, out = map(Path, sys.argv[1:3])
rows, evidence_length, prompt_length = map(int, sys.argv[3:6])
tables = {
    path.stem: pl.read_csv(path, infer_schema=False, encoding="utf8-lossy")
    for path in snapshot.glob("*.csv")
}
documents = tables["docs"].select(pl.all().gather(pl.int_range(rows) % pl.len()))
extra = max(0, evidence_length - int(documents["doc"].str.len_chars().mean()))
facts = tables["study_results"].head(rows).select(pl.nth(range(12)))
table = facts.hstack(
    documents.select(
        pl.col("doc") + pl.col("doc").reverse().str.head(extra),
        *((pl.lit("p" * prompt_length) + pl.col("pmid")).alias(f"prompt {n}") for n in range(7)),
    )
)
table.write_csv(out / "medkit.csv")
table.write_parquet(out / "medkit.parquet", compression_level=1)
