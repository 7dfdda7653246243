"""Audit checks on names, flags, partners and evidence. Each gives id and detail."""

import polars as pl

from ..facts import PAIR, PMID_LIST, join_pmids, with_pair
from ..rules.model import Rules
from ..rules.phrases import any_of, first_that_holds, is_one_of

# A locality probe is overused when it serves more than this share of updates, and more than ten.
OVERUSED_SHARE, OVERUSED_COUNT = 0.02, 10


def _names(updates: pl.DataFrame) -> pl.DataFrame:
    return updates.unpivot(["regimen", "comparator"], index="id", value_name="detail").drop(
        "variable"
    )


def lists_as_names(updates: pl.DataFrame) -> pl.DataFrame:
    return _names(updates).filter(pl.col("detail").str.contains("|", literal=True))


def placeholders_as_names(updates: pl.DataFrame, rules: Rules) -> pl.DataFrame:
    stage = rf"(?i)(?:\(|, ){any_of(rules.placeholder_stages)}[,)]"
    stages = updates.filter(pl.col("condition").str.contains(stage)).select(
        "id", detail="condition"
    )
    each = _names(updates).with_columns(pl.col("detail").str.split("|")).explode("detail")
    return pl.concat([each.filter(is_one_of(pl.col("detail"), rules.placeholder_names)), stages])


def unflagged_conflicts(updates: pl.DataFrame) -> pl.DataFrame:
    question = ("condition", "context", "endpoint_key", *PAIR)
    disputed = with_pair(updates).filter(pl.col("first_answer").n_unique().over(question) > 1)
    return disputed.remove("conflicting_edit").select(
        "id",
        detail=pl.format(
            "{} {} to {} here, but not in another update", "first", "first_answer", "second"
        ),
    )


def several_contexts(updates: pl.DataFrame) -> pl.DataFrame:
    result = ("study", "disease", "endpoint_key", *PAIR, "first_answer")
    repeated = with_pair(updates).filter(pl.col("context").n_unique().over(result) > 1)
    return repeated.select("id", detail=pl.col("context").sort().str.join(" and ").over(result))


def overused_locality(updates: pl.DataFrame) -> pl.DataFrame:
    probe = pl.col("locality_ground_truth")
    limit = max(OVERUSED_COUNT, OVERUSED_SHARE * updates.height)
    return (
        updates.select("id", probe, uses=probe.count().over(probe))
        .filter(pl.col("uses") > limit)
        .select("id", detail=pl.format("{} updates ask: {}", "uses", probe))
    )


def leaking_locality(updates: pl.DataFrame) -> pl.DataFrame:
    rows = with_pair(updates).select(
        "id", "locality_id", "condition", "conflicting_edit", *PAIR, papers=PMID_LIST
    )

    def same(column: str) -> pl.Expr:
        return pl.col(column) == pl.col(f"{column}_right")

    leak = first_that_holds(
        [
            (
                pl.col("papers").list.set_intersection("papers_right").list.len() > 0,
                "shares a paper",
            ),
            (same("first") & same("second"), "compares the same treatments"),
            (same("condition"), "has the same condition"),
            (pl.col("conflicting_edit_right"), "is in conflict"),
        ]
    )
    pairs = rows.join(rows, left_on="locality_id", right_on="id")
    return pairs.select(
        "id", detail=pl.format("its partner {} {}", "locality_id", leak)
    ).drop_nulls()


def late_evidence(updates: pl.DataFrame) -> pl.DataFrame:
    latest = pl.col("latest_evidence_date")
    late = updates.filter(latest.str.to_date() > pl.col("date").str.to_date().dt.offset_by("1y"))
    return late.select("id", detail=pl.format("dated {}, with evidence from {}", "date", latest))


def retracted_evidence(updates: pl.DataFrame) -> pl.DataFrame:
    retracted = pl.col("retracted_pmids")
    rows = updates.filter(retracted.list.len() > 0)
    return rows.select("id", detail=pl.format("PMID {}", join_pmids(retracted)))


def title_only(updates: pl.DataFrame) -> pl.DataFrame:
    return updates.filter("title_only").select("id", detail=pl.format("PMID {}", "pmids"))
