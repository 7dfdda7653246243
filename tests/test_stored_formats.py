"""What users stored with a release opens in this one."""

import shutil
from pathlib import Path

import pytest
from support import ROOT

import medkit_build


@pytest.fixture
def stored(tmp_path, monkeypatch):
    folder = Path(shutil.copytree(ROOT / "tests" / "fixtures" / "format-1", tmp_path / "stored"))
    monkeypatch.setenv("MEDKIT_CACHE_DIR", str(folder / "cache"))
    return folder


def test_a_stored_build_still_opens(stored):
    folder = stored / "release"
    assert medkit_build.read_release(folder).table.shape == (6, 25)
    assert medkit_build.diff_releases(folder, folder / "medkit.csv")["identical"]
    assert medkit_build.audit_release(folder)["checks"]["polarity"]["count"] == 0
    assert "less is better" in medkit_build.explain(folder, "CLOT")
    assert medkit_build.query_release(folder, "select count(*) from canonicalize").item() == 6
    answers = stored / "responses.jsonl"
    assert (
        medkit_build.score_responses(folder, pre=answers, post=answers)["probes"]["update"]["n"]
        == 6
    )
    resumed = medkit_build.run_model(
        folder, base_url="unused", model="m", out=answers, probes=["update"]
    )
    assert resumed == {"asked": 0, "kept": 6}


def test_a_stored_cache_snapshot_and_rule_file_still_build(stored, monkeypatch):
    monkeypatch.chdir(stored)
    options = {"out": "release", "rules": "rules.toml", "match": "published", "offline": True}
    first = medkit_build.build_release("snapshot", **options).manifest
    assert (first["match"]["paired"], first["match"]["identical_cells"]["answer"]) == (4, 4)
    # The stored release names no biomarker, and counts one trial under two diseases.
    with Path("rules.toml").open("a") as rules:
        rules.write("\n[switches]\nbiomarker_in_condition = false\nmerge_repeats = false\n")
    second = medkit_build.build_release("v54", **options).manifest
    assert second["match"]["identical"]
    assert second["snapshot"]["inputs"] == first["snapshot"]["inputs"]


def test_what_version_1_1_added_still_opens(tmp_path, monkeypatch):
    stored = Path(shutil.copytree(ROOT / "tests" / "fixtures" / "release-1.1", tmp_path / "stored"))
    monkeypatch.chdir(stored)
    monkeypatch.setenv("MEDKIT_CACHE_DIR", "cache")
    assert medkit_build.read_release("release").updates["fold"].count() == 6
    assert "Support: " in medkit_build.explain("release", "CLOT")
    assert medkit_build.query_release("release", "select count(*) from match").item() == 6

    scores = medkit_build.score_responses("release", post="responses.jsonl", probes=["update"])
    assert scores["files"]["post"]["unchecked"] == 0
    update = scores["probes"]["update"]
    assert (update["n"], update["post_cut_off"], update["post_recall"]) == (6, 1, 1)

    [run] = medkit_build.compare_experiments(["experiment"])["runs"]
    assert (run["probes"]["update"]["final"], len(run["retention"])) == (1, 2)
    # An interrupted run resumes.
    Path("experiment/final.jsonl").unlink()
    medkit_build.run_experiment("release", "known_methods:Parrot", "experiment", probes=["update"])
    assert medkit_build.compare_experiments(["experiment"])["runs"] == [run]

    snapshot = ROOT / "tests" / "fixtures" / "format-1"
    shutil.copytree(snapshot / "cache/v1/pubmed", "cache/v1/pubmed")
    options = {"rules": "rules.toml", "match": "published", "offline": True}
    assert (
        medkit_build.build_release(snapshot / "snapshot", **options).manifest["match"]["paired"]
        == 4
    )
