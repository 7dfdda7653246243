"""Support: the sentence of a cited abstract that reports an update's numbers.

HemOnc copies its numbers from a paper, so they lead back to it. A false find is worse than none.
"""

import polars as pl

from ..facts import NO_DIFFERENCE
from . import abstracts
from .studies import STUDY

SUPPORT_COLUMNS = {
    "support": pl.String,
    "support_pmid": pl.Int64,
    "support_quote": pl.String,
    "result_date": pl.Date,
}

_RATIO = ("estimate", "estimate_low", "estimate_high")
_FIGURES = ("regimen_figure", "comparator_figure")
_HAS_RATIO = pl.all_horizontal(pl.col(_RATIO) > 0).fill_null(False)
_HAS_FIGURES = pl.all_horizontal(pl.col(*_FIGURES, "unit").is_not_null())
_FIND = ("id", "answer", "date", "pmid", "place", "sentence", "plain", "written", "own")

# HemOnc has columns for two medians, but gives two rates only in its outcome text.
_RATES = r": *([0-9.]+) *% vs?\.? ([0-9.]+)"
# Half a unit of the second decimal, to which HemOnc rounds, and a little for binary fractions.
_ROUNDING = 0.00501
# A sentence on three arms may put the third arm's figure between our two.
_FURTHEST_APART = 2
# A trial's plan also gives two figures for an endpoint.
_PLANNED = r"(?i)power(?:ed)? to|hypothesi[sz]|assum|designed to|to detect|sample size"
# How a sentence may spell out an endpoint: a pattern for HemOnc's name, and one for the sentence.
_SPELT_OUT = {
    r"\bOS|(?i)overall survival": (
        r"overall survival|(?:median|year|month|in|of) survival|survival (?:time|rate)|alive"
    ),
    r"PFS": r"progression.free",
    r"DFS": r"disease.free",
    r"EFS": r"event.free",
    r"RFS": r"(?:relapse|recurrence).free",
    r"FFS": r"failure.free",
    r"MFS": r"metastas[ei]s.free",
    r"^TT|(?i)time (?:to|until)": r"time (?:to|until)",
    r"ORR|CR\b|MMR|PR\b|(?i)response": r"respon|remission",
    r"CIR|LRR|(?i)relapse|recurrence": r"relapse|recurrence",
}


def with_support(
    updates: pl.DataFrame, comparisons: pl.DataFrame, papers: pl.DataFrame, documents: pl.DataFrame
) -> pl.DataFrame:
    """Add SUPPORT_COLUMNS. `papers` has the pmid and date of each paper that a study cites."""
    results = _results_with_numbers(updates, comparisons)
    sought = results.join(papers.select(*STUDY, "pmid", "date"), STUDY).drop(STUDY)
    found = pl.DataFrame(schema={"id": pl.String, **SUPPORT_COLUMNS})
    if sought.height:
        found = _best_finds(sought, documents)
    has_numbers = pl.col("id").is_in(results["id"].implode())
    unfound = pl.when(has_numbers).then(pl.lit("not found")).otherwise(pl.lit("no numbers"))
    return updates.join(found, "id", "left", maintain_order="left").with_columns(
        pl.col("support").fill_null(unfound)
    )


def _best_finds(sought: pl.DataFrame, documents: pl.DataFrame) -> pl.DataFrame:
    # Finding sentences is the slow part, so it is kept for the papers that have the numbers.
    documents = documents.join(sought, "pmid", "semi").sort("pmid")
    whole = documents.select("pmid", plain=abstracts.with_full_stops(pl.col("doc")))
    hits = pl.concat(find(sought, whole).select("pmid") for find in (_find_ratios, _with_digits))
    sentences = abstracts.sentences(documents.join(hits, "pmid", "semi", maintain_order="left"))

    by_ratio = _find_ratios(sought, sentences).select(*_FIND, support=pl.lit("ratio"))
    # Figures are the weaker sign, so they count only in a paper that is earlier than the ratio's.
    ratio_dates = by_ratio.group_by("id").agg(ratio_date=pl.col("date").min())
    earlier = sought.join(ratio_dates, "id", "left").remove(pl.col("date") >= pl.col("ratio_date"))
    by_figures = _find_figures(earlier, sentences)

    # The quote has the update's own estimate if any has, but an older one can date the answer.
    finds = (
        pl.concat([by_ratio, by_figures])
        .with_columns(result_date=pl.col("date").min().over("id"))
        .sort("id", ~pl.col("own"), "date", "place", "written")
        .unique("id", keep="first")
    )
    denied = abstracts.denials(finds.filter(pl.col("answer") != NO_DIFFERENCE))["id"].implode()
    return finds.select(
        "id",
        "result_date",
        support=pl.when(pl.col("id").is_in(denied)).then(pl.lit("denied")).otherwise("support"),
        support_pmid="pmid",
        support_quote=pl.col("sentence").str.strip_chars().str.strip_chars("\u200b"),
    )


