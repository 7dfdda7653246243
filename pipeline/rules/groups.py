"""A disease's oncology group."""

import polars as pl

from .model import Rules
from .phrases import first_that_holds, has_word


def with_group(frame: pl.DataFrame, rules: Rules) -> pl.DataFrame:
    listed = {
        disease.lower(): group.name
        for group in reversed(rules.groups)
        for disease in group.diseases
    }
    disease = pl.col("disease")
    # One result under two diseases is named "A or B".
    names = (disease.str.to_lowercase(), disease.str.to_lowercase().str.split(" or ").list.first())
    diseases = frame.select(disease.unique()).with_columns(
        group=pl.coalesce(
            *(name.replace_strict(listed, default=None) for name in names),
            first_that_holds((has_word(disease, g.words), g.name) for g in rules.groups),
            pl.lit("Other"),
        )
    )
    return frame.join(diseases, "disease", "left", maintain_order="left")
