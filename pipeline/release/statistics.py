"""The figures that a dataset card states."""

import polars as pl

from ..base.manifest import Figures
from ..facts import LABELS, PMID_LIST, VERDICTS, WINNER

_answer = pl.col("answer")
# The operational probe names only a condition and a context, so all their updates share its prompt.
WINNERS_OF_PROMPT = WINNER.drop_nulls().n_unique().over("condition", "context")


def statistics(table: pl.DataFrame, updates: pl.DataFrame) -> Figures:
    def distinct(values: pl.Expr) -> pl.Expr:
        return values.drop_nulls().n_unique()

    length = pl.col("evidence").str.len_chars()
    supported = pl.col("support_quote").is_not_null()
    shares = {
        f"{label.replace(' ', '_')}_percent": ((_answer == label).mean() * 100).round(1)
        for label in LABELS
    }
    verdicts = VERDICTS if updates["verdict"].count() else ()
    figures = updates.with_columns(table["evidence"]).select(
        updates=pl.len(),
        studies=distinct(pl.col("study")),
        pmids=distinct(PMID_LIST.explode()),
        conditions=distinct(pl.col("condition")),
        diseases=distinct(pl.col("disease")),
        groups=distinct(pl.col("group")),
        endpoints=distinct(pl.col("endpoint")),
        regimens=distinct(pl.col("regimen")),
        treatments=distinct(pl.col("regimen").append(pl.col("comparator"))),
        **shares,
        conflicts=pl.col("conflicting_edit").sum(),
        # Not named "..._percent": programs read the keys with that ending as the labels' shares.
        with_numbers=(pl.col("support") != "no numbers").sum(),
        supported=supported.sum(),
        supported_share=supported.mean().round(4),
        denied=(pl.col("support") == "denied").sum(),
        shared_operational=(WINNERS_OF_PROMPT > 1).sum(),
        most_winners=WINNERS_OF_PROMPT.max(),
        **{verdict: (pl.col("verdict") == verdict).sum() for verdict in verdicts},
        first_date=pl.col("date").min(),
        last_date=pl.col("date").max(),
        mean_evidence=length.mean().round().cast(pl.Int64),
        longest_evidence=length.max(),
    )
    return figures.row(0, named=True)
