"""Under `corrected`, an update is one randomized comparison, about the patients whom it studied.

Each case is a study of its own, so that one build serves all of them.
"""

import random
from pathlib import Path

import polars as pl
import pytest
from support import (
    as_studies,
    claims,
    figures,
    make_snapshot,
    part,
    ratio,
    reasons_in,
    row,
    staged_updates,
)

from medkit_build import build_release, explain
from medkit_build.rules.model import load_rules
from medkit_build.sources.hemonc import find_files, read_tables

MIRROR = {"regimen": "Betanib", "comparator": "Alphamab"}
WIN, LOSS, TIE = (f"Alphamab {sign} Betanib on OS" for sign in "><=")
POOLED = [
    row(comparator="Betanib|Gammacin"),
    row(regimen="Betanib", comparator="Alphamab", efficacy="Shorter OS"),
    row(regimen="Gammacin", comparator="Alphamab", efficacy="Shorter OS"),
]
REVERSED = row(**ratio("1.5", "1.0", "1.9"), **figures("10", "15"))
GENERAL, SPECIFIC = (row(context=f"Non-curative {line}therapy") for line in ("", "first-line "))
STRONG, WEAK = ratio("0.5", "0.3", "0.8"), ratio("0.7", "0.5", "0.9")
INDUCTION = row(context="Induction therapy", **STRONG)
LATER = {"efficacy": "Similar OS", "metric_version": "2", **ratio("0.95", "0.7", "1.2")}
PROCEDURE = row(condition="Autologous HSCT conditioning regimen")
TRANSPLANT_WINS = "Alphamab, then auto HSCT > Betanib on OS"
RAS = row(biomarker="RAS-wild-type")

# For each switch, rows that it changes, and what they then claim.
SWITCHED = {
    "trends_are_no_difference": ([row(efficacy="Might have longer OS")], [TIE]),
    "latest_report_stands": (
        [row(efficacy="Did not meet primary endpoint of OS"), row(metric_version="2", **MIRROR)],
        [LOSS],
    ),
    "reject_reversed_wording": ([REVERSED], []),
    "biomarker_in_condition": ([row(biomarker="BRAF-mutated")], [WIN]),
    "modifiers_in_names": (
        [row(comparator="Alphamab", r_modifier="40 mg/m<sup>2</sup>", c_modifier="q3wk")],
        ["Alphamab (40 mg/m^2) > Alphamab (q3wk) on OS"],
    ),
    "merge_pooled_arms": (POOLED, ["Alphamab > Betanib or Gammacin on OS"]),
    "merge_spellings": ([row(), row(regimen="Alphamab (Oral)")], [WIN]),
    "merge_repeats": ([row(), row(condition="Sarcoma")], [WIN]),
    "reject_doubtful_numbers": ([row(**ratio("0.8", "0.6", "1.1"))], []),
    "endpoints_from_text": ([row(efficacy="Better primary endpoint", endpoint="")], []),
    "merge_contexts": ([GENERAL, SPECIFIC], [WIN]),
}
CASES = SWITCHED | {
    "a trend beside a win": ([row(), row(efficacy="Might have shorter OS", **MIRROR)], []),
    "reversed wording takes its mirror rows": (
        [REVERSED, row(condition="Sarcoma", efficacy="Shorter OS", **MIRROR)],
        [],
    ),
    "only the figures oppose the wording": ([row(**WEAK, **figures("10", "15"))], [WIN]),
    "a biomarker on one mirror row": (
        [GENERAL | {"biomarker": "BRAF-mutated"}, GENERAL | MIRROR | {"efficacy": "Shorter OS"}],
        [WIN],
    ),
    "no biomarker against one": ([RAS, row(efficacy="Shorter OS", metric_version="1")], [WIN]),
    "no biomarker, and later": ([RAS, row(efficacy="Shorter OS", metric_version="2")], [WIN]),
    "a subgroup's biomarker": (
        [row(), row(biomarker="BRAF-mutated", endpoint="PFS", endpoint_type="Secondary")],
        [WIN],
    ),
    "two randomizations": ([INDUCTION, row(context="Maintenance therapy", **LATER)], [TIE, WIN]),
    "a revision": ([INDUCTION, row(context="First-line induction therapy", **LATER)], [TIE]),
    "a modifier that tells nothing apart": ([row(r_modifier="weekly")], [WIN]),
    "one modifier twice": ([row(comparator="Alphamab", r_modifier="x 4", c_modifier="x 4")], []),
    "a long list": ([row(comparator="B|C|D|E")], ["Alphamab > B or C or D or others on OS"]),
    "backbones with and without a drug": (
        [row(regimen=f"{base} and Zetamab", comparator="CP|GC", **WEAK) for base in ("CP", "GC")],
        ["CP < CP and Zetamab on OS"],
    ),
    "a row between two members": (
        [*POOLED, row(regimen="Betanib", comparator="Gammacin", efficacy="Similar OS")],
        ["Alphamab > Betanib or Gammacin on OS", "Betanib = Gammacin on OS"],
    ),
    "two contexts with two estimates": ([GENERAL | STRONG, SPECIFIC | WEAK], [WIN, WIN]),
    "a procedure and a disease": ([row(), PROCEDURE], [TRANSPLANT_WINS]),
    "a procedure alone": ([PROCEDURE], [TRANSPLANT_WINS]),
    "a respelt endpoint": ([row(endpoint="OS50%")], ["Alphamab > Betanib on median OS"]),
    "a placeholder endpoint": (
        [row(endpoint="primary endpoint", efficacy="Did not meet primary endpoint")],
        ["Alphamab = Betanib"],
    ),
    "an undetermined endpoint": (
        [row(efficacy="Similar", endpoint="Could not be determined")],
        ["Alphamab = Betanib"],
    ),
    "a placeholder treatment": ([row(), row(comparator="See paper for details")], [WIN]),
    "two directions": ([row(), row(endpoint="PFS", efficacy="Shorter PFS", **MIRROR)], [WIN]),
    "a contradiction has no fallback": (
        [
            row(),
            row(efficacy="Non-inferior OS", **MIRROR),
            row(endpoint_type="Secondary", endpoint="PFS"),
        ],
        [],
    ),
}
RESULTS = as_studies(CASES)
STAGES = [
    ("a biomarker on one mirror row", "Melanoma", "Metastatic OR Advanced"),
    ("a biomarker on one mirror row", "Melanoma", "Metastatic"),
    ("a placeholder treatment", "Melanoma", "not applicable"),
]


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    folder = tmp_path_factory.mktemp("comparisons")
    snapshot = make_snapshot(folder / "in", RESULTS, stages=STAGES)
    return build_release(snapshot, out=folder / "out", rules="corrected")


