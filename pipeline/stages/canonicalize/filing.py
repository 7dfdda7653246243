"""One disease and one context for a comparison that HemOnc files under several."""

import polars as pl

from ...rules.filings import disease_table
from ...rules.model import Rules
from ..result import Sieve

UNDER_A_DISEASE = "the same comparison is filed under a disease"


def file_once(rows: pl.DataFrame, rules: Rules, sieve: Sieve) -> pl.DataFrame:
    """The best context, and the general name of its diseases, or else "A or B"."""
    disease, procedure = pl.col("disease"), pl.col("procedure")
    rows = rows.join(disease_table(rows["disease"], rules), "disease", maintain_order="left")
    rows = sieve.drop(rows, {UNDER_A_DISEASE: procedure & ~procedure.all().over("comparison")})
    # A disease that has only a secondary result is a subgroup, or was filed loosely.
    lesser = pl.col("endpoint_type").eq_missing("Secondary")
    shared_family = pl.len().over("comparison", "family") > 1
    names = (
        rows.filter(disease.n_unique().over("comparison") > 1)
        .filter(~lesser | lesser.all().over("comparison"))
        .unique(["comparison", "disease"])
        .with_columns(disease=pl.when(shared_family).then("family").otherwise(disease))
        .group_by("comparison")
        .agg(general=disease.unique().sort())
    )
    best = pl.col("context_rank") == pl.col("context_rank").min().over("comparison")
    return (
        rows.join(names, "comparison", "left", maintain_order="left")
        .with_columns(
            disease=pl.coalesce(pl.col("general").list.join(" or "), disease),
            context=pl.when(best).then("context").min().over("comparison"),
        )
        .drop("general", "family", "procedure", "context_rank")
    )
