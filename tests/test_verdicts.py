"""What the corrected rules make of each row of a paper build."""

import json

import polars as pl
import pytest
from support import as_studies, part, row

from medkit_build import build_release, explain, read_release
from medkit_build.facts import VERDICTS, inverse

COLUMNS = ("verdict", "corrected_id", "corrected_answer")


# Each case's rows, and its verdicts and corrected answers as if Alphamab were every row's regimen.
CASES = {
    "a win": ([row()], [("sound", "superior")]),
    "a trend": ([row(efficacy="Might have longer OS")], [("relabelled", "no difference")]),
    "a harm": (
        [row(efficacy="Lower relapse rate", endpoint="relapse rate")],
        [("relabelled", "superior")],
    ),
    "a placeholder": ([row(comparator="See paper for details")], [("dropped", None)]),
    "a pooled arm": (
        [row(comparator=name) for name in ("Betanib|Gammanib", "Betanib", "Gammanib")],
        [("repeat", "superior"), ("repeat", "superior"), ("sound", "superior")],
    ),
}


def test_each_verdict(build_rows):
    updates = part(build_rows(*as_studies(CASES)), "updates")
    answer = pl.col("corrected_answer")
    faced = pl.when(pl.col("regimen") == "Alphamab").then(answer).otherwise(inverse(answer))
    for case, (_, expected) in CASES.items():
        assert sorted(updates.filter(study=case).select("verdict", faced).rows()) == expected, case


def test_a_table_that_corrected_rejects_whole_has_its_verdicts(build_rows):
    assert part(build_rows(*CASES["a placeholder"][0]), "updates")["verdict"].item() == "dropped"


@pytest.fixture(params=["sample", "whole"])
def both(request):
    return [request.getfixturevalue(request.param + rules) for rules in ("", "_corrected")]


def test_verdicts_agree_with_a_corrected_build(both):
    paper, corrected = (part(build, "updates") for build in both)
    update_of = corrected.select("source_rows", corrected_id="id").explode("source_rows")
    links = paper.select("id", "source_rows").explode("source_rows").join(update_of, "source_rows")
    dropped = pl.col("verdict") == "dropped"
    assert set(paper.remove(dropped)["id"]) == set(links["id"])
    assert paper.filter(dropped).select(COLUMNS[1:]).count().row(0) == (0, 0)

    kept = paper.remove(dropped)
    assert kept.join(links, ["id", "corrected_id"], "anti").is_empty()
    relabelled = kept["verdict"] == "relabelled"
    assert relabelled.equals(kept["answer"] != kept["corrected_answer"])
    sound = kept.filter(verdict="sound")["corrected_id"]
    assert sound.is_unique().all() and set(kept.remove(relabelled)["corrected_id"]) == set(sound)
    assert set(paper["verdict"]) == set(VERDICTS)
    assert paper["verdict_reason"].is_null().equals(paper["verdict"] == "sound")


def test_the_corrected_answer_faces_as_the_row_does(both):
    """The build follows source rows. This follows the names, wherever one arm has kept its own."""
    paper, corrected = (part(build, "updates") for build in both)
    pairs = paper.join(corrected, left_on="corrected_id", right_on="id")
    same, crossed = (
        (pl.col("regimen") == pl.col(first)) | (pl.col("comparator") == pl.col(second))
        for first, second in (
            ("regimen_right", "comparator_right"),
            ("comparator_right", "regimen_right"),
        )
    )
    named = pairs.filter(same != crossed).with_columns(
        expected=pl.when(same).then("answer_right").otherwise(inverse(pl.col("answer_right")))
    )
    assert named.height > 0.8 * pairs.height
    assert named.filter(pl.col("corrected_answer") != pl.col("expected"))["study"].to_list() == []
    ties = (pairs[answer] == "no difference" for answer in ("corrected_answer", "answer_right"))
    assert next(ties).equals(next(ties))


def test_a_corrected_build_has_no_verdicts(sample_corrected):
    assert part(sample_corrected, "updates").select(COLUMNS).count().row(0) == (0, 0, 0)
    assert "sound" not in sample_corrected.manifest["statistics"]


@pytest.fixture(scope="module")
def matched(sample, tmp_path_factory):
    """A build with another seed that takes the sample's directions, as from the published file."""
    out = tmp_path_factory.mktemp("matched") / "out"
    return build_release(out=out, seed=7, match=sample.folder / "medkit.csv")


def test_neither_seed_nor_match_changes_a_verdict(sample, matched):
    assert part(matched, "updates").select(COLUMNS).equals(part(sample, "updates").select(COLUMNS))


def test_the_card_and_explain_show_verdicts(sample):
    figures, card = sample.manifest["statistics"], (sample.folder / "README.md").read_text()
    for verdict in VERDICTS:
        assert f"| `{verdict}` | {figures[verdict]} |" in card
    update = part(sample, "updates").filter(study="CLOT").row(0, named=True)
    text = explain(sample.folder, update["id"])
    assert "Verdict: relabelled (on this endpoint less is better)" in text
    assert f"{update['regimen']} is {update['corrected_answer']}" in text


@pytest.mark.parametrize("answered", ["the build", "the matched file"])
def test_responses_are_scored_by_verdict(sample, matched, cli, tmp_path, answered):
    """These responses are right on the sound rows alone."""
    source = matched.folder if answered == "the build" else sample.folder / "medkit.csv"
    updates = read_release(source).updates.with_columns(part(matched, "updates")["verdict"])
    wrong = pl.col("answer").replace_strict({"no difference": "superior"}, default="no difference")
    updates.select(
        id=pl.col("id") + ":update",
        response=pl.when(verdict="sound").then("answer").otherwise(wrong),
    ).write_ndjson(tmp_path / "post.jsonl")

    def score(*options):
        arguments = (matched.folder, "--post", "post.jsonl", "--probe", "update", "--json")
        return json.loads(cli("medkit-eval", "score", *arguments, *options).out)

    figures = matched.manifest["statistics"]
    parts = {name: part["update"] for name, part in score("--by", "verdict")["by_verdict"].items()}
    assert {name: (part["n"], part["post"]) for name, part in parts.items()} == {
        verdict: (figures[verdict], verdict == "sound") for verdict in VERDICTS
    }
    sound = score("--where", "verdict = 'sound'")["probes"]["update"]
    assert (sound["n"], sound["post"]) == (figures["sound"], 1)
