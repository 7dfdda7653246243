"""The `corrected` rules and support, against real trials and model-labelled readings of them."""

import random
import re
import shutil

import polars as pl
import pytest
from support import HARD_TRIALS, WITH_ABSTRACTS, needs_data, part, read_tsv

from medkit_build import audit_release, build_release, explain

pytestmark = needs_data
WINNER = pl.when(answer="superior").then("regimen").when(answer="inferior").then("comparator")
FOUND = pl.col("support").is_in(["ratio", "figures", "denied"])


def test_no_loser_of_a_hard_trial_wins():
    updates = part(build_release(HARD_TRIALS, rules="corrected", offline=True), "updates")
    for study, loser, count, _ in read_tsv(HARD_TRIALS / "expected.tsv").rows():
        own = updates.filter(study=study)
        assert count in (None, own.height), study
        if loser:
            pattern = re.escape(loser.removesuffix("$")) + "$" * loser.endswith("$")
            assert not own.select(WINNER.str.contains(pattern).any()).item(), study


@pytest.mark.parametrize(("study", "count"), [("RIBBON-1", 2), ("RIBBON-2", 1), ("SCOT", 1)])
def test_a_randomized_comparison_is_one_update(with_abstracts, study, count):
    assert part(with_abstracts, "updates").filter(study=study).height == count


def test_a_biomarker_and_a_dose_are_in_the_question(with_abstracts):
    updates = part(with_abstracts, "updates")
    assert updates.filter(study="EURTAC")["condition"].str.contains(r"\(EGFR-mutated").all()
    winners = updates.filter(study="MM-015").select(WINNER.drop_nulls()).to_series()
    assert winners.str.contains("(?i)lenalidomide|maintenance").any()


def contradicted(build):
    """The updates with a source row that the abstract reads another way."""
    rows = part(build, "staging/extract").select("source_row", row_answer="answer")
    readings = read_tsv(WITH_ABSTRACTS / "abstract-labels.tsv").filter(
        pl.col("label").is_in(["superior", "inferior", "no difference"])
    )
    agrees = pl.col("label") == pl.col("row_answer")
    return (
        part(build, "updates")
        .explode("source_rows")
        .join(
            rows.join(readings.drop("study"), "source_row"),
            left_on="source_rows",
            right_on="source_row",
        )
        .filter(~agrees.all().over("id"))
        .unique("id")
    )


def test_the_abstracts_contradict_few_updates(with_abstracts):
    updates = contradicted(with_abstracts)
    assert updates.height <= 5
    assert updates.filter(pl.col("support").is_in(["ratio", "figures"])).height <= 1


def test_most_ratios_are_found_in_one_verbatim_sentence(with_abstracts):
    updates = part(with_abstracts, "updates")
    assert updates.drop_nulls("estimate_low").select(FOUND.mean()).item() >= 0.9
    documents = dict(pl.read_csv(WITH_ABSTRACTS / "docs.csv").select("pmid", "doc").rows())
    for pmid, quote in updates.filter(FOUND).select("support_pmid", "support_quote").rows():
        assert quote in documents[pmid]
        assert not re.search(r"[a-z)]{2}(?<!vs)\. [A-Z][a-z]", quote)


def test_another_trials_abstract_gives_no_support(tmp_path):
    folder = shutil.copytree(WITH_ABSTRACTS, tmp_path / "in", copy_function=shutil.copyfile)
    documents = pl.read_csv(WITH_ABSTRACTS / "docs.csv")
    abstracts = documents.filter(pl.col("doc").str.len_chars() > 500)
    found = []
    for shift in random.Random(0).sample(range(1, abstracts.height), 3):
        dealt = abstracts["doc"].gather(
            (pl.int_range(abstracts.height, eager=True) + shift) % abstracts.height
        )
        documents.update(abstracts.with_columns(dealt), on="pmid").write_csv(folder / "docs.csv")
        updates = part(build_release(folder, rules="corrected", offline=True), "updates")
        found += updates.remove(support="no numbers").select(FOUND).to_series().to_list()
    assert sum(found) < 0.02 * len(found)


def test_a_win_that_its_own_sentence_denies_is_shown():
    paper = build_release(WITH_ABSTRACTS, rules="paper", offline=True)
    gold = part(paper, "updates").filter(study="GOLD").row(0, named=True)
    assert gold["support"] == "denied"
    assert gold["support_quote"] in explain(paper.folder, "GOLD")
    findings = audit_release(paper.folder)["checks"]["denied"]["findings"]
    assert gold["id"] in [finding["id"] for finding in findings]
