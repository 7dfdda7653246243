"""What holds for all results of a study in one disease: date, papers and cancer stages."""

import polars as pl

from ..facts import join_pmids
from ..rules.model import Rules
from ..rules.phrases import is_one_of

STUDY = ("study", "disease")


def list_studies(
    references: pl.DataFrame, cancer_stages: pl.DataFrame, lookup: pl.DataFrame, rules: Rules
) -> pl.DataFrame:
    """A row for each study and disease that has a dated paper."""
    return (
        references.drop_nulls()
        .group_by(STUDY)
        .agg(pl.col("date").min(), cited=pl.col("pmid").unique().sort())
        .with_columns(cited_key=join_pmids(pl.col("cited")))
        .join(_listed(cancer_stages, lookup, rules), STUDY, "left")
    )


def _listed(cancer_stages: pl.DataFrame, lookup: pl.DataFrame, rules: Rules) -> pl.DataFrame:
    name = pl.col("cancer_stage")
    return (
        cancer_stages.with_columns(name.replace(lookup["stage_raw"], lookup["stage_std"]))
        .remove(is_one_of(name, rules.placeholder_stages))
        .unique()
        .sort(*STUDY, name)
        .group_by(STUDY)
        .agg(cancer_stages=name.str.join(", "))
    )
