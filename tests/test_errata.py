"""What an erratum does, and what the built-in ones do to the whole table."""

import json
from pathlib import Path

import polars as pl
import pytest
from support import as_studies, claims, make_snapshot, part, reasons_in, row

from medkit_build import MedkitError, build_release
from medkit_build.rules.model import load_rules

PAIR = {"regimen": "Betanib", "comparator": "Alphamab"}
SPECIFIC = "Adjuvant therapy after surgery"
# One comparison, with a mirror row, a second context and a lesser endpoint.
FILED_OFTEN = (
    row(),
    row(**PAIR, efficacy="Shorter OS"),
    row(context=SPECIFIC),
    row(endpoint="PFS", efficacy="Longer PFS"),
)
AS_SHOWN = PAIR | {"context": SPECIFIC}
WITH_SUBGROUP = row(), row(biomarker="BRAF-mutated", endpoint="PFS", efficacy="Longer PFS")
TWO_CASES = [row(regimen=name, comparator="Z") for name in ("Rd", "RD")]
OTHER_DROPPED = "other result dropped"

# Each case is a study of its own, so that one build serves all of them.
# It has its rows, its erratum, and each update that is left with its `erratum_effect`.
CASES = {
    "an erratum for another arm": (
        FILED_OFTEN,
        {"regimen": "Absent", "comparator": "Alphamab", "scope": "comparison", "drop": True},
        {"Alphamab > Betanib on OS": None},
    ),
    "a comparison's names reach all its rows": (
        FILED_OFTEN,
        {**AS_SHOWN, "scope": "comparison", "drop": True},
        {},
    ),
    "an erratum with no-break spaces": (
        [row(regimen="Alphamab\u00a0monotherapy")],
        {"regimen": "Alphamab\u00a0monotherapy", "context": "Adjuvant\u00a0therapy", "drop": True},
        {},
    ),
    "a dropped endpoint leaves the next": (
        FILED_OFTEN,
        {**AS_SHOWN, "scope": "endpoint", "endpoint": "OS", "drop": True},
        {"Alphamab > Betanib on PFS": OTHER_DROPPED},
    ),
    "an endpoint is turned": (
        FILED_OFTEN,
        {**AS_SHOWN, "scope": "endpoint", "endpoint": "OS", "answer": "superior"},
        {"Alphamab < Betanib on OS": "label"},
    ),
    "an endpoint is tied": (
        FILED_OFTEN,
        {**PAIR, "scope": "endpoint", "endpoint": "OS", "answer": "no difference"},
        {"Alphamab = Betanib on OS": "label"},
    ),
    "no scope takes only the rows named": (
        FILED_OFTEN,
        {"context": SPECIFIC, "drop": True, "basis": "recall"},
        {"Alphamab > Betanib on OS": OTHER_DROPPED},
    ),
    "no scope takes a row and its mirror": (
        FILED_OFTEN,
        {**PAIR, "endpoint": "OS", "drop": True},
        {"Alphamab > Betanib on PFS": OTHER_DROPPED},
    ),
    "an endpoint without a name": (
        (
            row(endpoint="", efficacy="Did not meet primary endpoint"),
            row(endpoint_type="Secondary"),
        ),
        {**PAIR, "scope": "endpoint", "drop": True},
        {"Alphamab > Betanib on OS": OTHER_DROPPED},
    ),
    "only all comers": (
        WITH_SUBGROUP,
        {**PAIR, "scope": "comparison", "biomarker": "none", "drop": True},
        {"Alphamab > Betanib on PFS": OTHER_DROPPED},
    ),
    "only a biomarker": (
        WITH_SUBGROUP,
        {**PAIR, "scope": "comparison", "biomarker": "braf-mutated", "drop": True},
        {"Alphamab > Betanib on OS": OTHER_DROPPED},
    ),
    "members that face either way": (
        (
            row(comparator="Gammacin", c_modifier="x 6"),
            row(regimen="Gammacin", r_modifier="x 8", comparator="Alphamab", efficacy="Shorter OS"),
            row(),
            row(regimen="Betanib", comparator="Gammacin", c_modifier="x 6", efficacy="Similar OS"),
        ),
        {"members": ["betanib", "Gammacin (x 6)", "Gammacin (x 8)", "Misspelt"]},
        {"Alphamab > Betanib or Gammacin (x 6) or Gammacin (x 8) on OS": "pooled"},
    ),
    "letter case in a drop": (TWO_CASES, {"regimen": "Rd", "drop": True}, {"RD > Z on OS": None}),
    "letter case in a label": (
        TWO_CASES,
        {"regimen": "Rd", "answer": "no difference"},
        {"RD > Z on OS": None, "Rd = Z on OS": "label"},
    ),
    "letter case in a comparison": (
        TWO_CASES,
        {"regimen": "Z", "comparator": "RD", "scope": "comparison", "drop": True},
        {"Rd > Z on OS": None},
    ),
    "letter case in members": (
        TWO_CASES,
        {"members": ["Rd", "X"]},
        {"RD > Z on OS": None, "Rd > Z on OS": "pooled"},
    ),
    "a third letter case": (
        TWO_CASES,
        {"regimen": "rd", "drop": True},
        {"RD > Z on OS": None, "Rd > Z on OS": None},
    ),
    "TwIN": ([row()], {"drop": True}, {}),
    "TWIN": ([row()], None, {"Alphamab > Betanib on OS": None}),
}


def rule_file(path, *errata):
    lines = ['extends = "corrected"']
    for erratum in errata:
        entries = {"study": "S1", "reason": "checked"} | erratum
        lines += ["[[errata]]", *(f"{key} = {json.dumps(value)}" for key, value in entries.items())]
    path.write_text("\n".join(lines))
    return path


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    folder = tmp_path_factory.mktemp("errata")
    errata = [erratum | {"study": case} for case, (_, erratum, _) in CASES.items() if erratum]
    errata.append({"study": "No such study", **PAIR, "scope": "comparison", "drop": True})
    rules = rule_file(folder / "mine.toml", *errata)
    snapshot = make_snapshot(folder / "in", as_studies(CASES))
    return build_release(snapshot, out=folder / "out", rules=rules)


@pytest.mark.parametrize("case", CASES)
def test_what_an_erratum_leaves(build, case):
    left = part(build, "updates").filter(study=case).iter_slices(1)
    found = [(*claims(update), update["erratum_effect"].item()) for update in left]
    assert sorted(found) == sorted(CASES[case][2].items())


def test_an_update_shows_the_names_that_its_erratum_takes(build):
    updates = part(build, "updates")
    assert updates.filter(study="an erratum for another arm")["context"].item() == SPECIFIC
    subgroups = updates.filter(pl.col("study").str.starts_with("only")).sort("study")
    assert subgroups["biomarker"].to_list() == [None, "BRAF-mutated"]


def test_a_dropped_row_has_its_reason(build):
    recalled = "erratum: checked (from recall, not checked against the paper)"
    assert reasons_in(build, "no scope takes only the rows named")[0] == recalled
    assert reasons_in(build, "members that face either way") == ["compares a treatment with itself"]


def test_only_what_fits_nothing_is_named(build):
    notes = [note for note in build.manifest["notes"] if note.startswith("The erratum for")]
    assert sorted(note.split(",")[0].removeprefix("The erratum for ") for note in notes) == [
        "No such study (checked) matches no row",
        "a third letter case (checked) matches no row",
        "an erratum for another arm (checked) matches no row",
        'letter case in members names the member "X"',
        'members that face either way names the member "Misspelt"',
    ]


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
        load_rules(rule_file(Path("mine.toml"), erratum))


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
