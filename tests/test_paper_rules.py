import itertools

import polars as pl
import pytest
from support import make_snapshot, part, reasons, row, verdicts, write_rows

from medkit_build import build_release
from medkit_build.rules.groups import with_group
from medkit_build.rules.model import load_rules
from medkit_build.rules.outcomes import opening_answer

MIRROR = {"regimen": "Betanib", "comparator": "Alphamab"}
BYSTANDER = row(study="Z", regimen="Y1", comparator="Y2")


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("LONGER os", "superior"),
        ("Most likely has increased ORR", "superior"),
        ("Seems to have greater ORR", "superior"),
        ("Seems to have improved OS", None),
        ("Might have greater ORR", None),
        ("Might have less pain", None),
        ("Most likely has lower VTE rate", "inferior"),
        ("Lower-GI bleeding", "inferior"),
        ("Lessened pain", None),
        ("Non-inferior OS", "no difference"),
        ("Noninferior OS", None),
        ("Seems to have non-inferior OS", None),
        ("Met primary endpoint of non-inferiority", "no difference"),
        ("Met primary endpoint", None),
        ("Inconclusive whether non-inferior", None),
    ],
)
def test_openings(text, answer):
    openings = load_rules("paper").rules.openings
    assert pl.DataFrame({"efficacy": [text]}).select(opening_answer(openings)).item() == answer


def test_lookups(tmp_path):
    texts = ["Odd words", "Longer OS", "Shorter OS", "Strange"]
    results = [
        row(study=f"S{n}", comparator=f"B{n}", efficacy=text) for n, text in enumerate(texts)
    ]
    stages = [("S0", "Melanoma", stage) for stage in ("Late", "Early stage", "Early", "NA")]
    folder = make_snapshot(tmp_path / "in", results, stages=stages)
    values = ["Might Be Inferior", "Other", "No Difference", "Unheard of"]
    write_rows(
        folder / "efficacy.csv",
        [("efficacy_raw", "efficacy_std"), *zip(texts, values, strict=True)],
    )
    write_rows(folder / "stage.csv", [("stage_raw", "stage_std"), ("Early stage", "Early")])
    build = build_release(folder)
    assert [answer for _, answer, *_ in verdicts(build)] == [
        "inferior",
        "no difference",
        "superior",
    ]
    assert reasons(build) == {4: "outcome lookup gives an unknown label"}
    assert part(build, "updates").filter(study="S0")["condition"].item() == "Melanoma (Early, Late)"


def test_each_drop_has_its_reason(build_rows):
    build = build_rows(
        row(),
        row(context="NA"),
        row(efficacy="ORR: 40%"),
        row(comparator="Alphamab"),
        row(study="S2"),
        row(study="S3"),
        row(study="Not applicable"),
        references=[
            ("S1", "Melanoma", 1, "2001-01-01"),
            ("S2", "Melanoma", "", "2001-01-01"),
            ("S3", "Melanoma", 3, ""),
        ],
    )
    assert reasons(build) == {
        2: "no context",
        3: "outcome text gives no label",
        4: "compares a treatment with itself",
        5: "no reference with a PMID and a date",
        6: "no reference with a PMID and a date",
        7: "no study",
    }


def test_type_outranks_endpoint_and_mirrors_merge(build_rows):
    build = build_rows(
        row(endpoint_type="Secondary"),
        row(endpoint="ORR", efficacy="Higher ORR"),
        row(endpoint="PFS", efficacy="Longer PFS"),
        row(endpoint="PFS", efficacy="Shorter PFS", **MIRROR),
    )
    assert verdicts(build) == [("Alphamab", "superior", "Betanib", "PFS")]
    assert part(build, "updates")["source_rows"].to_list() == [[3, 4]]
    assert set(reasons(build)) == {1, 2}


def test_each_direction_keeps_its_own_best_endpoint(build_rows):
    build = build_rows(row(), row(endpoint="PFS", efficacy="Shorter PFS", **MIRROR))
    assert sorted(part(build, "updates")["endpoint"]) == ["OS", "PFS"]


