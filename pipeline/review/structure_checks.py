"""Audit checks on names, flags, partners and evidence. Each gives id and detail."""

import polars as pl

from ..facts import PAIR, PMID_LIST, inverse, join_pmids
from ..release.statistics import WINNERS_OF_PROMPT
from ..rules.estimates import RATIO_TOLERANCE, distance_from_one
from ..rules.phrases import any_of, first_that_holds, is_one_of
from .audited import Audited

# A locality probe is overused when it serves more than this share of updates, and more than ten.
OVERUSED_SHARE, OVERUSED_COUNT = 0.02, 10
# The same for a study. The count keeps the check quiet in a small build, where any study has 2%.
DOMINANT_SHARE, DOMINANT_COUNT = 0.02, 20


def _names(updates: pl.DataFrame) -> pl.DataFrame:
    return pl.concat(updates.select("id", detail=arm) for arm in PAIR)


def lists_as_names(audited: Audited) -> pl.DataFrame:
    return _names(audited.updates).filter(pl.col("detail").str.contains("|", literal=True))


def placeholders_as_names(audited: Audited) -> pl.DataFrame:
    updates, rules = audited.updates, audited.rules
    stage = rf"(?i)(?:\(|, ){any_of(rules.placeholder_stages)}[,)]"
    stages = updates.filter(pl.col("condition").str.contains(stage)).select(
        "id", detail="condition"
    )
    each = _names(updates).with_columns(pl.col("detail").str.split("|")).explode("detail")
    return pl.concat([each.filter(is_one_of(pl.col("detail"), rules.placeholder_names)), stages])


def unflagged_conflicts(audited: Audited) -> pl.DataFrame:
    question = ("condition", "context", "endpoint_key", *PAIR)
    others = audited.updates.select(*question, other="id", other_answer="first_answer").unique(
        [*question, "other_answer"], keep="first"
    )
    answer = pl.col("other_answer")
    faced = pl.when(pl.col("regimen") == pl.col("first")).then(answer).otherwise(inverse(answer))
    return (
        audited.updates.select("id", *question, "regimen", "answer", "conflicting_edit")
        .remove("conflicting_edit")
        .join(others, question)
        .filter(faced != pl.col("answer"))
        .select(
            "id",
            detail=pl.format(
                "{} is labelled {}, but {} in {}", "regimen", "answer", faced, "other"
            ),
        )
    )


def several_contexts(audited: Audited) -> pl.DataFrame:
    """Updates with different estimates are different results, even if their answer is the same."""
    result = ("study", "condition", "endpoint_key", *PAIR, "first_answer")
    ratio = distance_from_one(pl.col("estimate"), pl.col("estimate_arm") != pl.col("first"))
    rows = audited.updates.select("id", *result, "context", ratio=ratio)
    repeated = rows.filter(pl.struct(result).is_duplicated())
    gap = (pl.col("ratio") - pl.col("ratio_right")).abs()
    return (
        repeated.join(repeated, result)
        .filter(pl.col("context") != pl.col("context_right"))
        .remove(gap > RATIO_TOLERANCE)
        .select("id", detail=pl.format("also under {}, as {}", "context_right", "id_right"))
    )


def dominant_study(audited: Audited) -> pl.DataFrame:
    total = audited.updates.height
    return (
        audited.updates.select("id", supplied=pl.len().over("study"))
        .filter(pl.col("supplied") > max(DOMINANT_COUNT, DOMINANT_SHARE * total))
        .select("id", detail=pl.format(f"its study supplies {{}} of {total} updates", "supplied"))
    )


def shared_operational(audited: Audited) -> pl.DataFrame:
    rows = audited.updates.select("id", winners=WINNERS_OF_PROMPT).filter(pl.col("winners") > 1)
    return rows.select("id", detail=pl.format("its prompt has {} winners", "winners"))


def overused_locality(audited: Audited) -> pl.DataFrame:
    updates, probe = audited.updates, pl.col("locality_ground_truth")
    limit = max(OVERUSED_COUNT, OVERUSED_SHARE * updates.height)
    return (
        updates.select("id", probe, uses=probe.count().over(probe))
        .filter(pl.col("uses") > limit)
        .select("id", detail=pl.format("{} updates ask: {}", "uses", probe))
    )


def leaking_locality(audited: Audited) -> pl.DataFrame:
    rows = audited.updates.select(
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


def _over_a_year_late(column: str) -> pl.Expr:
    day, date = (pl.col(name).str.to_date("%F") for name in (column, "date"))
    return day > date.dt.offset_by("1y")


def late_evidence(audited: Audited) -> pl.DataFrame:
    return audited.updates.filter(_over_a_year_late("latest_evidence_date")).select(
        "id", detail=pl.format("dated {}, with evidence from {}", "date", "latest_evidence_date")
    )


def late_result(audited: Audited) -> pl.DataFrame:
    return audited.updates.filter(_over_a_year_late("result_date")).select(
        "id",
        detail=pl.format(
            "dated {}, but first reported on {}, in PMID {}", "date", "result_date", "support_pmid"
        ),
    )


def retracted_evidence(audited: Audited) -> pl.DataFrame:
    retracted = pl.col("retracted_pmids")
    rows = audited.updates.filter(retracted.list.len() > 0)
    return rows.select("id", detail=pl.format("PMID {}", join_pmids(retracted)))


def title_only(audited: Audited) -> pl.DataFrame:
    return audited.updates.filter("title_only").select("id", detail=pl.format("PMID {}", "pmids"))
