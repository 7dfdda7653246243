"""How the diseases and contexts that HemOnc files a result under stand to each other."""

import polars as pl

from .model import Rules
from .phrases import any_of, first_that_holds, has_word, is_one_of


def context_table(contexts: pl.Series, rules: Rules) -> pl.DataFrame:
    """Each context with its `words`. One that says nothing of the setting has none."""
    context = pl.col("context")
    words = context.str.to_lowercase().str.split(" ").list.unique()
    general = is_one_of(context, rules.general_contexts)
    return (
        contexts.unique().to_frame().with_columns(words=pl.when(general).then([]).otherwise(words))
    )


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
    return (
        diseases.unique()
        .to_frame()
        .with_columns(family=whole.replace(general), procedure=has_word(disease, rules.procedures))
    )
