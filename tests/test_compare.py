import csv
import io
import json
import statistics
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import pytest
from known_methods import Gambler, Parrot
from loopback import completion

from medkit_build import MedkitError, Selection, compare_experiments, run_experiment

RECENT = Selection(since="2020-01-01", conflicts="none")
AWKWARD = "=a_b|<i>&"


@pytest.fixture
def run(sample):
    return partial(run_experiment, sample.folder, selection=RECENT)


def test_runs_are_set_side_by_side_on_the_probes_they_share(run):
    folders = [run(Gambler, "luck"), run(Parrot, "parrot", probes=["update", "relational"])]
    luck, parrot = compare_experiments(folders)["runs"]
    assert (luck["name"], parrot["name"]) == ("luck", "parrot")
    assert list(luck["probes"]) == list(parrot["probes"]) == ["update", "relational"]
    assert luck["probes"]["update"]["versus_first"] is None
    update = parrot["probes"]["update"]
    assert update["versus_first"] == pytest.approx(1 - luck["probes"]["update"]["post"])
    assert update["versus_first_ci"][0] < update["versus_first"] < update["versus_first_ci"][1]
    assert update["baseline"] == luck["probes"]["update"]["baseline"] >= 1 / 3


def test_runs_that_differ_only_in_their_seed_are_summed_up(run):
    folders = [run(Gambler, f"seed{seed}", seed=seed) for seed in range(3)]
    comparison = compare_experiments([*folders, run(Parrot, "parrot")])
    [group] = comparison["seeds"]
    posts = [each["probes"]["update"]["post"] for each in comparison["runs"][:3]]
    assert group["seeds"] == [0, 1, 2] and len(set(posts)) > 1
    assert group["probes"]["update"]["post"] == pytest.approx(
        {"mean": statistics.mean(posts), "sd": statistics.stdev(posts)}
    )


def test_runs_that_do_not_compare_are_refused(run, sample_corrected):
    run(Parrot, "a", probes=["update"])
    run(Parrot, "later", selection=Selection(since="2023-01-01"))
    run(Parrot, "apart", probes=["relational"])
    run_experiment(sample_corrected.folder, Parrot, "corrected", selection=RECENT)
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


def test_every_format_keeps_a_name_as_text(run, cli):
    compare = partial(cli, "medkit-eval", "compare", run(Gambler, "a"), run(Parrot, AWKWARD))
    assert json.loads(compare("--json").out)["runs"][1]["name"] == AWKWARD
    assert "| update | =a_b\\|\\<i>\\& |" in compare("--format", "markdown").out
    latex = compare("--format", "latex").out
    assert r"=a\_b\textbar{}\textless{}i\textgreater{}\& &" in latex and r"100.0\%" in latex
    rows = list(csv.DictReader(io.StringIO(compare("--format", "csv").out)))
    update = next(row for row in rows if (row["run"], row["probe"]) == (f"'{AWKWARD}", "update"))
    assert float(update["delta_low"]) < float(update["delta"]) == 1
    assert compare("--report", "page.html", "--figures", "figures").code == 0
    assert "<i>" not in Path("page.html").read_text()
    for name in ("gain", "retention"):
        assert AWKWARD in ElementTree.parse(f"figures/{name}.svg").getroot().itertext()
    assert compare("--report", "a/post.jsonl").code == compare("--format", "pdf").code == 2