def _results_with_numbers(updates: pl.DataFrame, comparisons: pl.DataFrame) -> pl.DataFrame:
    """The numbers of each update's source rows. `unit` is % or a unit of time's first letter."""
    rates = pl.col("efficacy").str.extract_groups(_RATES).struct.rename_fields(["ours", "theirs"])
    unit = pl.col("figure_unit").str.to_lowercase().replace("rate", "%").str.head(1)
    numbers = (
        comparisons.unique("source_row", keep="first")
        .with_columns(rates.struct.unnest())
        .select(
            "source_row",
            *_RATIO,
            pl.col("regimen_figure").fill_null(pl.col("ours").cast(pl.Float64, strict=False)),
            pl.col("comparator_figure").fill_null(pl.col("theirs").cast(pl.Float64, strict=False)),
            unit=pl.when(pl.col("ours").is_not_null()).then(pl.lit("%")).otherwise(unit),
        )
        .filter(_HAS_RATIO | _HAS_FIGURES)
    )
    return (
        updates.select("id", *STUDY, "endpoint", "answer", own="estimate", source_row="source_rows")
        .explode("source_row")
        .join(numbers, "source_row")
        .with_columns(pl.col("own").eq_missing(pl.col("estimate")))
        .drop("source_row")
        .unique()
    )


def _find_ratios(sought: pl.DataFrame, sentences: pl.DataFrame) -> pl.DataFrame:
    def same(ours: str, theirs: pl.Expr) -> pl.Expr:
        return (pl.col(ours) - theirs).abs() <= _ROUNDING

    def reciprocal(ours: str, theirs: pl.Expr) -> pl.Expr:
        # HemOnc may round the paper's number before it takes the reciprocal.
        roundings = (theirs, (theirs + 1e-9).round(2), (theirs - 1e-9).round(2))
        return pl.any_horizontal(same(ours, 1 / number) for number in roundings)

    ratio, low, high = pl.col("ratio"), pl.col("low"), pl.col("high")
    as_written = same("estimate", ratio) & same("estimate_low", low) & same("estimate_high", high)
    mirrored = (
        reciprocal("estimate", ratio)
        & reciprocal("estimate_low", high)
        & reciprocal("estimate_high", low)
    )
    sought = sought.filter(_HAS_RATIO)
    written = sought.join(abstracts.ratios(sentences.join(sought, "pmid", "semi")), "pmid")
    return written.filter(as_written | mirrored)


def _with_digits(sought: pl.DataFrame, sentences: pl.DataFrame) -> pl.DataFrame:
    """Reading a sentence's figures is slow, so this sees whether it has their digits at all."""
    digits = (pl.col(name).cast(pl.String).str.strip_suffix(".0") for name in _FIGURES)
    pairs = sought.filter(_HAS_FIGURES).join(sentences, "pmid")
    return pairs.filter(pl.col("plain").str.contains(text, literal=True) for text in digits)


def _find_figures(sought: pl.DataFrame, sentences: pl.DataFrame) -> pl.DataFrame:
    """Two numbers match by chance far sooner than three, so their unit and endpoint must too."""
    candidates = _with_digits(sought, sentences).remove(pl.col("plain").str.contains(_PLANNED))
    figures = abstracts.figures(candidates.unique("place"))
    ours, theirs = (
        figures.select("place", pl.exclude("place").name.prefix(arm))
        for arm in ("regimen_", "comparator_")
    )
    apart = pl.col("regimen_position").cast(pl.Int64) - pl.col("comparator_position").cast(pl.Int64)
    units = pl.col("regimen_unit", "comparator_unit")
    return (
        candidates.join(ours, ["place", "regimen_figure"])
        .join(theirs, ["place", "comparator_figure"])
        .filter(
            apart.abs().is_between(1, _FURTHEST_APART),
            pl.any_horizontal(units == pl.col("unit")),
            pl.all_horizontal(units.is_null() | (units == pl.col("unit"))),
        )
        .with_columns(
            written=pl.when(apart > 0).then("regimen_written").otherwise("comparator_written"),
            own=False,
        )
        .filter(_names_endpoint(_up_to_next_clause()))
        .select(*_FIND, support=pl.lit("figures"))
    )


def _up_to_next_clause() -> pl.Expr:
    """The sentence, less any clause that begins after the figures."""
    parts = pl.col("plain").str.splitn(pl.col("written"), 2).struct
    return parts[0] + parts[1].str.replace(r", (?:and|but|whereas|while)\b.*", "")


def _names_endpoint(sentence: pl.Expr) -> pl.Expr:
    endpoint = pl.col("endpoint")
    # "CR rate after C6" is named by "CR", and "OS50%" by "OS".
    name = endpoint.str.extract(r"[A-Z]{2,}", 0).fill_null(endpoint)
    return sentence.str.contains(name, literal=True) | pl.any_horizontal(
        endpoint.str.contains(short) & sentence.str.to_lowercase().str.contains(spelt_out)
        for short, spelt_out in _SPELT_OUT.items()
    )
