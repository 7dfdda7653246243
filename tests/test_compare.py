import json
import shutil
import statistics
from functools import partial
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from known_methods import Constant, Gambler, Parrot
from loopback import completion

from medkit_build import (
    MedkitError,
    Selection,
    compare_experiments,
    run_experiment,
    score_responses,
)
from medkit_build.facts import LABELS

SMALL = {
    "selection": Selection(since="2024-01-01", conflicts="none"),
    "by": "quarterly",
    "probes": ["update"],
    "retention_every": 0,
}
EVERY_KIND = {
    "probes": ["closed", "locality_closed", "operational"],
    "selection": Selection(since="2016-01-01"),
}
REPLIES = [
    *({"response": text} for text in (*LABELS, "It is **inferior**.", "I cannot say.", "", None)),
    {"response": "superior. Or", "cut_off": True},
    {"response": "superior", "prompt_cut": True},
]


@pytest.fixture
def run(sample):
    return partial(run_experiment, sample.folder, **SMALL)


@pytest.fixture(scope="module")
def finished(sample, tmp_path_factory):
    """Two runs that tests only read or copy."""
    folder, run = tmp_path_factory.mktemp("runs"), partial(run_experiment, sample.folder, **SMALL)
    return {
        "parrot": run(Parrot, folder / "parrot", retention_every=2),
        "habit": run("last-label", folder / "habit", probes=["closed"]),
    }


def test_runs_are_set_side_by_side_on_the_probes_they_share(run):
    folders = [
        run(Parrot, "a", options={"span": 1}, probes=[]),
        run(Parrot, "b", probes=["update", "locality"]),
    ]
    first, second = compare_experiments(folders, names=["brief", "lasting"])["runs"]
    assert (first["name"], second["name"], second["differences"]) == ("brief", "lasting", [])
    assert list(first["probes"]) == list(second["probes"]) == ["update", "locality"]
    with pytest.raises(MedkitError, match="--name of its own"):
        compare_experiments(folders, names=["one"])


def test_a_run_is_paired_with_the_first_only_if_their_methods_alone_differ(run):
    constant = partial(run, Constant, model="m")
    folders = [
        constant("first"),
        constant("turns", options={"later": "inferior"}, seed=1, retention_every=5),
        constant("monthly", by="monthly"),
        constant("model", model="n"),
        constant("pre", options={"label": "inferior"}),
    ]
    runs = compare_experiments(folders)["runs"]
    named = [[], [], ["--by"], ["model"], ["untouched model's answers"]]
    assert [each["differences"] for each in runs] == named
    first, turns, *others = (each["probes"]["update"] for each in runs)
    assert turns["versus_first"] == pytest.approx(turns["post"] - first["post"])
    assert turns["versus_first_ci"][0] < turns["versus_first"] < turns["versus_first_ci"][1]
    assert {update["versus_first"] for update in (first, *others)} == {None}


