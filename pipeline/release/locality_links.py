"""Which update a locality cell asks about. A 25-column file says so only in words."""

import polars as pl

from ..facts import FACT_COLUMNS, GROUND_TRUTH, LABELS, PMID_LIST, face


def without_spaces(text: pl.Expr) -> pl.Expr:
    """We trim a source's names, and the authors' script does not."""
    return text.str.replace_many([" ", "\t", "\n", "\N{NO-BREAK SPACE}"], [""])


def find_partners(rows: pl.DataFrame, candidates: pl.DataFrame) -> pl.DataFrame:
    """For the rows whose partner is among `candidates`: id, locality_id, lead.

    The answer only breaks ties, so a partner is still found after its label has changed.
    """
    facts = candidates.select(*FACT_COLUMNS, "date", locality_id="id", papers=PMID_LIST)
    asked = rows.select("id", "pmids", statement=without_spaces(pl.col("locality_ground_truth")))
    # One direction and one label at a time, since all six statements of each fact fill much memory.
    matches = (
        faced.with_columns(answer=pl.lit(label), relabelled=pl.col("answer") != label)
        .select(
            "locality_id",
            "date",
            "papers",
            "relabelled",
            lead="regimen",
            statement=without_spaces(GROUND_TRUTH),
        )
        .join(asked, "statement")
        .drop("statement")
        for faced in (facts, face(facts, pl.col("comparator")))
        for label in LABELS
    )
    shares_paper = pl.col("papers").list.set_intersection(PMID_LIST).list.len() > 0
    return (
        pl.concat(matches)
        .sort("relabelled", shares_paper, "date", "locality_id", "lead", "id")
        .unique("id", keep="first")
        .select("id", "locality_id", "lead")
    )
