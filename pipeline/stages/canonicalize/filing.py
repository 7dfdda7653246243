"""One disease and one context for a comparison that HemOnc files under several."""

import polars as pl

from ...rules.filings import disease_table
from ...rules.model import Rules
from ..extract.sides import key
from ..result import Sieve

UNDER_A_DISEASE = "the same comparison is filed under a disease"


def file_once(rows: pl.DataFrame, rules: Rules, sieve: Sieve) -> pl.DataFrame:
    """The best context, and the general name of its diseases, or else "A or B"."""
    disease, procedure, comparison = pl.col("disease"), pl.col("procedure"), pl.col("comparison")
    # A disease that has only a secondary result is a subgroup, or was filed loosely.
    lesser = pl.col("lesser")
    filings = (
        rows.group_by("comparison", "disease", "context", "context_rank")
        .agg(lesser=pl.col("endpoint_type").eq_missing("Secondary").all())
        .filter(comparison.is_duplicated())
    )
    filings = filings.join(disease_table(filings["disease"], rules), "disease")
    needless = procedure & ~procedure.all().over(comparison)
    filing = key(comparison, disease)
    under_a_disease = filing.is_in(filings.filter(needless).select(filing).to_series().implode())
    rows = sieve.drop(rows.drop("context_rank"), {UNDER_A_DISEASE: under_a_disease})
    filings = filings.remove(needless)
    shared_family = disease.n_unique().over(comparison, "family") > 1
    names = (
        filings.filter(~lesser | lesser.all().over(comparison))
        .with_columns(disease=pl.when(shared_family).then("family").otherwise(disease))
        .group_by(comparison)
        .agg(disease.unique().sort().str.join(" or "))
    )
    contexts = filings.sort("context_rank").unique("comparison", keep="first")
    return rows.with_columns(
        comparison.replace_strict(best["comparison"], best[name], default=pl.col(name)).alias(name)
        for name, best in (("disease", names), ("context", contexts))
    )
