"""Small snapshots, made-up but well-formed, and paths to the real data."""

import csv
from pathlib import Path

import polars as pl
import pytest

from medkit_build import build_release
from medkit_build.facts import NAMED_ENDPOINT, with_pair
from medkit_build.rules.outcomes import with_reading
from medkit_build.stages.canonicalize import canonicalize
from medkit_build.stages.extract import extract
from medkit_build.stages.studies import list_studies

ROOT = Path(__file__).parents[1]
SAMPLE = ROOT / "snapshots" / "sample"
DATA = ROOT.parent / "shared" / "data"
MARCH, AUGUST = DATA / "hemonc-2026-03-12", DATA / "hemonc-2026-08-28"
WITH_ABSTRACTS, HARD_TRIALS = DATA / "hemonc-with-abstracts", DATA / "hemonc-hard-trials"
WHOLE = DATA / "hemonc-whole"
REFERENCE = DATA / "reference" / "medkit.csv"
needs_data = pytest.mark.skipif(
    not DATA.is_dir(), reason="the real HemOnc and PubMed files are absent"
)

RESULT = {
    "study": "S1",
    "condition": "Melanoma",
    "context": "Adjuvant therapy",
    "regimen": "Alphamab",
    "comparator": "Betanib",
    "efficacy": "Longer OS",
    "endpoint": "OS",
    "endpoint_type": "Primary",
    **dict.fromkeys(("substudy", "endpoint_class", "biomarker", "r_modifier", "c_modifier"), ""),
    **dict.fromkeys(("statistic", "estimate", "est.lb", "est.ub"), ""),
    **dict.fromkeys(("metric_version", "metric.num.this.arm", "metric.num.that.arm"), ""),
    "metric.unit": "",
}


def row(**changes):
    return RESULT | changes


def ratio(estimate, low, high):
    return {"statistic": "HR", "estimate": estimate, "est.lb": low, "est.ub": high}


def figures(ours, theirs):
    return {"metric.num.this.arm": ours, "metric.num.that.arm": theirs}


def as_studies(cases):
    """The rows of all cases, each as a study of that name. A case starts with its rows."""
    return [result | {"study": name} for name, (rows, *_) in cases.items() for result in rows]


def read_rows(path):
    with path.open(encoding="utf-8", errors="replace", newline="") as file:
        return list(csv.reader(file))


def read_tsv(path):
    return pl.read_csv(path, separator="\t", quote_char=None)


def write_rows(path, rows, **dialect):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return path


def make_snapshot(folder, results, references=None, stages=(), documents=True):
    """By default each study and condition has one paper, PMIDs counting up from 1001."""
    folder.mkdir(parents=True, exist_ok=True)
    if references is None:
        studies = sorted({(result["study"], result["condition"]) for result in results})
        references = [
            (*study, 1001 + n, f"{2000 + n % 25}-01-15") for n, study in enumerate(studies)
        ]
    write_rows(
        folder / "study_results.csv", [list(RESULT), *(result.values() for result in results)]
    )
    write_rows(folder / "refs.csv", [("study", "condition", "pmid", "pub.date"), *references])
    write_rows(folder / "indications.csv", [("study", "condition", "stage_or_status"), *stages])
    if documents:
        pmids = sorted({reference[2] for reference in references if isinstance(reference[2], int)})
        write_rows(
            folder / "docs.csv", [("pmid", "doc"), *((pmid, f"Paper {pmid}.") for pmid in pmids)]
        )
    return folder


def build_in(folder, results, references=None, **options):
    """A `paper` build of the given rows, for a fixture that several tests share."""
    snapshot = make_snapshot(folder / "in", results, references)
    return build_release(snapshot, out=folder / "out", rules="paper", offline=True, **options)


def staged_updates(tables, rule_set):
    """The updates after the first two stages, several times sooner than a whole build."""
    rules = rule_set.rules
    rows = extract(with_reading(tables.results, rules), tables.outcome_lookup, rule_set).rows
    studies = list_studies(*tables.of_studies, rules)
    return canonicalize(rows, studies, rules, 42).rows


def part(build, name):
    return pl.read_parquet(build.folder / f"{name}.parquet", glob=False)


def facts(table):
    """What no draw affects, sorted."""
    fields = ("date", "pmids", "evidence", "condition", "context", "endpoint_key", "endpoint_type")
    return with_pair(table).select(*fields, "first", "second", "first_answer").sort(pl.all()).rows()


def verdicts(build):
    return sorted(
        with_pair(part(build, "updates"))
        .select("first", "first_answer", "second", "endpoint")
        .rows()
    )


def claims(updates):
    """Each update as "A > B on OS", whichever way it faces."""
    sign = pl.col("first_answer").replace({"superior": ">", "inferior": "<", "no difference": "="})
    parts = ("first", sign, "second", "on " + NAMED_ENDPOINT)
    texts = with_pair(updates).select(pl.concat_str(parts, separator=" ", ignore_nulls=True))
    return sorted(texts.to_series())


def reasons_in(build, study):
    results = part(build, "staging/results").filter(study=study)
    rejects = part(build, "rejects").join(results, "source_row", "semi", maintain_order="left")
    return rejects["reason"].to_list()


def reasons(build):
    return dict(part(build, "rejects").select("source_row", "reason").rows())


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != "staging.duckdb")
    return {path.relative_to(folder): path.read_bytes() for path in files}
