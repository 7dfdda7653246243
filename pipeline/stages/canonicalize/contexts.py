"""One result that HemOnc files under several contexts, or under a procedure too."""

import polars as pl

from ...facts import PAIR
from ...rules.estimates import RATIO_TOLERANCE, distance_from_one
from ...rules.model import Rules
from ...rules.phrases import first_that_holds, has_word
from ..components import components
from ..result import Sieve
from ..studies import STUDY
from .reports import VERSION

UNDER_A_DISEASE = "the same comparison is filed under a disease"
_COMPARISON = (*STUDY, *PAIR)


def drop_procedure_copies(rows: pl.DataFrame, rules: Rules, sieve: Sieve) -> pl.DataFrame:
    rows = rows.with_columns(procedure=has_word(pl.col("disease"), rules.procedures))
    copy = pl.col("procedure") & ~pl.col("procedure").all().over("study", "matchup")
    return sieve.drop(rows, {UNDER_A_DISEASE: copy}).drop("procedure")


def merge_contexts(rows: pl.DataFrame, rules: Rules) -> pl.DataFrame:
    """Give the contexts of a comparison that share a result the best name among them."""
    rows = rows.with_columns(node=pl.struct(*_COMPARISON, "context").rank("dense"))
    several = rows.filter(pl.col("node").n_unique().over(_COMPARISON) > 1)
    links = _linked(several).select(pl.row_index("link"), node=pl.concat_list("node", "node_right"))
    group = components(rows.height + 1, [links.explode("node")])
    context = pl.col("context")
    rank = first_that_holds(
        (has_word(context, [words]), number) for number, words in enumerate(rules.contexts)
    )
    best = (
        several.select("node", "context")
        .unique()
        .with_columns(group=pl.lit(group).gather(pl.col("node")))
        # Of two equals the longer says more, such as a menopausal status.
        .sort(
            rank.fill_null(len(rules.contexts)), -context.str.len_chars().cast(int), context, "node"
        )
        .select("node", context.first().over("group"))
    )
    return rows.update(best, on="node", maintain_order="left").drop("node")


def _linked(rows: pl.DataFrame) -> pl.DataFrame:
    """Pairs of nodes that report one result, and give no result two estimates."""
    result = (*_COMPARISON, "endpoint_key")
    results = rows.select(
        *result,
        "node",
        "first_answer",
        version=VERSION,
        words=pl.col("context").str.to_lowercase().str.split(" "),
        ratio=distance_from_one(pl.col("estimate"), pl.col("regimen") != pl.col("first")),
    ).unique()

    def same(column: str) -> pl.Expr:
        return pl.col(column) == pl.col(f"{column}_right")

    gap = (pl.col("ratio") - pl.col("ratio_right")).abs()
    same_estimate = (gap <= RATIO_TOLERANCE).any()
    # A later report may change a result. Under a context that is neither a general nor a specific
    # form of the first, though, it is more likely another randomization.
    shared_words = pl.col("words").list.set_intersection("words_right").list.len()
    nested = shared_words == pl.min_horizontal(pl.col("words", "words_right").list.n_unique())
    revision = ~same("version") & nested
    two_estimates = (~revision & (gap > RATIO_TOLERANCE)).any()
    could_be_one = (same("first_answer") | revision).any()
    return (
        results.join(results, result)
        .filter(pl.col("node") < pl.col("node_right"))
        .group_by("node", "node_right")
        .agg(linked=same_estimate | (could_be_one & ~two_estimates))
        .filter("linked")
        .drop("linked")
    )
