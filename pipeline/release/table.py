"""The 25-column table: put together from the stages, and written out."""

from pathlib import Path

import polars as pl

from ..base.errors import MedkitError
from ..facts import PMID_LIST
from ..schema import BENCHMARK, BENCHMARK_NAMES, UPDATES, VERDICT_COLUMNS, as_updates

_CONSTANTS = {column.name: column.allowed[0] for column in BENCHMARK if len(column.allowed) == 1}


def _with_prompts(updates: pl.DataFrame, prompts: pl.DataFrame) -> pl.DataFrame:
    return updates.hstack(prompts.drop(updates.columns, strict=False))


def with_detail(updates: pl.DataFrame, prompts: pl.DataFrame) -> pl.DataFrame:
    """The columns of updates.parquet, with the verdicts still empty."""
    known = _with_prompts(updates, prompts)
    needed = (column.name for column in UPDATES if column not in VERDICT_COLUMNS)
    if lacking := [name for name in needed if name not in known.columns]:
        raise MedkitError(
            f"No stage computes the detail column {', '.join(lacking)}. Add it in a stage, or "
            "give it a `source` or a `value` in schema.py."
        )
    return as_updates(known)


def assemble(updates: pl.DataFrame, prompts: pl.DataFrame, documents: pl.DataFrame) -> pl.DataFrame:
    """Join the evidence in. Updates that cite the same papers share one copy of its text."""
    papers = (
        updates.select(pl.col("pmids").unique())
        .with_columns(pmid=PMID_LIST)
        .explode("pmid")
        .join(documents.select("pmid", evidence="doc"), "pmid", maintain_order="left")
        .drop("pmid")
    )
    # Only the text of several papers is made anew.
    several = pl.col("pmids").is_duplicated()
    joined = papers.filter(several).group_by("pmids").agg(pl.col("evidence").str.join("\n\n"))
    # A join would copy the text of a table in two chunks.
    evidence = pl.concat([papers.remove(several), joined], rechunk=True)
    return (
        _with_prompts(updates, prompts)
        .join(evidence, "pmids", "left", maintain_order="left")
        .with_columns(
            *(pl.lit(value).alias(name) for name, value in _CONSTANTS.items()),
            year=pl.col("date").str.head(4).cast(pl.Int64),
        )
        .select(BENCHMARK_NAMES)
    )


def spelt_as_pandas(table: pl.DataFrame) -> pl.DataFrame:
    return table.with_columns(pl.col(pl.Boolean).cast(pl.String).str.to_titlecase())


def write_csv(table: pl.DataFrame, path: Path) -> None:
    with path.open("wb") as file:
        for number, rows in enumerate(spelt_as_pandas(table).iter_slices(512)):
            rows.write_csv(file, include_header=number == 0)
