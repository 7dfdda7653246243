"""What an erratum does, and what the built-in ones do to the whole table."""

import json
from pathlib import Path

import polars as pl
import pytest
from support import part, reasons, row, verdicts

from medkit_build import MedkitError
from medkit_build.rules.model import load_rules

PAIR = {"regimen": "Betanib", "comparator": "Alphamab"}
BYSTANDER = row(study="Z", regimen="Y1", comparator="Y2")
UNTOUCHED = ("Y1", "superior", "Y2", "OS")
# One comparison, with a mirror row, a second context and a lesser endpoint.
FILED_OFTEN = (
    row(),
    row(**PAIR, efficacy="Shorter OS"),
    row(context="Adjuvant therapy after surgery"),
    row(endpoint="PFS", efficacy="Longer PFS"),
    BYSTANDER,
)


def rule_file(**erratum):
    entries = {"study": "S1", "reason": "checked"} | erratum
    lines = (f"{key} = {json.dumps(value)}" for key, value in entries.items())
    Path("mine.toml").write_text("\n".join(['extends = "corrected"', "[[errata]]", *lines]))
    return "mine.toml"


@pytest.mark.parametrize(
    ("erratum", "left"),
    [
        ({"scope": "comparison", "drop": True}, []),
        ({"scope": "endpoint", "endpoint": "OS", "drop": True}, [("superior", "PFS")]),
        ({"scope": "endpoint", "endpoint": "OS", "answer": "superior"}, [("inferior", "OS")]),
    ],
)
def test_an_updates_names_reach_every_row_behind_it(build_rows, caplog, erratum, left):
    (shown,) = part(build_rows(*FILED_OFTEN, rules="corrected"), "updates").filter(study="S1")[
        "context"
    ]
    build = build_rows(*FILED_OFTEN, rules=rule_file(**PAIR, context=shown, **erratum))
    expected = [("Alphamab", answer, "Betanib", endpoint) for answer, endpoint in left]
    assert verdicts(build) == [*expected, UNTOUCHED]
    assert "matches no row" not in caplog.text


def test_without_a_scope_it_takes_only_the_rows_that_it_names(build_rows):
    rules = rule_file(context="Adjuvant therapy after surgery", drop=True, basis="recall")
    build = build_rows(*FILED_OFTEN, rules=rules)
    assert verdicts(build) == [("Alphamab", "superior", "Betanib", "OS"), UNTOUCHED]
    assert reasons(build)[3] == "erratum: checked (from recall, not checked against the paper)"


def test_the_scope_of_an_endpoint_without_a_name_is_that_endpoint(build_rows):
    unnamed = row(endpoint="", efficacy="Did not meet primary endpoint")
    lesser = row(endpoint_type="Secondary")
    build = build_rows(unnamed, lesser, rules=rule_file(**PAIR, scope="endpoint", drop=True))
    assert verdicts(build) == [("Alphamab", "superior", "Betanib", "OS")]


@pytest.mark.parametrize(("biomarker", "left"), [("none", "BRAF-mutated"), ("braf-mutated", None)])
def test_a_biomarker_narrows_it(build_rows, biomarker, left):
    rows = row(), row(biomarker="BRAF-mutated", endpoint="PFS", efficacy="Longer PFS")
    rules = rule_file(**PAIR, scope="comparison", biomarker=biomarker, drop=True)
    assert part(build_rows(*rows, rules=rules), "updates")["biomarker"].to_list() == [left]


def test_one_that_fits_no_update_is_named(build_rows, caplog):
    build_rows(BYSTANDER, rules=rule_file(**PAIR, scope="comparison", drop=True))
    assert "S1 (checked) matches no row" in caplog.text


@pytest.mark.parametrize(
    ("erratum", "named"),
    [
        ({}, "just one of"),
        ({"drop": True, "members": ["A", "B"]}, "just one of"),
        ({"members": ["A"]}, "two or more"),
        ({"members": ["A", "B"], "endpoint": "OS"}, "nothing can narrow"),
        ({"drop": True, "scope": "comparison"}, "needs `regimen` and `comparator`"),
        ({"drop": True, "scope": "comparison", "endpoint": "OS", **PAIR}, "takes no `endpoint`"),
    ],
)
def test_one_that_cannot_be_meant_is_refused(erratum, named):
    with pytest.raises(MedkitError, match=named):
        load_rules(rule_file(**erratum))


def test_the_update_says_what_an_erratum_did(build_rows):
    def effects(**erratum):
        build = build_rows(*FILED_OFTEN, rules=rule_file(**PAIR, endpoint="OS", **erratum))
        return part(build, "updates").sort("study")["erratum_effect"].to_list()

    assert effects(drop=True) == ["other result dropped", None]
    assert effects(scope="endpoint", drop=True) == ["other result dropped", None]
    assert effects(scope="endpoint", answer="no difference") == ["label", None]


