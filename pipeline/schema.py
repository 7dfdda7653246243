"""Every column of a build, once. The checks, the card and Croissant derive from this."""

from dataclasses import dataclass

import polars as pl

from .facts import LABELS, VERDICTS, digest
from .probes import PROBE, PROBES


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    meaning: str
    dtype: pl.DataType | type[pl.DataType] = pl.String
    optional: bool = False
    allowed: tuple[str, ...] = ()
    # A detail column comes from the stage that adds a column of its name, or from one of these:
    source: str | None = None  # a column of HemOnc's results table, copied
    value: pl.Expr | None = None  # an expression over the update's other columns


def _prompt(name: str, optional: bool = False) -> Column:
    probe = PROBE[name]
    return Column(probe.question, f"Prompt of the {name} probe: {probe.tests}", optional=optional)


BENCHMARK = (
    Column("date", "Day of the study's earliest cited paper, as YYYY-MM-DD"),
    Column("year", "Year of that day", pl.Int64),
    Column("evidence", "Title and abstract of each paper, with a blank line between papers"),
    Column("pmids", "PubMed ids of those papers, joined by semicolons"),
    Column("regimen", "The treatment that the answer speaks of"),
    Column("comparator", "The treatment that it is measured against"),
    Column("condition", "The disease, followed by its stages in brackets where known"),
    Column("context", "The treatment setting, such as adjuvant or first-line"),
    Column("endpoint", "The outcome that was measured", optional=True),
    Column("endpoint_type", "That outcome's standing in the trial", optional=True),
    Column("answer", "How the regimen fared against the comparator", allowed=LABELS),
    Column("ground truth", "The whole fact in one line, for a judge of open answers"),
    _prompt("update"),
    _prompt("lexical_a"),
    _prompt("lexical_b"),
    _prompt("relational"),
    Column("closed question m answer", "The answer with the treatments swapped", allowed=LABELS),
    _prompt("compositional"),
    _prompt("operational"),
    *(
        Column(f"option {number}", f"Always the text '{label}'", allowed=(label,))
        for number, label in enumerate(LABELS, 1)
    ),
    _prompt("locality", optional=True),
    Column("locality_ground_truth", "That unrelated fact in one line", optional=True),
    Column(
        "conflicting_edit",
        "Whether another update gives another answer to the same question",
        pl.Boolean,
    ),
)
BENCHMARK_NAMES = tuple(column.name for column in BENCHMARK)

PUBLISHED_PROBES = tuple(probe for probe in PROBES if probe.question in BENCHMARK_NAMES)

SHORT_COLUMNS = (
    "date",
    "pmids",
    "regimen",
    "comparator",
    "condition",
    "context",
    "endpoint",
    "endpoint_type",
    "answer",
    "conflicting_edit",
)

# Only a build under the `paper` rules fills these.
VERDICT_COLUMNS = (
    Column("verdict", "What the corrected rules make of it", optional=True, allowed=VERDICTS),
    Column("corrected_id", "Id of the update that stands for it under those rules", optional=True),
    Column("corrected_answer", "That update's answer, facing as this row does", optional=True),
    Column("verdict_reason", "Why the verdict is not sound", optional=True),
)

UPDATES = (
    Column("id", "Digest of study, disease, endpoint and treatment pair"),
    Column("study", "HemOnc's name for the trial"),
    Column("disease", "The condition without its stages"),
    Column("group", "One of twelve oncology groups"),
    *(column for column in BENCHMARK if column.name in SHORT_COLUMNS),
    Column("locality_id", "Id of the update that the locality probe asks about", optional=True),
    Column("source_rows", "Numbers of the results records behind it, from 1", pl.List(pl.Int64)),
    Column("hedge", "HemOnc's confidence: most likely, seems or might", optional=True),
    Column(
        "no_difference_kind",
        "Missed endpoint, non-inferior, equivalent, similar or trend",
        optional=True,
    ),
    Column("polarity", "Whether more or less of the endpoint is better", optional=True),
    Column("statistic", "Kind of effect estimate, such as HR", optional=True),
    Column("estimate", "The effect estimate, as HemOnc reports it", pl.Float64, optional=True),
    Column("estimate_low", "Its lower confidence bound", pl.Float64, optional=True),
    Column("estimate_high", "Its upper confidence bound", pl.Float64, optional=True),
    Column("estimate_arm", "The treatment in the estimate's numerator", optional=True),
    Column("biomarker", "The biomarker subgroup; several are joined by a bar", optional=True),
    Column("regimen_modifier", "Dose or schedule of the regimen, likewise", optional=True),
    Column("comparator_modifier", "Dose or schedule of the comparator, likewise", optional=True),
    Column("pooled", "Whether the trial pooled several treatments in one arm", pl.Boolean),
    Column("erratum", "Why the source's own wording was overruled", optional=True),
    Column("latest_evidence_date", "Day of the latest paper in the evidence"),
    Column("latest_paper_date", "Day of the study's latest paper, with or without a document"),
    Column("title_only", "Whether no paper in the evidence has an abstract's length", pl.Boolean),
    Column("retracted_pmids", "Papers in the evidence known to be retracted", pl.List(pl.Int64)),
    Column(
        "erratum_basis", "What the erratum rests on: numbers, abstract or recall", optional=True
    ),
    Column(
        "erratum_effect", "What errata did: label, other result dropped or pooled", optional=True
    ),
    Column("favoured_arm", "The treatment that a trend favours", optional=True),
    Column("earlier_answer", "The answer of an earlier report, if it was another", optional=True),
    Column("regimen_members", "The members of a pooled regimen", pl.List(pl.String), optional=True),
    Column(
        "comparator_members",
        "The members of a pooled comparator",
        pl.List(pl.String),
        optional=True,
    ),
    Column(
        "fold",
        "0 to 9, the same for all updates of a study, to split on",
        pl.Int64,
        value=digest("study").str.to_integer(base=16) % 10,
    ),
    Column(
        "support",
        "How a cited abstract reports the result: ratio, figures, denied, not found or no numbers",
    ),
    Column("support_pmid", "The paper that is quoted", pl.Int64, optional=True),
    Column("support_quote", "That paper's sentence, verbatim", optional=True),
    Column("result_date", "Day of the first paper with numbers for its answer", optional=True),
    *VERDICT_COLUMNS,
    *(_prompt(probe.name, optional=True) for probe in PROBES if probe not in PUBLISHED_PROBES),
)

# What the dataset's `detailed` config has beside the 25 columns.
HUB_DETAIL = tuple(c for c in UPDATES if c.name in ("id", "study", "fold", "support", "verdict"))

REJECTS = (
    Column("source_row", "Number of the results record, from 1", pl.Int64),
    Column("stage", "The stage that dropped it"),
    Column("reason", "Why it supports no update"),
)


def as_updates(frame: pl.DataFrame) -> pl.DataFrame:
    """The columns of UPDATES. Those that a bare file or an older build lacks are empty."""
    return frame.select(
        (pl.col(column.name) if column.name in frame.columns else pl.lit(None))
        .cast(column.dtype)
        .alias(column.name)
        for column in UPDATES
    )