@pytest.fixture(scope="module")
def updates(build):
    return part(build, "updates")


def updates_of(results, own_rules=""):
    Path("mine.toml").write_text(f'extends = "corrected"\n{own_rules}\n', encoding="utf-8")
    snapshot = make_snapshot(Path("in"), results, stages=STAGES)
    return staged_updates(read_tables(find_files(snapshot)), load_rules("mine.toml"))


@pytest.mark.parametrize("case", CASES)
def test_what_a_study_claims(updates, case):
    assert claims(updates.filter(study=case)) == CASES[case][1]


@pytest.mark.parametrize(
    ("case", "column", "value"),
    [
        ("trends_are_no_difference", "no_difference_kind", "trend"),
        ("trends_are_no_difference", "favoured_arm", "Alphamab"),
        ("latest_report_stands", "earlier_answer", "no difference"),
        ("merge_contexts", "context", SPECIFIC["context"]),
        ("a biomarker on one mirror row", "disease", "Melanoma"),
        (
            "a biomarker on one mirror row",
            "condition",
            "Melanoma (BRAF-mutated, Advanced, Metastatic)",
        ),
        ("a subgroup's biomarker", "condition", "Melanoma"),
        ("a procedure and a disease", "disease", "Melanoma"),
        ("an undetermined endpoint", "polarity", None),
        ("a placeholder treatment", "condition", "Melanoma"),
    ],
)
def test_the_detail_of_an_update(updates, case, column, value):
    assert updates.filter(study=case)[column].item() == value


def test_a_pooled_arm_keeps_its_members_and_rows(updates):
    members = pl.coalesce("regimen_members", "comparator_members")
    pooled = updates.filter(study="merge_pooled_arms")
    records = [n for n, result in enumerate(RESULTS, 1) if result["study"] == "merge_pooled_arms"]
    assert pooled.select("pooled", "source_rows", members).rows() == [
        (True, records, ["Betanib", "Gammacin"])
    ]


def test_rejected_rows_say_why(build):
    assert reasons_in(build, "a placeholder treatment") == ["a placeholder as a treatment"]
    first, second, _ = reasons_in(build, "a contradiction has no fallback")
    assert first == second == "equally ranked rows contradict each other"
    [superseded] = reasons_in(build, "latest_report_stands")
    assert superseded in explain(build.folder, "latest_report_stands")


@pytest.mark.parametrize("switch", SWITCHED)
def test_each_rule_can_be_switched_off(updates, switch):
    facts = ("regimen", "answer", "comparator", "condition", "context")
    without = updates_of(SWITCHED[switch][0], f"[switches]\n{switch} = false")
    assert without.select(facts).rows() != updates.filter(study=switch).select(facts).rows()


@pytest.mark.parametrize(
    ("split", "expected"), [("true", ["Betanib", "Gammacin"]), ("false", ["Betanib or Gammacin"])]
)
def test_split_pooled_arms_changes_a_build_only_if_it_is_true(split, expected):
    updates = updates_of(POOLED[:1], f"[switches]\nsplit_pooled_arms = {split}")
    assert claims(updates) == [f"Alphamab > {name} on OS" for name in expected]


def test_a_rules_word_may_start_or_end_with_any_character():
    words = ["Zorb+", "β2M level"]
    results = [row(study=word, efficacy=f"Lower {word}", endpoint=word) for word in words]
    updates = updates_of(results, f'[[kinds]]\nname = "ours"\nvalue = "bad"\nwords = {words}')
    assert claims(updates) == [f"Alphamab > Betanib on {word}" for word in words]


def test_a_table_whose_rows_are_all_rejected_leaves_no_update():
    assert updates_of([REVERSED]).is_empty()


def test_a_study_has_one_fold_whatever_the_seed_and_the_rules(sample, sample_corrected):
    folds = pl.concat(
        part(build, "updates")["study", "fold"] for build in (sample, sample_corrected)
    )
    assert folds.unique()["study"].is_unique().all()
    assert set(folds["fold"]) == set(range(10))


@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_the_rows_changes_no_update(build, seed):
    shuffled = updates_of(random.Random(seed).sample(RESULTS, len(RESULTS)))
    in_order = part(build, "staging/canonicalize")
    assert shuffled.drop("source_rows").equals(in_order.drop("source_rows"))