def test_an_unknown_endpoint_type_ranks_last_and_is_named(build_rows):
    build = build_rows(
        row(endpoint_type="Primary."), row(endpoint="PFS", endpoint_type="Secondary")
    )
    assert part(build, "updates")["endpoint"].to_list() == ["PFS"]
    assert "rank last: 'Primary.'" in build.manifest["notes"][0]


@pytest.mark.parametrize("rules", ["paper", "corrected"])
def test_endpoints_rank_in_the_published_order(build_rows, rules):
    order = ["OS", "PFS", "DFS", "EFS", "RFS", "FFS", "TTP", "rPFS", "DOR"]
    results = [
        row(study=better, comparator=f"B{better}", endpoint=endpoint, efficacy=f"Longer {endpoint}")
        for better, worse in itertools.pairwise(order)
        for endpoint in (worse, better)
    ]
    updates = part(build_rows(*results, rules=rules), "updates")
    assert updates["endpoint"].to_list() == updates["study"].to_list()


def test_one_question_to_the_same_papers_drops_both(build_rows):
    unnamed = row(endpoint="Could not be determined", efficacy="Shorter OS", **MIRROR)
    assert set(reasons(build_rows(row(endpoint=""), unnamed, BYSTANDER))) == {1, 2}


def test_date_evidence_and_unnamed_endpoints(build_rows):
    references = [("S1", "Melanoma", 100, "2005-01-01"), ("S1", "Melanoma", 99, "2009-01-01")]
    results = row(endpoint=""), row(endpoint="Could not be determined", context="Other")
    build = build_rows(*results, references=references)
    empty, undetermined = part(build, "medkit").sort("context").to_dicts()
    assert (empty["date"], empty["year"], empty["pmids"]) == ("2005-01-01", 2005, "99;100")
    assert empty["evidence"] == "Paper 99.\n\nPaper 100."
    assert empty["ground truth"].endswith(" for Melanoma (Adjuvant therapy)")
    assert undetermined["ground truth"].endswith("(Other) [endpoint: Could not be determined]")
    assert "determined" not in undetermined["closed question 1"] + undetermined["open question 1"]
    assert "Alphamab" not in empty["open generation 1"]
    assert set(part(build, "updates")["latest_evidence_date"]) == {"2009-01-01"}
    assert empty["locality_question"] is None
    assert "no eligible locality partner" in build.manifest["notes"][0]


def test_an_id_survives_label_stage_context_and_seed(build_rows):
    before = build_rows(row())
    after = build_rows(
        row(context="Curative", efficacy="Similar OS", **MIRROR),
        stages=[("S1", "Melanoma", "Early")],
        seed=7,
    )
    assert part(before, "updates")["id"].item() == part(after, "updates")["id"].item()


def test_newer_layout_splits_stages(tmp_path):
    folder = make_snapshot(tmp_path / "in", [row()])
    header = ("study", "condition", "stage", "status", "stage_or_status")
    write_rows(
        folder / "indications.csv",
        [header, ("S1", "Melanoma", "advanced|Metastatic", "Metastatic", "")],
    )
    assert (
        part(build_release(folder, rules="paper"), "medkit")["condition"].item()
        == "Melanoma (Advanced, Metastatic)"
    )


@pytest.mark.parametrize(
    ("disease", "group"),
    [
        ("Small cell lung cancer", "Lung"),
        ("Locally advanced tumors of all sites", "Other"),
        ("Relapsed ALL", "Hematologic"),
        ("Gastrointestinal stromal tumor, KIT-mutated", "Sarcoma"),
        ("Adrenocortical carcinoma pediatric", "NET"),
        ("Uveal melanoma", "Melanoma"),
        ("Pancreatic NET grade 3", "NET"),
        ("Allogeneic HSCT conditioning regimen", "Hematologic"),
        ("Thyroid cancer medullary", "Head&Neck"),
        ("Mesothelioma", "Lung"),
        ("Neuroblastoma", "CNS"),
    ],
)
def test_groups(disease, group):
    assert (
        with_group(pl.DataFrame({"disease": [disease]}), load_rules("paper").rules)["group"].item()
        == group
    )
