"""A snapshot of any size with the real one's weight, tiled from the bundled sample."""

import random
import string
from pathlib import Path

import polars as pl

SAMPLE = Path(__file__).parents[2] / "snapshots" / "sample"
FULL_SIZE_COPIES = 50
DOCUMENT_WORDS = 330
# The sample has only the columns that a build reads. A filler column restores the file's size.
FILLER = {"study_results": 280, "refs": 550, "indications": 400}


def tile(target, copies):
    target.mkdir(parents=True)
    copy = pl.col("copy")
    renamed = pl.format("{} #{}", "study", copy).alias("study")
    pmid = pl.col("pmid").cast(int).rank("dense") + (copy + 1) * 1000
    arms = pl.col("regimen", "comparator")
    changes = {
        "study_results": [renamed, arms.str.replace_all(r"([^|]+)", pl.format("${{1}} v{}", copy))],
        "refs": [
            renamed,
            pmid,
            pl.col("pub.date").str.to_date() - pl.duration(days=copy * 7 % 365),
        ],
        "indications": [renamed],
        "docs": [pmid],
    }
    for name, change in changes.items():
        rows = pl.read_csv(SAMPLE / f"{name}.csv", infer_schema=False)
        rows = pl.DataFrame({"copy": range(copies)}).join(
            rows, how="cross", maintain_order="left_right"
        )
        rows = rows.with_columns(change).drop("copy")
        if name == "docs":
            rows = rows.unique("pmid", maintain_order=True)
            rows = rows.with_columns(doc=pl.Series(_documents(rows.height)))
        else:
            rows = rows.with_columns(filler=pl.lit("x" * FILLER[name]))
        rows.write_csv(target / f"{name}.csv")
    return target


def _documents(count):
    rng = random.Random(0)
    words = [
        "".join(rng.choices(string.ascii_lowercase, k=rng.randint(2, 10))) for _ in range(3000)
    ]
    words.append("\u2265")  # Real abstracts are not all ASCII.
    return [" ".join(rng.choices(words, k=DOCUMENT_WORDS)) for _ in range(count)]
