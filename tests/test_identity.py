"""Under `corrected`, a comparison is one update however HemOnc spells and files it.

Each case is a study of its own, so that one build serves all of them.
"""

import random

import pytest
from support import as_studies, figures, make_snapshot, part, ratio, row

from medkit_build import build_release
from medkit_build.facts import with_pair

HR, OTHER_HR = ratio("0.7", "0.5", "0.9"), ratio("0.5", "0.3", "0.8")
MIRRORED_HR = ratio("1.43", "1.11", "2.0")
NSCLC = "Non-small cell lung cancer"


def win(regimen, comparator, **changes):
    return row(regimen=regimen, comparator=comparator, **changes)


def loss(regimen, comparator, **changes):
    return win(regimen, comparator, efficacy="Shorter OS", **changes)


def tie(regimen, comparator, **changes):
    return win(regimen, comparator, efficacy="Similar OS", **changes)


# A case's rows, and the winner and loser of each of its updates.
ARMS = {
    "a variant in brackets": (
        [win("FOLFIRI (L-Leucovorin)", "Z"), win("FOLFIRI", "Z")],
        ["FOLFIRI > Z"],
    ),
    "a variant that the study compares": (
        [win("F (Levo)", "Z"), win("F", "Z"), tie("F", "F (Levo)")],
        ["F (Levo) > Z", "F = F (Levo)", "F > Z"],
    ),
    "two variants": (
        [win("F (Levo)", "Z"), win("F (Oral)", "Z")],
        ["F (Levo) > Z", "F (Oral) > Z"],
    ),
    "a variant beside the only modifier": (
        [win("R-CHOP (Prednisolone)", "R-CHOP", c_modifier="weekly")],
        ["R-CHOP > R-CHOP (weekly)"],
    ),
    "an abbreviation": ([win("A and B (AB)", "Z"), win("AB", "Z")], ["A and B (AB) > Z"]),
    "a slip": ([win("Mitapivat", "Z"), loss("Z", "Mitapavit")], ["Mitapivat > Z"]),
    "letter case": ([win("Rd", "Z"), win("RD", "Z")], ["RD > Z", "Rd > Z"]),
    "two units": (
        [win("A", "Z", r_modifier="x 1 y"), loss("Z", "A", c_modifier="x 12 mo")],
        ["A > Z"],
    ),
    "a doubled bracket": (
        [win("ADE (high)", "ADE (low)", r_modifier="high", c_modifier="low")],
        ["ADE (high) > ADE (low)"],
    ),
    "a mirror row with a longer name": ([win("A", "Z"), loss("Z", "A, then B")], ["A, then B > Z"]),
    "a longer name on the same side": (
        [win("A", "Z"), win("A, then B", "Z")],
        ["A > Z", "A, then B > Z"],
    ),
    "a longer name with another estimate": (
        [win("A", "Z", **OTHER_HR), loss("Z", "A and B", **MIRRORED_HR)],
        ["A > Z", "A and B > Z"],
    ),
    "a chain of unlike names": ([win("A", "Z"), loss("Z", "B")], ["A > Z", "B > Z"]),
    "a transplant": (
        [win("Mel", "RVD"), win("Mel", "RVD", condition="Autologous HSCT conditioning regimen")],
        ["Mel, then auto HSCT > RVD"],
    ),
    "two transplants": (
        [
            win("Mel", "BuCy", condition=c)
            for c in ("Melanoma", "Autologous HSCT conditioning regimen")
        ],
        ["Mel, then auto HSCT > BuCy, then auto HSCT"],
    ),
    "one pair of figures": ([win("Z", x, **figures("54", "27")) for x in "AB"], ["Z > A or B"]),
    "no numbers": ([win("Z", x) for x in "AB"], ["Z > A", "Z > B"]),
    "an umbrella name": (
        [win("Z", "Best available therapy"), loss("A", "Z")],
        ["Z > A or Best available therapy"],
    ),
    "one estimate for arms that meet": (
        [win("Z", "A", **HR), win("Z", "B", **HR), win("A", "B")],
        ["A > B", "Z > A", "Z > B"],
    ),
    "a factorial margin": (
        [*(win(x, y, **HR) for x in "AB" for y in "YZ"), tie("A", "B")],
        ["A = B", "A or B > Y or Z"],
    ),
    "counterparts of a list": ([loss(x, "A and X|B and X") for x in "AB"], ["A and X > A"]),
    "two arms against one list": ([win(x, "A|B") for x in "YZ"], ["Y > A or B", "Z > A or B"]),
    "two backbones": ([win(f"{x} and X", x, **HR) for x in "AB"], ["A and X > A"]),
    "two cohorts": (
        [win("A and X", "A", **HR), win("B and X", "B", **OTHER_HR)],
        ["A and X > A", "B and X > B"],
    ),
    "one estimate with other figures": (
        [
            win("A and X", "A", **HR, **figures("9", "7")),
            win("B and X", "B", **HR, **figures("5", "4")),
        ],
        ["A and X > A", "B and X > B"],
    ),
    "two phases": (
        [win("A and X", "A", context="Neoadjuvant therapy", **HR), win("X", "Placebo", **HR)],
        ["A and X > A"],
    ),
}
VAGUE = {"context": "All lines of therapy", "endpoint_type": "Secondary"}
# A case's rows, and the disease of each of its updates.
FILINGS = {
    "a kind and the whole": (
        [row(condition="Colon cancer"), row(condition="Colorectal cancer")],
        ["Colorectal cancer"],
    ),
    "two kinds": (
        [row(condition=f"{NSCLC} {kind}") for kind in ("squamous", "nonsquamous")],
        [NSCLC],
    ),
    "two diseases": (
        [row(**HR), row(condition="Gastric cancer", **HR)],
        ["Gastric cancer or Melanoma"],
    ),
    "two estimates": ([row(**HR), row(condition="Sarcoma", **OTHER_HR)], ["Melanoma", "Sarcoma"]),
    "two answers": (
        [row(), row(condition="Sarcoma", efficacy="Similar OS")],
        ["Melanoma", "Sarcoma"],
    ),
    "two diseases that another pair tells apart": (
        [
            *(row(condition=disease) for disease in ("Melanoma", "Sarcoma")),
            win("X", "Betanib"),
            tie("X", "Betanib", condition="Sarcoma"),
        ],
        ["Melanoma", "Melanoma", "Sarcoma", "Sarcoma"],
    ),
    "two substudies": (
        [row(substudy="A"), row(condition="Sarcoma", substudy="B")],
        ["Melanoma", "Sarcoma"],
    ),
    "a row that fits two results": (
        [row(**HR), row(condition="Sarcoma", **OTHER_HR), row(condition="Glioma")],
        ["Glioma", "Melanoma", "Sarcoma"],
    ),
    "a subgroup": ([row(**HR), row(**VAGUE, **OTHER_HR, endpoint="CNS-PFS")], ["Melanoma"]),
}
RESULTS = as_studies(ARMS | FILINGS)


