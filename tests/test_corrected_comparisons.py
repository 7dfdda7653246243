"""Under `corrected`, an update is one randomized comparison, about the patients whom it studied."""

import random
from pathlib import Path

import polars as pl
import pytest
from support import figures, make_snapshot, part, ratio, reasons, row, staged_updates, verdicts

from medkit_build import explain
from medkit_build.rules.model import load_rules
from medkit_build.sources.hemonc import find_files, read_tables

MIRROR = {"regimen": "Betanib", "comparator": "Alphamab"}


def rule_file(text):
    Path("mine.toml").write_text(f'extends = "corrected"\n{text}\n', encoding="utf-8")
    return "mine.toml"


@pytest.fixture
def updates_of(tmp_path):
    def run(*results, rules="corrected", stages=()):
        snapshot = make_snapshot(tmp_path / "in", results, stages=stages)
        return staged_updates(read_tables(find_files(snapshot)), load_rules(rules))

    return run


def names(updates):
    return sorted(sorted(pair) for pair in updates.select("regimen", "comparator").rows())


POOLED = [
    row(comparator="Betanib|Gammacin"),
    row(regimen="Betanib", comparator="Alphamab", efficacy="Shorter OS"),
    row(regimen="Gammacin", comparator="Alphamab", efficacy="Shorter OS"),
]
# For each switch, rows that it changes.
SWITCHED = {
    "trends_are_no_difference": [row(efficacy="Might have longer OS")],
    "latest_report_stands": [
        row(efficacy="Did not meet primary endpoint of OS"),
        row(metric_version="2", **MIRROR),
    ],
    "reject_reversed_wording": [row(**ratio("1.5", "1.0", "1.9"), **figures("10", "15"))],
    "biomarker_in_condition": [row(biomarker="BRAF-mutated")],
    "modifiers_in_names": [row(comparator="Alphamab", r_modifier="weekly", c_modifier="q3wk")],
    "merge_pooled_arms": POOLED,
    "merge_spellings": [row(), row(regimen="Alphamab (Oral)")],
    "merge_repeats": [row(), row(condition="Sarcoma")],
    "reject_doubtful_numbers": [row(**ratio("0.8", "0.6", "1.1"))],
    "endpoints_from_text": [row(efficacy="Better primary endpoint", endpoint="")],
    "merge_contexts": [
        row(context="Non-curative therapy"),
        row(context="Non-curative first-line therapy"),
    ],
}


@pytest.mark.parametrize("switch", SWITCHED)
def test_each_rule_can_be_switched_off(updates_of, switch):
    off = rule_file(f"[switches]\n{switch} = false")
    facts = ("regimen", "answer", "comparator", "condition", "context")
    with_rule, without = (
        updates_of(*SWITCHED[switch], rules=rules) for rules in ("corrected", off)
    )
    assert with_rule.select(facts).rows() != without.select(facts).rows()


def test_a_trend_is_no_difference_and_keeps_the_arm_that_it_favours(updates_of):
    updates = updates_of(*SWITCHED["trends_are_no_difference"])
    detail = updates.select("answer", "no_difference_kind", "favoured_arm").rows()
    assert detail == [("no difference", "trend", "Alphamab")]


def test_a_trend_beside_a_win_is_rejected(updates_of):
    assert updates_of(row(), row(efficacy="Might have shorter OS", **MIRROR)).is_empty()


def test_the_latest_report_stands_in_either_direction(build_rows):
    build = build_rows(*SWITCHED["latest_report_stands"], rules="corrected")
    assert verdicts(build) == [("Alphamab", "inferior", "Betanib", "OS")]
    assert part(build, "updates")["earlier_answer"].item() == "no difference"
    assert reasons(build)[1] in explain(build.folder, "S1")


def test_wording_against_both_ratio_and_figures_is_rejected_with_its_mirror_rows(updates_of):
    [reversed_row] = SWITCHED["reject_reversed_wording"]
    elsewhere = row(condition="Sarcoma", efficacy="Shorter OS", **MIRROR)
    assert updates_of(reversed_row, elsewhere).is_empty()
    assert updates_of(row(**ratio("0.7", "0.5", "0.9"), **figures("10", "15"))).height == 1


def test_a_biomarker_leads_the_bracket_and_stays_out_of_the_disease(updates_of):
    stages = [("S1", "Melanoma", "Metastatic OR Advanced"), ("S1", "Melanoma", "Metastatic")]
    mirror = row(efficacy="Shorter OS", **MIRROR)
    rows = (row(biomarker="BRAF-mutated"), mirror)
    updates = updates_of(*(r | {"context": "Non-curative therapy"} for r in rows), stages=stages)
    assert updates.select("disease", "condition").rows() == [
        ("Melanoma", "Melanoma (BRAF-mutated, Advanced, Metastatic)")
    ]


@pytest.mark.parametrize("version", ["1", "2"])
def test_a_row_without_a_biomarker_never_overrules_one_with_it(build_rows, version):
    untagged = row(efficacy="Shorter OS", metric_version=version)
    build = build_rows(row(biomarker="RAS-wild-type"), untagged, rules="corrected")
    assert verdicts(build) == [("Alphamab", "superior", "Betanib", "OS")]


