"""Both rule sets on the whole of HemOnc 2026-03-12."""

import dataclasses
import hashlib
import re

import msgspec
import polars as pl
import pytest
from support import WHOLE, needs_data, part, read_tsv, staged_updates

from medkit_build import Selection, iter_batches
from medkit_build.rules.model import load_rules
from medkit_build.sources.hemonc import find_files, read_tables

pytestmark = needs_data
# What version 1.1.0 gave beyond the right count, in the listed studies whose table shows a repeat.
REPEATS_BEFORE = 167
FACTS_AND_DRAWS = (
    *("id", "date", "pmids", "condition", "context", "endpoint", "endpoint_type"),
    *("regimen", "comparator", "answer", "conflicting_edit", "locality_id"),
)


def test_paper_comes_close_to_the_published_card(whole):
    """The copy lacks the authors' lookups, so it cannot equal the card."""
    figures = whole.manifest["statistics"]
    counts = {"updates": 6196, "pmids": 5666, "treatments": 3334}
    shares = {"superior_percent": 27.9, "inferior_percent": 28.7, "no_difference_percent": 43.4}
    exact = {"endpoints": 318, "first_date": "1960-03-15", "last_date": "2026-02-01"}
    assert {name: figures[name] for name in counts} == pytest.approx(counts, abs=8)
    assert {name: figures[name] for name in shares} == pytest.approx(shares, abs=0.11)
    assert {name: figures[name] for name in exact} == exact


@pytest.mark.parametrize(("by", "count"), [("weekly", 48), ("monthly", 14)])
def test_paper_has_the_published_batches(whole, by, count):
    batches = iter_batches(whole.folder, by, selection=Selection(since="2025-01-01"))
    assert len(list(batches)) == count


def test_no_fact_id_direction_or_partner_of_paper_has_changed(whole):
    """The digest is that of a build by version 1.1.0. It must never be updated."""
    text = part(whole, "updates").select(FACTS_AND_DRAWS).write_csv()
    assert (
        hashlib.sha256(text.encode()).hexdigest()
        == "bb596c5bf4fa661d90b9edd240012d9af88e65940808ecdad3cbf80439405e3a"
    )


def without_errata(tables, results):
    """The updates of `corrected` by its rules alone."""
    rule_set = load_rules("corrected")
    rules = msgspec.structs.replace(rule_set.rules, errata=())
    rule_set = msgspec.structs.replace(rule_set, rules=rules)
    return staged_updates(dataclasses.replace(tables, results=results), rule_set)


@pytest.fixture(scope="module")
def tables():
    return read_tables(find_files(WHOLE))


@pytest.fixture(scope="module")
def by_rules(tables):
    return without_errata(tables, tables.results)


def test_rules_alone_remove_most_repeats_and_no_comparison(by_rules):
    repeats = read_tsv(WHOLE / "faults.tsv").filter(kind="duplicate")
    counts = repeats.join(by_rules.group_by("study").len(), "study", "left")
    counts = counts.with_columns(extra=pl.col("len").fill_null(0) - pl.col("right_count"))
    assert counts.filter(pl.col("extra") < 0)["study"].to_list() == []
    assert counts.remove(basis="recall")["extra"].sum() <= 0.4 * REPEATS_BEFORE


def test_true_comparisons_that_look_alike_stay_apart(by_rules):
    expected = {
        "BCIRG 006": 3,
        "BRIGHT AML 1019": 2,
        "CA184-041": 4,
        "CABINET": 2,
        "Cullinan et al. 1985": 5,
        "IMMUNED": 3,
        "Johnson et al. 1996": 2,
        "MABLE": 2,
        "MONET1": 2,
        "NOSE": 3,
        "RIBBON-1": 2,
        "SWOG S1117": 4,
    }
    assert {study: by_rules.filter(study=study).height for study in expected} == expected


def test_an_update_depends_on_its_own_study_alone(tables, by_rules):
    some = pl.col("study").hash() % 2 == 0
    shuffled = tables.results.filter(some).sample(fraction=1, shuffle=True, seed=0)
    shuffled = shuffled.with_columns(source_row=pl.int_range(1, pl.len() + 1))
    fact = ("id", "condition", "context", "regimen", "comparator", "answer", "estimate")
    found = without_errata(tables, shuffled)
    assert by_rules.filter(some).join(found, fact, "anti", nulls_equal=True).is_empty()


def test_the_order_of_rows_does_not_choose_the_names_of_a_factorial_trial(tables):
    rows = tables.results.filter(study="EAPLG APL 93")
    numbered = (r.with_columns(source_row=pl.int_range(pl.len())) for r in (rows, rows.reverse()))
    forward, backward = (without_errata(tables, r)["id"].to_list() for r in numbered)
    assert forward == backward


def test_corrected_questions_read_well(whole_corrected):
    updates = part(whole_corrected, "updates")
    names = pl.concat([updates["regimen"], updates["comparator"]]).unique()
    assert [name for name in names if re.search(r"(?i)\(([^()]+)( [^()]*)?\) \(\1\)", name)] == []
    assert not names.str.contains(r"[|<]").any()
    assert not updates.remove(answer="no difference")["endpoint"].has_nulls()
    adjuvant = updates.filter(pl.col("context").str.contains("(?i)adjuvant|perioperative"))
    assert not adjuvant["condition"].str.contains("Metastatic").any()


def test_corrected_agrees_with_people_on_who_met_the_primary_endpoint(whole_corrected, by_rules):
    """The labels are those of Paul Windisch and colleagues."""
    labels = read_tsv(WHOLE / "primary-endpoints.tsv")
    as_planned = pl.col("no_difference_kind").is_in(["non-inferior", "equivalent"])
    met = ((pl.col("answer") != "no difference") | as_planned).any()

    def agreeing(updates):
        primary = updates.filter(pl.col("endpoint_type").is_in(["Primary", "Co-primary"]))
        trials = primary.group_by("study").agg(ours=met).join(labels, "study")
        return (trials["ours"] == (trials["met"] == "yes")).sum()

    assert labels.height == 68
    assert agreeing(by_rules) >= 67
    assert agreeing(part(whole_corrected, "updates")) == 68
