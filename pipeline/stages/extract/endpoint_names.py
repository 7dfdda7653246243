"""A row's endpoint, named as an update will name it."""

import polars as pl

from ...rules.model import Rules
from ...rules.phrases import is_one_of


def with_endpoint_names(rows: pl.DataFrame, rules: Rules) -> pl.DataFrame:
    """Respell the endpoint. The outcome text's words stand in for one that is missing or cut."""
    endpoint, subject = pl.col("endpoint"), pl.col("worded")
    first, last = endpoint.str.extract(r"^(\S+)"), endpoint.str.extract(r"(\S+)$")
    # HemOnc drops words such as "least" from within, and ends a composite at its first bracket.
    cut = (subject.str.starts_with(first) & (subject != endpoint)) & (
        (subject.str.ends_with(last) & ~subject.str.starts_with(endpoint))
        | subject.str.strip_prefix(endpoint).str.contains(r"^ \([^()]*\), ")
    )
    named: pl.Expr
    named, worded = (
        pl.when(~is_one_of(text, rules.placeholder_endpoints), text != "").then(text)
        for text in (endpoint, subject)
    )
    if rules.switches.endpoints_from_text:
        named = pl.coalesce(pl.when(cut).then(worded), named, worded)
        named = named.str.replace_all("_", " ")  # what is left of a subscript
    texts = ["endpoint", "worded"]
    names = rows.select(texts).unique().with_columns(name=named.replace(rules.endpoint_names))
    rows = rows.join(names, texts, "left", nulls_equal=True, maintain_order="left")
    return rows.with_columns(endpoint="name").drop("name", "worded")