def updates_of(folder, results):
    snapshot = make_snapshot(folder / "in", results)
    return part(build_release(snapshot, out=folder / "out", rules="corrected"), "updates")


@pytest.fixture(scope="module")
def updates(tmp_path_factory):
    return updates_of(tmp_path_factory.mktemp("identity"), RESULTS)


@pytest.mark.parametrize("case", ARMS)
def test_arms(updates, case):
    forms = {"superior": "{0} > {1}", "inferior": "{1} > {0}", "no difference": "{0} = {1}"}
    found = with_pair(updates.filter(study=case)).select("first_answer", "first", "second")
    assert sorted(forms[answer].format(*pair) for answer, *pair in found.rows()) == ARMS[case][1]


@pytest.mark.parametrize("case", FILINGS)
def test_filings(updates, case):
    assert sorted(updates.filter(study=case)["disease"]) == FILINGS[case][1]


def test_a_merged_update_keeps_its_rows_papers_and_members(updates):
    both = updates.filter(study="two diseases").row(0, named=True)
    assert (len(both["source_rows"]), both["pmids"].count(";"), both["group"]) == (
        2,
        1,
        "Digestive",
    )
    backbones = updates.filter(study="two backbones").row(0, named=True)
    members = sorted([backbones["regimen_members"], backbones["comparator_members"]])
    assert backbones["pooled"] and members == [["A", "B"], ["A and X", "B and X"]]
    assert updates.filter(study="two phases")["context"].item() == "Neoadjuvant therapy"


def test_the_order_of_the_rows_changes_no_update(updates, tmp_path):
    shuffled = updates_of(tmp_path, random.Random(0).sample(RESULTS, len(RESULTS)))
    assert shuffled.drop("source_rows").equals(updates.drop("source_rows"))
