"""Against real HemOnc rows, and what the authors' script makes of them."""

import polars as pl
import pytest
from support import AUGUST, DATA, MARCH, REFERENCE, facts, needs_data, part, read_tsv

from medkit_build import audit_release, build_release, diff_releases, read_release
from medkit_build.facts import with_pair
from medkit_build.rules.groups import with_group
from medkit_build.rules.model import load_rules
from medkit_build.rules.outcomes import with_reading

pytestmark = needs_data


def test_paper_rules_give_exactly_the_reference_facts(march):
    ours, theirs = (
        pl.read_csv(path, infer_schema=False) for path in (march.folder / "medkit.csv", REFERENCE)
    )
    assert ours.columns == theirs.columns
    assert facts(ours) == facts(theirs)
    assert ours.height == 346
    assert set(ours["conflicting_edit"]) == {"True", "False"}
    assert march.manifest["statistics"]["conflicts"] == 4


def test_match_gives_the_reference_byte_for_byte():
    build = build_release(MARCH, match=REFERENCE, offline=True)
    assert build.manifest["match"]["identical"]
    assert (build.folder / "medkit.csv").read_bytes() == REFERENCE.read_bytes()


def test_newer_layout_builds_and_keeps_ids(march):
    august = build_release(AUGUST, rules="paper", offline=True)
    both = part(august, "updates").join(part(march, "updates"), "id")
    assert both.height >= 60
    assert (both["context"] != both["context_right"]).all()
    assert (both["regimen"] == both["regimen_right"]).all()
    conditions = part(august, "updates").filter(study="A6181111")["condition"]
    assert set(conditions) == {"Pancreatic NET (Metastatic, Unresectable locally advanced)"}
    changes = diff_releases(march.folder, august.folder)
    assert (changes["paired"], len(changes["added"])) == (69, 2)
    assert {change["study"] for change in changes["labels_changed"]} == {"A3671009"}


@pytest.mark.parametrize("name", ["outcome-phrases.tsv", "hard-phrases.tsv"])
def test_hard_phrases_are_all_read_right(name):
    phrases = read_tsv(DATA / name).with_columns(endpoint_class=pl.lit(None, pl.String))
    read = with_reading(phrases, load_rules("corrected").rules)
    assert (
        read.filter(pl.col("reading").fill_null("none") != pl.col("expected"))["efficacy"].to_list()
        == []
    )


@pytest.mark.parametrize(
    ("study", "winner"),
    [
        ("CLOT", "Dalteparin monotherapy"),
        ("explorer7", "Concizumab monotherapy"),
        ("Sorafenib-Flt3 AML-2015", "Sorafenib monotherapy"),
        ("ACT I", "Fluorouracil, Mitomycin, RT"),
    ],
)
def test_corrected_winners(march_corrected, study, winner):
    updates = part(march_corrected, "updates").filter(study=study)
    won = pl.when(answer="superior").then("regimen").when(answer="inferior").then("comparator")
    assert set(updates.select(won).to_series()) == {winner}


def test_corrected_structure(march_corrected):
    updates = with_pair(part(march_corrected, "updates"))
    assert (
        not updates.select("study", "disease", "context", "first", "second").is_duplicated().any()
    )
    assert updates.filter(study="CheckMate 7FL")["pooled"].to_list() == [True]
    assert updates.filter(study="ABSOLUTE").height == 2
    assert updates.filter(pl.col("study").is_in(["FASG 02", "FASG 07"])).height == 1


def test_audit_finds_the_reference_faults(march):
    theirs, ours = (audit_release(release)["checks"] for release in (REFERENCE, march.folder))
    assert (theirs["unflagged_conflicts"]["count"], ours["unflagged_conflicts"]["count"]) == (4, 0)
    assert theirs["overused_locality"]["count"] > 100
    assert ours["overused_locality"]["count"] == ours["leaking_locality"]["count"] == 0
    assert {"CLOT", "explorer7"} <= {finding["study"] for finding in ours["polarity"]["findings"]}
    assert "ACCORD 07" in {finding["study"] for finding in ours["several_contexts"]["findings"]}


def test_turned_rows_are_no_change_of_label(march):
    changes = diff_releases(march.folder, REFERENCE)
    assert changes["turned"]
    assert not changes["added"] + changes["removed"] + changes["labels_changed"]
    assert read_release(REFERENCE).updates["locality_id"].null_count() == 0


def test_every_hemonc_condition_is_listed():
    diseases = pl.read_csv(DATA / "conditions.tsv", separator="\t").rename({"condition": "disease"})
    rules = load_rules("paper").rules
    assert set(diseases["disease"]) == {name for group in rules.groups for name in group.diseases}
    assert with_group(diseases, rules)["group"].n_unique() == 12
