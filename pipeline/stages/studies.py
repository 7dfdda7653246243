"""What holds for all results of a study in one disease: date, papers and cancer stages."""

import polars as pl

from ..facts import join_pmids, plain_spaces
from ..rules.model import Rules
from ..rules.phrases import is_one_of

STUDY = ("study", "disease")


def list_studies(
    references: pl.DataFrame,
    cancer_stages: pl.DataFrame,
    lookup: pl.DataFrame,
    near_misses: pl.DataFrame,
    rules: Rules,
) -> pl.DataFrame:
    """A row for each study and disease that has a dated paper: its `papers` and `cancer_stages`."""
    if rules.switches.merge_spellings:
        references = _spelt_as_results(references, near_misses)
        cancer_stages = _spelt_as_results(cancer_stages, near_misses)
    return (
        references.with_columns(latest_paper_date=pl.col("date").max().over(STUDY))
        .drop_nulls()
        .group_by(*STUDY, "pmid")
        .agg(pl.col("date", "latest_paper_date").min())
        .sort("pmid")
        .group_by(STUDY)
        .agg(pl.col("latest_paper_date").max(), papers=pl.struct("pmid", "date"))
        .join(_listed(cancer_stages, lookup, rules), STUDY, "left")
    )


def _spelt_as_results(table: pl.DataFrame, near_misses: pl.DataFrame) -> pl.DataFrame:
    """Take the results' spelling, unless two names on either side would fit."""
    fits = near_misses.join(table, STUDY, "semi").filter(
        pl.struct(STUDY).is_unique(), pl.struct(pl.exclude(STUDY)).is_unique()
    )
    return table.join(fits, STUDY, "left").select(
        *(plain_spaces(pl.coalesce(f"{name}_right", name)).alias(name) for name in STUDY),
        *table.drop(STUDY).columns,
    )


def of_updates(studies: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """The same for each update's disease, which may stand for several that it was `filed_under`."""
    pmids = pl.col("papers").list.eval(pl.element().struct.field("pmid"))
    dates = pl.col("papers").list.eval(pl.element().struct.field("date"))
    filed = (
        rows.select(*STUDY, "filed_under")
        .unique()
        .join(studies.rename({"disease": "filed_under"}), ["study", "filed_under"])
    )
    several = pl.struct(STUDY).is_duplicated()
    joined = (
        filed.filter(several)
        .group_by(STUDY)
        .agg(
            pl.col("filed_under").min(),
            pl.col("latest_paper_date").max(),
            pl.col("papers", "cancer_stages").explode().drop_nulls().unique().sort(),
        )
    )
    return (
        pl.concat([filed.remove(several), joined])
        .with_columns(date=dates.list.min(), cited=pmids.list.unique().list.sort())
        .with_columns(cited_key=join_pmids(pl.col("cited")))
    )


def _listed(cancer_stages: pl.DataFrame, lookup: pl.DataFrame, rules: Rules) -> pl.DataFrame:
    name = pl.col("cancer_stage")
    standard = name.replace(lookup["stage_raw"], lookup["stage_std"])
    if rules.switches.tidy_stages:
        cancer_stages = _tidy(cancer_stages.unique(), standard, rules)
    else:
        cancer_stages = cancer_stages.with_columns(standard)
    return (
        cancer_stages.remove(is_one_of(name, rules.placeholder_stages))
        .unique()
        .sort(*STUDY, name)
        .group_by(STUDY)
        .agg(cancer_stages=name)
    )


def _tidy(cancer_stages: pl.DataFrame, standard: pl.Expr, rules: Rules) -> pl.DataFrame:
    """One row for each alternative, in one spelling."""
    name = pl.col("cancer_stage")
    table = {source.lower(): tidy for source, tidy in reversed(rules.stage_names.items())}
    listed = name.str.to_lowercase().replace_strict(table, default=None, return_dtype=pl.String)
    # "(Recurrent OR Metastatic) AND not curable" would lose its sense in parts.
    alternatives = (
        pl.when(name.str.contains(r" AND |\([^()]* OR "))
        .then(name.str.replace_many({" OR ": " or ", " AND ": " and "}))
        .otherwise(name.str.replace_all(" OR ", "|", literal=True))
    )
    for respelt in (
        pl.coalesce(listed, alternatives),
        pl.coalesce(listed, standard),
        pl.coalesce(listed, alternatives),
    ):
        cancer_stages = (
            cancer_stages.with_columns(cancer_stage=respelt.str.split("|"))
            .explode("cancer_stage")
            .with_columns(name.str.strip_chars())
        )
    capitalised = name.str.head(1).str.to_uppercase() + name.str.slice(1)
    return cancer_stages.filter(name != "").with_columns(capitalised)
