"""Audit checks on names, flags, partners and evidence."""

import polars as pl

from ..facts import PAIR, PMID_LIST, inverse, join_pmids
from ..release.statistics import WINNERS_OF_PROMPT
from ..rules.estimates import RATIO_TOLERANCE, distance_from_one
from ..rules.phrases import any_of, first_that_holds, is_one_of
from .checks import LABELLED, Audited, check


def _names(updates: pl.LazyFrame) -> pl.LazyFrame:
    return pl.concat(updates.select("id", detail=arm) for arm in PAIR)


@check("Lists as treatment names")
def list_names(audited: Audited) -> pl.LazyFrame:
    """A treatment's name is HemOnc's raw list of a pooled arm's members, joined by bars."""
    return _names(audited.updates).filter(pl.col("detail").str.contains("|", literal=True))


@check("Placeholders as treatments or stages")
def placeholder_names(audited: Audited) -> pl.LazyFrame:
    """A treatment or a stage is a placeholder such as "See paper for details", so the question is
    unclear.
    """
    rules, detail = audited.rules, pl.col("detail")
    stage = rf"(?i)(?:\(|, ){any_of(rules.placeholder_stages)}[,)]"
    stages = audited.updates.select("id", detail="condition").filter(detail.str.contains(stage))
    names = _names(audited.updates).with_columns(detail.str.split("|")).explode("detail")
    return pl.concat([names.filter(is_one_of(detail, rules.placeholder_names)), stages])


@check("Conflicts without a flag")
def unflagged_conflicts(audited: Audited) -> pl.LazyFrame:
    """Another update gives the same question another answer, but this one is not flagged as a
    conflict, usually because the two face opposite ways.
    """
    question = ("condition", "context", "endpoint_key", *PAIR)
    others = audited.updates.select(*question, other="id", other_answer="first_answer").unique(
        [*question, "other_answer"], keep="first"
    )
    answer = pl.col("other_answer")
    faced = pl.when(pl.col("regimen") == pl.col("first")).then(answer).otherwise(inverse(answer))
    return (
        audited.updates.remove("conflicting_edit")
        .join(others, question)
        .filter(faced != pl.col("answer"))
        .select("id", detail=pl.format("{}, but {} in {other}", LABELLED, faced))
    )


@check("One result under several contexts")
def several_contexts(audited: Audited) -> pl.LazyFrame:
    """The study gives the same answer for the same patients under another context, and no estimate
    tells the two apart, so one result may count twice.
    """
    # Updates with different estimates are different results, even if their answer is the same.
    result = ("study", "condition", "endpoint_key", *PAIR, "first_answer")
    ratio = distance_from_one(pl.col("estimate"), pl.col("estimate_arm") != pl.col("first"))
    rows = audited.updates.select("id", *result, "context", ratio=ratio)
    repeated = rows.filter(pl.struct(result).is_duplicated())
    gap = (pl.col("ratio") - pl.col("ratio_right")).abs()
    return (
        repeated.join(repeated, result)
        .filter(pl.col("context") != pl.col("context_right"))
        .remove(gap > RATIO_TOLERANCE)
        .select("id", detail=pl.format("also under {context_right}, as {id_right}"))
    )


def _shared_by_many(audited: Audited, column: str, over: int) -> pl.LazyFrame:
    """The updates whose value in `column` is that of over 2% of all, and of more than `over`."""
    rows = audited.updates.with_columns(sharing=pl.col(column).count().over(column), total=pl.len())
    return rows.filter(pl.col("sharing") > over, pl.col("sharing") > 0.02 * pl.col("total"))


@check("Updates of a study that weighs too much")
def dominant_study(audited: Audited) -> pl.LazyFrame:
    """One study supplies over 2% of the updates, and more than 20, so it alone can move a score."""
    detail = pl.format("its study supplies {sharing} of {total} updates")
    return _shared_by_many(audited, "study", over=20).select("id", detail=detail)


@check("Operational prompts with several winners")
def shared_operational(audited: Audited) -> pl.LazyFrame:
    """The operational probe names only a condition and a context. The updates that share this
    prompt have different winners, so no single reply can suit them all.
    """
    rows = audited.updates.select("id", winners=WINNERS_OF_PROMPT).filter(pl.col("winners") > 1)
    return rows.select("id", detail=pl.format("its prompt has {winners} winners"))


@check("Overused locality probes")
def overused_locality(audited: Audited) -> pl.LazyFrame:
    """The same locality probe serves over 2% of the updates, and more than 10, so one fact can move
    the locality score.
    """
    detail = pl.format("{sharing} updates ask: {locality_ground_truth}")
    return _shared_by_many(audited, "locality_ground_truth", over=10).select("id", detail=detail)


@check("Locality probes that are not independent")
def leaking_locality(audited: Audited) -> pl.LazyFrame:
    """The locality probe should ask about a settled and unrelated fact, but that fact is in
    conflict or shares a paper, the treatments or the condition with this update.
    """
    rows = audited.updates.with_columns(papers=PMID_LIST)

    def same(column: str) -> pl.Expr:
        return pl.col(column) == pl.col(f"{column}_right")

    shared_papers = pl.col("papers").list.set_intersection("papers_right")
    leak = first_that_holds(
        [
            (shared_papers.list.len() > 0, "shares a paper"),
            (same("first") & same("second"), "compares the same treatments"),
            (same("condition"), "has the same condition"),
            (pl.col("conflicting_edit_right"), "is in conflict"),
        ]
    )
    pairs = rows.join(rows, left_on="locality_id", right_on="id")
    return pairs.select("id", detail=pl.format("its partner {locality_id} {}", leak)).drop_nulls()


def _over_a_year_late(audited: Audited, column: str, what: str) -> pl.LazyFrame:
    day, date = (pl.col(name).str.to_date("%F") for name in (column, "date"))
    late = audited.updates.filter(day > date.dt.offset_by("1y"))
    return late.select("id", detail=pl.format("dated {date}, {} {}", pl.lit(what), column))


@check("Results first reported over a year after the date", needs="support")
def late_result(audited: Audited) -> pl.LazyFrame:
    """The update has the date of the study's first paper, but the first abstract with its numbers
    came over a year later, so the fact may not have been known on that date.
    """
    return _over_a_year_late(audited, "result_date", "but first reported on")


@check("Evidence over a year later than the date", needs="latest_evidence_date")
def late_evidence(audited: Audited) -> pl.LazyFrame:
    """The evidence includes a paper from over a year after the update's date, which nobody could
    have read on that date.
    """
    return _over_a_year_late(audited, "latest_evidence_date", "with evidence from")


@check("Retracted evidence", needs="retracted_pmids")
def retracted_evidence(audited: Audited) -> pl.LazyFrame:
    """PubMed marks a paper in the evidence as retracted."""
    retracted = pl.col("retracted_pmids")
    rows = audited.updates.filter(retracted.list.len() > 0)
    return rows.select("id", detail=pl.format("PMID {}", join_pmids(retracted)))


@check("Evidence no longer than a title")
def title_only(audited: Audited) -> pl.LazyFrame:
    """No paper in the evidence has 500 characters, so it probably lacks an abstract and may not
    state the result.
    """
    return audited.updates.filter("title_only").select("id", detail=pl.format("PMID {pmids}"))
