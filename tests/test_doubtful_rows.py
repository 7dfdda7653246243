"""Under `corrected`, a label needs an endpoint, and numbers that bear it out."""

import pytest
from support import as_studies, figures, make_snapshot, part, ratio, row

from medkit_build import build_release

MIRROR = {"regimen": "Betanib", "comparator": "Alphamab"}
LOSS, TIE = row(efficacy="Shorter OS", **MIRROR), row(efficacy="Non-inferior OS")
WORSE, UNNAMED = ratio("1.5", "1.2", "1.9"), "Could not be determined"
COMPOSITE = "rate of DVT (symptomatic or not), embolism, or death"
# Each case is a study: its rows, and the endpoint of its update if it keeps one.
CASES = {
    "a ratio against the label": ([row(**WORSE), LOSS], None),
    "its figures on the label's side": ([row(**WORSE, **figures("15", "10"))], "OS"),
    "a median not yet reached": (
        [row(efficacy="Longer OS<br/>Median OS: NYR vs 10 mo", **WORSE, **figures("", "10"))],
        "OS",
    ),
    "the other arm's median not yet reached": (
        [row(efficacy="Longer OS<br/>Median OS: 10 vs NYR mo", **WORSE, **figures("10", ""))],
        None,
    ),
    "a win that spans 1": ([row(**ratio("0.8", "0.6", "1.02")), LOSS], None),
    "a win up to 1": ([row(**ratio("0.8", "0.6", "1.00")), LOSS], "OS"),
    "a win that a later report bears out": (
        [row(**ratio("0.8", "0.6", "1.02")), row(metric_version="2", **ratio("0.7", "0.5", "0.9"))],
        "OS",
    ),
    "a tie that excludes 1": ([TIE | ratio("0.77", "0.6", "0.97"), TIE | MIRROR], None),
    "a tie up to 1": ([TIE | ratio("0.77", "0.6", "1.00")], "OS"),
    "a win on nothing": ([row(efficacy="Better primary endpoint", endpoint=UNNAMED)], None),
    "a win that its text names": (
        [row(efficacy="Better hemoglobin response (primary endpoint)", endpoint=UNNAMED)],
        "hemoglobin response",
    ),
    "a lost word": (
        [row(efficacy="Higher rise of at least 2 g/dL", endpoint="rise of at 2 g/dL")],
        "rise of at least 2 g/dL",
    ),
    "a lost exponent": (
        [
            row(
                efficacy="Higher yield of 5 x 10<sup>6</sup> cells",
                endpoint="yield of 5 x 10 cells",
            )
        ],
        "yield of 5 x 10^6 cells",
    ),
    "a cut composite": ([row(efficacy=f"Lower {COMPOSITE}", endpoint="rate of DVT")], COMPOSITE),
    "a time point": ([row(efficacy="Longer OS at 5 years")], "OS"),
    "PRIMA-1": ([row()], "OS"),
    "TWIN-1": ([row()], None),
}
REFERENCES = [*CASES.keys() - {"PRIMA-1", "TWIN-1"}, "PRIMA--1", "TWIN--1", "TWIN 1"]


@pytest.fixture(scope="module")
def updates(tmp_path_factory):
    folder = tmp_path_factory.mktemp("doubtful")
    references = [
        (study, "Melanoma", n, "2001-01-01") for n, study in enumerate(sorted(REFERENCES), 1)
    ]
    stages = [("PRIMA--1", "Melanoma", "Early OR Metastatic")]
    snapshot = make_snapshot(folder / "in", as_studies(CASES), references, stages)
    return part(build_release(snapshot, out=folder / "out", rules="corrected"), "updates")


@pytest.mark.parametrize("case", CASES)
def test_what_stands(updates, case):
    endpoint = CASES[case][1]
    assert updates.filter(study=case)["endpoint"].to_list() == ([endpoint] if endpoint else [])


def test_a_stage_that_contradicts_the_context_is_left_out(updates):
    assert updates.filter(study="PRIMA-1")["condition"].item() == "Melanoma (Early)"
