import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import part, reasons, row, verdicts

from medkit_build import MedkitError, audit_release
from medkit_build.rules.model import load_rules
from medkit_build.rules.outcomes import with_reading

RULES = load_rules("corrected").rules
# Model-labelled.
WINS = [
    "Superior OS",
    "<b>Seems to have</b> a longer PFS",
    "Might have better VTE rate",
    "Reduced time to response",
    "Most likely has lower rate of VTE in patients without cancer",
    "Most likely has longer time to first skeletal-related event",
    "Most likely has higher freedom from distant metastases",
    "Most likely has higher proportion of patients without bleeding",
    "Most likely has higher reduction in pain",
    "Most likely has longer OS after relapse",
    "Most likely has longer time to loss of MMR",
    "Most likely has shorter duration of severe neutropenia",
    "Most likely has lower non-relapse mortality",
    "Most likely has higher lower-GI aGVHD-free survival",
    "Faster neutrophil recovery",
    "Shorter platelet engraftment",
    "Delayed progression",
    "Fewer dose reductions",
    "Fewer TTP exacerbations",
    "Higher decline in serum ferritin",
    "Lower reduction in quality of life",
    "Higher ORR in relapsed or refractory disease",
    "Higher proportion not requiring transfusion",
    "Higher FACIT-Fatigue score",
    "Lower resection margin involvement",
    "Longer OS and time to progression",
    "Longer OS in patients with time to relapse over 12 months",
    "Longer TTP (time to progression)",
    "Shorter time to a transfusion-free state",
    "Higher rate of no gross residual disease",
    "Higher proportion who did not require transfusion",
    "Lower rate of bleeding not requiring transfusion",
    "Lower rate of positive resection margins",
    "Lower rate of delayed engraftment",
    "Lower rate of complete occlusion",
    "Lower incidence of ER-negative breast cancer",
    "Higher limb salvage rate",
    "Higher brain metastasis response rate",
    "Fewer DFS events",
    "Lower NRM<sup>1</sup>",
    "Higher score on an unheard-of scale",
]
OPPOSITES = {
    "superior": "inferior", "longer": "shorter", "better": "worse", "reduced": "increased",
    "lower": "higher", "higher": "lower", "shorter": "longer", "faster": "slower",
    "delayed": "earlier", "fewer": "more",
}  # fmt: skip


def readings(*texts, endpoint=None, endpoint_class=None):
    frame = pl.DataFrame({"efficacy": texts}).with_columns(
        endpoint=pl.lit(endpoint, pl.String), endpoint_class=pl.lit(endpoint_class, pl.String)
    )
    return with_reading(frame, RULES)["reading"].to_list()


def opposite(text):
    words = text.lower().split()
    position = next(n for n, word in enumerate(words) if word in OPPOSITES)
    return " ".join(
        OPPOSITES[words[n]] if n == position else word for n, word in enumerate(text.split())
    )


def test_polarity_decides():
    assert dict(zip(WINS, readings(*WINS), strict=True)) == dict.fromkeys(WINS, "superior")
    losses = [opposite(text) for text in WINS]
    assert dict(zip(losses, readings(*losses), strict=True)) == dict.fromkeys(losses, "inferior")


def test_no_difference_and_no_claim():
    same = [
        "Seems to have non-inferior OS",
        "Seems to have equivalent OS",
        "Seems not superior",
        "Noninferior OS",
        "Non-inferior<sup>1</sup>",
        "Does not seem to have superior OS",
        "No significant differences in OS",
        "Did not reach primary endpoint of OS",
    ]
    assert set(readings(*same)) == {"no difference"}
    silent = [
        "Inconclusive whether non-inferior OS",
        "TBD if different OS",
        "Lower-GI bleeding: 3%",
        "Not reported",
        "More than 90% ORR",
        "Higher dose did not improve OS",
    ]
    assert set(readings(*silent)) == {None}


def test_the_endpoint_column_helps_a_bare_claim():
    assert readings("Most likely has lower rate", endpoint="major bleeding") == ["superior"]
    assert readings("Shorter response", endpoint="time to response") == ["superior"]