def test_two_randomizations_stay_apart_whatever_their_versions(updates_of):
    induction = row(context="Induction therapy", **ratio("0.5", "0.3", "0.8"))
    later = {"efficacy": "Similar OS", "metric_version": "2", **ratio("0.95", "0.7", "1.2")}
    assert updates_of(induction, row(context="Maintenance therapy", **later)).height == 2
    revised = updates_of(induction, row(context="First-line induction therapy", **later))
    assert revised["answer"].to_list() == ["no difference"]


def test_a_subgroups_biomarker_does_not_narrow_an_all_comer_result(updates_of):
    subgroup = row(biomarker="BRAF-mutated", endpoint="PFS", endpoint_type="Secondary")
    assert "Melanoma" in updates_of(row(), subgroup)["condition"]


def test_a_modifier_is_in_the_name_only_where_it_tells_arms_apart(updates_of):
    doses = row(comparator="Alphamab", r_modifier="40 mg/m<sup>2</sup>", c_modifier="q3wk")
    assert names(updates_of(doses)) == [["Alphamab (40 mg/m^2)", "Alphamab (q3wk)"]]
    assert names(updates_of(row(r_modifier="weekly"))) == [["Alphamab", "Betanib"]]
    assert updates_of(row(comparator="Alphamab", r_modifier="x 4", c_modifier="x 4")).is_empty()


def test_a_pooled_arm_is_one_arm(updates_of):
    updates = updates_of(*POOLED)
    assert names(updates) == [["Alphamab", "Betanib or Gammacin"]]
    members = pl.coalesce("regimen_members", "comparator_members")
    assert updates.select("pooled", "source_rows", members).rows() == [
        (True, [1, 2, 3], ["Betanib", "Gammacin"])
    ]
    assert names(updates_of(row(comparator="B|C|D|E"))) == [["Alphamab", "B or C or D or others"]]


def test_the_same_backbones_with_and_without_a_drug_are_named_by_one_pair(updates_of):
    results = [
        row(regimen=f"{base} and Zetamab", comparator="CP|GC", **ratio("0.7", "0.5", "0.9"))
        for base in ("CP", "GC")
    ]
    assert names(updates_of(*results)) == [["CP", "CP and Zetamab"]]


def test_a_row_between_two_members_stays_a_comparison(updates_of):
    between = row(regimen="Betanib", comparator="Gammacin", efficacy="Similar OS")
    assert ["Betanib", "Gammacin"] in names(updates_of(*POOLED, between))


@pytest.mark.parametrize(
    ("split", "expected"), [("true", ["Betanib", "Gammacin"]), ("false", ["Betanib or Gammacin"])]
)
def test_split_pooled_arms_changes_a_build_only_if_it_is_true(updates_of, split, expected):
    rules = rule_file(f"[switches]\nsplit_pooled_arms = {split}")
    assert names(updates_of(POOLED[0], rules=rules)) == [["Alphamab", name] for name in expected]


def test_one_result_under_two_contexts_is_one_update_unless_its_estimates_differ(updates_of):
    general, specific = SWITCHED["merge_contexts"]
    assert updates_of(general, specific)["context"].to_list() == [specific["context"]]
    apart = general | ratio("0.5", "0.3", "0.8"), specific | ratio("0.7", "0.5", "0.9")
    assert updates_of(*apart).height == 2


def test_a_result_under_a_procedure_counts_only_where_no_disease_has_it(updates_of):
    procedure = row(condition="Autologous HSCT conditioning regimen")
    assert updates_of(row(), procedure)["disease"].to_list() == ["Melanoma"]
    assert updates_of(procedure).height == 1


def test_placeholder_endpoints_are_not_asked_about(updates_of):
    assert updates_of(row(endpoint="OS50%"))["endpoint"].item() == "median OS"
    unnamed = row(endpoint="primary endpoint", efficacy="Did not meet primary endpoint")
    assert updates_of(unnamed)["endpoint"].item() in (None, "Could not be determined")


@pytest.mark.parametrize("word", ["β2M level", "Zorb+"])
def test_a_rules_word_may_start_or_end_with_any_character(build_rows, word):
    rules = rule_file(f'[[kinds]]\nname = "ours"\nvalue = "bad"\nwords = ["{word}"]')
    build = build_rows(row(efficacy=f"Lower {word}", endpoint=word), rules=rules)
    assert verdicts(build) == [("Alphamab", "superior", "Betanib", word)]


def test_a_study_has_one_fold_whatever_the_seed_and_the_rules(sample, sample_corrected):
    folds = pl.concat(
        part(build, "updates")["study", "fold"] for build in (sample, sample_corrected)
    )
    assert folds.unique()["study"].is_unique().all()
    assert set(folds["fold"]) == set(range(10))


@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_the_rows_changes_no_update(updates_of, seed):
    results = [
        result | {"study": switch, "condition": f"{switch} disease"}
        for switch, rows in SWITCHED.items()
        for result in rows
    ]
    shuffled = random.Random(seed).sample(results, len(results))
    assert (
        updates_of(*shuffled).drop("source_rows").equals(updates_of(*results).drop("source_rows"))
    )
