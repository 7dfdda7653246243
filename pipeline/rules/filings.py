"""How the diseases and contexts that HemOnc files a result under stand to each other."""

import polars as pl

from .model import Rules
from .phrases import any_of, first_that_holds, has_word, is_one_of


def context_ranks(contexts: pl.Series, rules: Rules) -> pl.Series:
    """Each context's place, the best first. Of two equals the longer says more."""
    context = pl.col("context")
    listed = first_that_holds(
        (has_word(context, [words]), number) for number, words in enumerate(rules.contexts)
    )
    general, length = is_one_of(context, rules.general_contexts), context.str.len_chars().cast(int)
    ranked = contexts.unique().to_frame().sort(listed, general, -length, context, nulls_last=True)
    return contexts.cast(pl.Enum(ranked["context"])).to_physical()


def disease_table(diseases: pl.Series, rules: Rules) -> pl.DataFrame:
    """Each disease with its `family`, the more general name or its own, and `procedure`."""
    disease = pl.col("disease")
    general = {kind: name for name, kinds in reversed(rules.diseases.items()) for kind in kinds}
    whole = disease.str.replace(f"(?: {any_of(rules.disease_suffixes)})+$", "")
    family, procedure = whole.replace(general), has_word(disease, rules.procedures)
    names = diseases.unique().to_frame()
    return names.with_columns(family=family, is_general=family == disease, procedure=procedure)