def test_a_spelt_out_endpoint_does_not_reverse_its_abbreviation():
    texts = ("Longer TTP", "Longer PFS", "Higher ORR")
    assert readings(*texts, endpoint="time to progression") == ["superior"] * 3


@settings(max_examples=25)
@given(
    st.lists(
        st.text(st.characters(exclude_characters="\r\n<", exclude_categories=["Cs"]), max_size=30),
        min_size=1,
    )
)
def test_opposite_claims_get_opposite_labels_whatever_follows(subjects):
    up, down = (
        readings(*(f"Might have {claim} {s}" for s in subjects)) for claim in ("higher", "lower")
    )
    assert all({a, b} == {"superior", "inferior"} for a, b in zip(up, down, strict=True))
    assert set(readings(*(f"Inconclusive {s}" for s in subjects))) == {None}


@pytest.mark.parametrize("rules", ["paper", "corrected"])
def test_the_kind_of_no_difference_is_kept(build_rows, rules):
    texts = {
        "Did not meet endpoint": "missed endpoint",
        "Non-inferior OS": "non-inferior",
        "Equivalent OS": "equivalent",
    }
    build = build_rows(
        *(row(study=kind, efficacy=text) for text, kind in texts.items()), rules=rules
    )
    updates = part(build, "updates")
    assert updates["no_difference_kind"].to_list() == updates["study"].to_list()


def test_duplicates_are_kept_once_only_if_they_agree(build_rows):
    papers = {"S1": 1, "S2": 1, "T1": 2, "T2": 2}
    references = [(study, "Melanoma", pmid, "2001-01-01") for study, pmid in papers.items()]
    results = row(), row(study="S2"), row(study="T1"), row(study="T2", efficacy="Shorter OS")
    build = build_rows(*results, references=references, rules="corrected")
    assert part(build, "updates").select("study", "source_rows").rows() == [("S1", [1, 2])]
    assert set(reasons(build)) == {3, 4}


OWN_RULES = """
extends = "corrected"
endpoints = ["PFS"]

[[kinds]]
name = "ours"
value = "bad"
words = ["zorb*"]

[[errata]]
study = "s1"
regimen = "Betanib"
answer = "superior"
reason = "reversed"

[[errata]]
study = "S2"
drop = true
reason = "withdrawn"

[[errata]]
study = "S9"
drop = true
reason = "stale"

[[errata]]
study = "S2"
drop = true
reason = "shadowed"
"""


def test_own_rules_extend_a_built_in_set(build_rows, tmp_path, caplog):
    path = tmp_path / "mine.toml"
    path.write_bytes(OWN_RULES.replace("\n", "\r\n\r\n").encode("utf-8-sig"))
    zorbs = row(study="S3", regimen="C", comparator="D", efficacy="Fewer zorbs", endpoint="zorbs")
    build = build_rows(row(), row(endpoint="PFS"), row(study="S2"), zorbs, rules=path)
    assert verdicts(build) == [
        ("Alphamab", "inferior", "Betanib", "PFS"),
        ("C", "superior", "D", "zorbs"),
    ]
    assert reasons(build)[3] == "erratum: withdrawn"
    assert "S9 (stale) matches no row" in caplog.text
    assert "S2 (shadowed) matches no row" in caplog.text
    assert "Sorafenib" not in caplog.text
    assert audit_release(build.folder)["checks"]["polarity"]["count"] == 0


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ('extends = "paper"\nendpionts = []', "endpionts"),
        ('extends = "paper"\n[switches]\nuse_grammer = true', "use_grammer"),
        (
            'extends = "paper"\n[[errata]]\nstudy = "X"\nreason = "r"\ndrop = true\nregiman = "A"',
            "regiman",
        ),
        (
            'extends = "paper"\n[[errata]]\nstudy = "X"\nreason = "r"\nanswer = "superior"',
            "regimen",
        ),
        ('extend = "paper"', "extends"),
        ("extends = ", "line 1|end of document"),
    ],
)
def test_a_bad_rule_file_is_named(tmp_path, text, named):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(MedkitError, match=named):
        load_rules(tmp_path / "bad.toml")