def test_members_become_one_arm_whichever_way_their_rows_face(build_rows, caplog):
    rows = (
        row(comparator="Gammacin", c_modifier="x 6"),
        row(regimen="Gammacin", r_modifier="x 8", comparator="Alphamab", efficacy="Shorter OS"),
        row(),
        row(regimen="Betanib", comparator="Gammacin", c_modifier="x 6", efficacy="Similar OS"),
        BYSTANDER,
    )
    rules = rule_file(members=["betanib", "Gammacin (x 6)", "Gammacin (x 8)", "Misspelt"])
    build = build_rows(*rows, rules=rules)
    pooled = "Betanib or Gammacin (x 6) or Gammacin (x 8)"
    assert verdicts(build) == [("Alphamab", "superior", pooled, "OS"), UNTOUCHED]
    assert part(build, "updates").sort("study")["erratum_effect"].to_list() == ["pooled", None]
    assert reasons(build) == {4: "compares a treatment with itself"}
    assert caplog.text.count("names the member") == 1
    assert '"Misspelt"' in caplog.text


@pytest.mark.parametrize(
    ("erratum", "left"),
    [
        ({"regimen": "Rd", "drop": True}, ["RD > Z"]),
        ({"regimen": "Rd", "answer": "no difference"}, ["RD > Z", "Rd = Z"]),
        ({"regimen": "Z", "comparator": "RD", "scope": "comparison", "drop": True}, ["Rd > Z"]),
        ({"members": ["Rd", "X"]}, ["RD > Z", "Rd > Z"]),
        ({"regimen": "rd", "drop": True}, ["RD > Z", "Rd > Z"]),
    ],
)
def test_letter_case_counts_where_it_tells_two_arms_apart(build_rows, erratum, left):
    rows = (row(regimen=name, comparator="Z") for name in ("Rd", "RD"))
    signs = {"superior": ">", "no difference": "="}
    found = verdicts(build_rows(*rows, rules=rule_file(**erratum)))
    assert sorted(f"{one} {signs[answer]} {other}" for one, answer, other, _ in found) == left


def test_letter_case_counts_where_it_tells_two_studies_apart(build_rows):
    rows = (row(study=name, regimen=name) for name in ("PROTECT", "ProtecT"))
    build = build_rows(*rows, rules=rule_file(study="ProtecT", drop=True))
    assert part(build, "updates")["study"].to_list() == ["PROTECT"]


def test_recall_alone_sets_only_two_labels():
    errata = load_rules("corrected").rules.errata
    assert all(erratum.basis for erratum in errata)
    recalled = {erratum.study for erratum in errata if erratum.answer and erratum.basis == "recall"}
    assert recalled == {"ACT I", "Sorafenib-Flt3 AML-2015"}
    assert not load_rules("paper").rules.errata


def test_no_built_in_erratum_is_stale(whole_corrected):
    studies = part(whole_corrected, "staging/results").select("source_row", "study")
    dropped = part(whole_corrected, "rejects").join(studies, "source_row")
    updates = part(whole_corrected, "updates")
    for erratum in load_rules("corrected").rules.errata:
        if erratum.drop:
            said = dropped.filter(study=erratum.study)["reason"]
        else:
            said = updates.filter(study=erratum.study)[
                "erratum" if erratum.answer else "erratum_effect"
            ]
        assert said.str.contains(
            "pooled" if erratum.members else erratum.reason, literal=True
        ).any(), erratum


@pytest.mark.parametrize(
    ("study", "answers"),
    [
        ("TAILORx", [("IDFS", False)]),
        ("JACOB", [("OS", False)]),
        ("KEYNOTE-177", [("PFS", True)]),
        ("GIMEMA/DSIL APL0406", [("EFS", True)]),
        ("KEYNOTE-240", []),
        ("SECRAB", []),
        ("ATALANTE", [("PFS", False)]),
        ("GENERATE", [("OS", False)]),
    ],
)
def test_what_errata_leave_of_a_real_trial(whole_corrected, study, answers):
    updates = part(whole_corrected, "updates").filter(study=study)
    assert updates.select("endpoint", pl.col("answer") != "no difference").rows() == answers


def test_built_in_members_stay_apart_where_pooled_arms_do(build_rows):
    rows = (row(study="TAILORx", regimen=name) for name in ("CMF", "FEC"))
    Path("apart.toml").write_text('extends = "corrected"\nswitches.merge_pooled_arms = false')
    assert part(build_rows(*rows, rules="apart.toml"), "updates").height == 2