@pytest.fixture(scope="module")
def whole_run(sample, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    return run_experiment(
        sample.folder, Parrot, folder, **EVERY_KIND, by="quarterly", retention_every=0
    )


@settings(max_examples=4)
@given(st.lists(st.sampled_from(REPLIES), min_size=1), st.randoms(use_true_random=True))
def test_score_and_compare_agree_on_any_replies(sample, whole_run, replies, chance):
    folder = Path(shutil.copytree(whole_run, "copy", dirs_exist_ok=True))
    for side in ("pre", "post"):
        first, *lines = pl.read_ndjson(folder / f"{side}.jsonl").to_dicts()
        lines = [line | chance.choice(replies) for line in lines]
        kept = [first, *(line for line in lines if line["response"] is not None)]
        (folder / f"{side}.jsonl").write_text("\n".join(map(json.dumps, kept)))
    [compared] = compare_experiments([folder])["runs"]
    assert compared["locality_left_out"] > 0
    files = {side: folder / f"{side}.jsonl" for side in ("pre", "post")}
    scored = score_responses(sample.folder, **files, **EVERY_KIND)
    ours, theirs = ({**s["probes"], 1: s["closed"], 4: s["all_four"]} for s in (scored, compared))
    assert ours.keys() == theirs.keys()
    for name, summary in ours.items():
        for key, figure in summary.items():
            assert theirs[name][key] == pytest.approx(figure), (name, key)


def test_an_emptied_file_is_missing_replies_and_no_forgetting(finished, cli):
    folder = shutil.copytree(finished["parrot"], Path("a"))
    *_, before, last = compare_experiments([folder])["runs"][0]["retention"]
    assert last["missing"] == 0 and last["date"][:4] == last["batch"][:4]
    for name in (f"retention/{last['batch']}.jsonl", "final.jsonl"):
        (folder / name).write_bytes(b"")
    [emptied] = compare_experiments([folder], report="page.html")["runs"]
    asking, update = emptied["retention"][-1], emptied["probes"]["update"]
    assert (asking["missing"], emptied["unanswered"]) == (last["n"], last["n"] + update["n"])
    assert asking["change"] is update["final_delta"] is None
    assert "The pool ends at 100%" in Path("page.html").read_text()
    printed = cli("medkit-eval", "compare", folder).out
    assert before["batch"] in printed and last["batch"] not in printed


def test_replies_that_post_lacks_do_not_make_up_for_others_that_final_lacks(finished):
    folder = shutil.copytree(finished["parrot"], Path("a"))
    for name, kept in (("post.jsonl", slice(1, None)), ("final.jsonl", slice(-1))):
        lines = sorted((folder / name).read_bytes().splitlines(keepends=True))
        (folder / name).write_bytes(b"".join(lines[kept]))
    assert compare_experiments([folder])["runs"][0]["closed"]["final_delta"] is None


@pytest.mark.parametrize("name", ["pre.jsonl", "controls/pre.jsonl", "controls/post.jsonl"])
def test_missing_replies_give_no_net_gain(finished, name):
    folder = shutil.copytree(finished["habit"], Path("a"))
    lines = (folder / name).read_bytes().splitlines(keepends=True)
    (folder / name).write_bytes(b"".join(lines[:10]))
    closed = compare_experiments([folder])["runs"][0]["closed"]
    assert (closed["net"], closed["net_n"]) == (0, 10)


def test_a_run_that_gives_one_label_to_everything_is_shown(finished, whole_run):
    [repeater], [parrot] = (compare_experiments(f)["runs"] for f in (finished["habit"], whole_run))
    shown = [(each["side"], each["share"]) for each in repeater["one_label"]]
    assert (shown, parrot["one_label"]) == ([("pre", 1), ("final", 1)], [])


def test_runs_that_differ_only_in_their_seed_are_summed_up(run, finished):
    folders = [run(Gambler, f"seed{seed}", seed=seed) for seed in range(3)]
    comparison = compare_experiments([*folders, finished["parrot"]])
    [group] = comparison["seeds"]
    posts = [each["probes"]["update"]["post"] for each in comparison["runs"][:3]]
    assert group["seeds"] == [0, 1, 2] and len(set(posts)) > 1
    assert group["probes"]["update"]["post"] == pytest.approx(
        {"mean": statistics.mean(posts), "sd": statistics.stdev(posts)}
    )


def test_runs_that_do_not_compare_are_refused(run, finished, sample_corrected):
    shutil.copytree(finished["parrot"], "a")
    run(Parrot, "later", selection=Selection(since="2025-01-01"))
    run(Parrot, "apart", probes=["relational"])
    run_experiment(sample_corrected.folder, Parrot, "corrected", **SMALL)
    for other, message in {
        "later": "different selections",
        "corrected": "different releases",
        "apart": "no probe in common",
        "./a": "named twice",
        "nowhere": "not an experiment's folder",
    }.items():
        with pytest.raises(MedkitError, match=message):
            compare_experiments(["a", other])
    Path("a/post.jsonl").write_bytes(Path("corrected/post.jsonl").read_bytes())
    with pytest.raises(MedkitError, match="other questions"):
        compare_experiments(["a"])


def test_a_judge_scores_the_open_probes(run, server):
    server.handler = lambda _: completion("Score: 2")
    folder = run(Parrot, "a", probes=["operational"])
    [judged] = compare_experiments([folder], judge_url=server.url, judge_model="j")["runs"]
    assert judged["probes"]["operational"]["post"] == pytest.approx(0.4)
