"""The protocol, with methods of known behaviour."""

import json
import os
import random
import resource
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import bm25s
import numpy as np
import polars as pl
import pytest
from known_methods import Gambler, Parrot
from loopback import Reply, completion
from support import ROOT, contents, part

from medkit_build import (
    MedkitError,
    Selection,
    compare_experiments,
    iter_batches,
    run_experiment,
    score_responses,
)
from medkit_build.evaluate import messages
from medkit_build.evaluate.asking.bm25 import Bm25
from medkit_build.evaluate.experiment import plan
from medkit_build.facts import LABELS
from medkit_build.probes import PROBES

RECENT = Selection(since="2023-10-01", conflicts="none")
LATEST = Selection(since="2025-01-01")


@pytest.fixture
def run(sample):
    return partial(run_experiment, sample.folder, out="run", selection=RECENT)


def ids(path):
    return [json.loads(line)["id"] for line in Path(path).read_bytes().splitlines()]


def scores(folder):
    return compare_experiments([folder])["runs"][0]


@pytest.fixture(scope="module")
def taught(sample, tmp_path_factory):
    """A parrot after its experiment, and the folder."""
    parrot, out = Parrot(), tmp_path_factory.mktemp("parrot") / "run"
    return parrot, run_experiment(sample.folder, parrot, out, selection=RECENT)


def test_a_parrot_gains_on_what_it_was_taught_and_nowhere_else(taught, sample):
    _, folder = taught
    probes = scores(folder)["probes"]
    assert [probes["update"][key] for key in ("pre", "post", "delta", "final")] == [0, 1, 1, 1]
    assert probes["lexical_a"]["post"] == probes["relational"]["final"] == 0
    assert probes["operational"]["post"] is probes["operational"]["final"] is None
    scored = score_responses(
        sample.folder, pre=folder / "pre.jsonl", post=folder / "post.jsonl", selection=RECENT
    )
    assert scored["probes"]["update"].items() <= probes["update"].items()
    assert scored["files"]["post"]["unchecked"] == 0


def test_forgetting_shows_at_the_end_and_in_the_retention_pool(run, sample):
    result = scores(run(Parrot, options={"span": 1}, probes=["update"]))
    sizes = [rows.height for _, rows in iter_batches(sample.folder, selection=RECENT)]
    assert result["probes"]["update"]["post"] == 1
    assert result["probes"]["update"]["final"] == pytest.approx(sizes[-1] / sum(sizes))
    last = result["retention"][-1]
    assert last["when_taught"] == 1
    assert last["accuracy"] == pytest.approx(min(sizes[last["step"] - 1], 2) / last["n"])


def test_a_method_is_taught_in_time_order_and_sees_no_held_out_probe(taught, sample):
    parrot, _ = taught
    batches = [rows for _, rows in iter_batches(sample.folder, selection=RECENT)]
    assert [b["id"].to_list() for b in parrot.batches] == [b["id"].to_list() for b in batches]
    held_out = {probe.question for probe in PROBES if probe.name != "update"}
    for frame in (parrot.earlier, *parrot.batches):
        assert not {*held_out, "closed question m answer", "locality_ground_truth"} & {
            *frame.columns
        }
    earlier = part(sample, "updates").filter(pl.col("date") < pl.lit(RECENT.since))
    assert set() < set(parrot.earlier["id"]) < set(earlier["id"])
    assert parrot.asked_before_prepare == sum(step == 0 for step, _ in parrot.asked) > 0
    assert len(set(parrot.asked)) == len(parrot.asked)


@pytest.mark.parametrize(
    ("by", "joining", "every", "year"),
    [("weekly", 2, 2, 2023), ("daily", 1, 10, 2018), ("monthly", 3, 1, 2023)],
)
def test_the_retention_pool_grows_as_the_protocol_says(
    run, sample, monkeypatch, by, joining, every, year
):
    monkeypatch.setattr(plan, "POOL_SIZE", 8)
    selection = Selection(since=f"{year}-01-01", conflicts="none")
    curve = scores(run(Parrot, by=by, probes=["closed"], selection=selection))["retention"]
    batches = list(iter_batches(sample.folder, by, selection=selection))
    assert [point["step"] for point in curve] == list(range(every, len(batches) + 1, every))
    earlier_pool, late_joiners = set(), set()
    for point in curve:
        taught = [rows for _, rows in batches[: point["step"]]]
        assert point["n"] == 4 * min(8, sum(min(rows.height, joining) for rows in taught))
        pool = {probe.partition(":")[0] for probe in ids(f"run/retention/{point['batch']}.jsonl")}
        assert pool <= set(pl.concat(taught)["id"])
        assert earlier_pool <= pool or len(pool) == 8
        if len(earlier_pool) == 8:
            late_joiners |= pool - earlier_pool
        earlier_pool = pool
    assert late_joiners


@pytest.mark.parametrize(("every", "steps"), [(0, []), (4, [4, 8])])
def test_the_pool_can_be_asked_less_often(run, every, steps):
    curve = scores(run(Parrot, probes=["update"], retention_every=every))["retention"]
    assert [point["step"] for point in curve] == steps


def test_a_locality_probe_is_left_out_once_its_partner_is_taught(run, sample):
    result = scores(run(Parrot, selection=None, by="quarterly", probes=["locality_closed"]))
    rows = pl.concat(rows for _, rows in iter_batches(sample.folder, "quarterly"))
    batch = dict(rows.select("id", "batch").rows())
    taught = sum(batch[b] <= batch[a] for a, b in rows.select("id", "locality_id").rows())
    locality = result["probes"]["locality_closed"]
    assert 0 < taught == result["locality_left_out"] == locality["left_out"]
    assert (locality["n"], locality["final"]) == (rows.height - taught, None)


@pytest.mark.parametrize("accident", ["kill-4", "raise-4"])
def test_an_interrupted_run_resumes_to_the_same_files_and_asks_nothing_twice(
    sample, cli, monkeypatch, accident
):
    shutil.copy(ROOT / "tests" / "known_methods.py", "mine.py")
    monkeypatch.setattr(sys, "path", [*sys.path])
    arguments = ["experiment", sample.folder, "--method", "mine:Gambler", "--since", "2024-06-01"]
    whole = cli("medkit-eval", *arguments, "--out", "whole")
    assert " left" in whole.err and "relational" in whole.out
    asked = Path("asked.txt").rename("whole.txt").read_text()
    Path(accident).touch()
    arguments += ["--out", "resumed"]
    if accident == "kill-4":
        program = Path(sys.executable).with_name("medkit-eval")
        assert subprocess.run([program, *arguments], capture_output=True).returncode == 9
    else:
        stopped = cli("medkit-eval", *arguments)
        assert stopped.code == 2 and "no luck (mine.py, line" in stopped.err
    with pytest.raises(MedkitError, match="unfinished"):
        compare_experiments(["resumed"])
    with Path("resumed/post.jsonl").open("ab") as file:
        file.write(b'{"id":"u12')
    Path(accident).unlink()
    assert cli("medkit-eval", *arguments).code == 0
    del sys.modules["mine"]
    assert contents(Path("resumed")) == contents(Path("whole"))
    assert Path("asked.txt").read_text() == asked


def test_options_get_their_types(run):
    seen = {}

    class Curious(Parrot):
        def __init__(self, model, seed, name: str, rate: float, api_key, flag, sizes):
            super().__init__()
            seen.update(locals())

    options = ["name=7", "rate=1e-4", "api-key=sk-hidden", "flag=True", "sizes=[1, 2]"]
    settings = {"model": "m", "base_url": "http://me:word@127.0.0.1/v1", "seed": 3}
    run(Curious, options=options, selection=LATEST, probes=["update"], **settings)
    given = [seen[key] for key in ("model", "seed", "name", "rate", "flag", "sizes")]
    assert given == ["m", 3, "7", 0.0001, True, [1, 2]]


class Lazy(Parrot):
    def answer(self, prompts):
        return ["superior"]


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        ("bm26", {}, "one of none, .*bm25"),
        ("nowhere:Thing", {}, "could not be imported.*PYTHONPATH"),
        ("pathlib:Path", {}, "no integrate and no answer"),
        ("bm25", {}, "model.*It takes --model, --base-url, --option top_k"),
        ("bm25", {"model": "m", "options": ["topk=1"]}, "topk"),
        ("bm25", {"model": "m", "options": ["top_k=many"]}, "takes int"),
        ("bm25", {"model": "m", "options": ["top_k"]}, "KEY=VALUE"),
        ("lora", {"model": "m", "base_url": "http://127.0.0.1:1"}, "cannot use --base-url"),
        ("ft", {"model": "m"}, r"pip install 'medkit-build\[models\]'"),
    ],
)
def test_a_method_that_cannot_start_says_why(run, monkeypatch, method, arguments, message):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(MedkitError, match=message):
        run(method, **arguments)
    assert not Path("run").exists()


class Fading(Parrot):
    def answer(self, prompts):
        return super().answer(prompts) if len(self.batches) < 5 else [None] * len(prompts)


def test_a_method_that_stops_answering_is_not_flattered(run):
    with pytest.raises(MedkitError, match="counts them as wrong"):
        run(Fading, probes=["update"])
    result = scores("run")
    update = result["probes"]["update"]
    assert (update["n"], update["final"]) == (len(ids("run/pre.jsonl")), 0)
    assert update["post"] == pytest.approx(len(ids("run/post.jsonl")) / update["n"])
    assert result["retention"][-1]["accuracy"] == 0


def test_a_method_that_exits_is_a_failure(run):
    class Quitter(Parrot):
        def integrate(self, batch):
            sys.exit(0)

    with pytest.raises(MedkitError, match="SystemExit"):
        run(Quitter)


def test_too_few_replies_are_refused(run):
    with pytest.raises(MedkitError, match="one reply for each prompt"):
        run(Lazy)


@pytest.mark.parametrize(
    ("method", "column"),
    [("none", None), ("bm25", "evidence"), ("oracle", "evidence"), ("memory", "ground truth")],
)
def test_a_method_without_weights_shows_a_server_only_what_is_known(
    run, sample, server, method, column
):
    server.handler = lambda request: completion(request.prompt)
    window = {"selection": Selection(since="2024-01-01"), "probes": ["update"]}
    run(method, model="m", base_url=server.url, retention_every=0, **window)
    table = part(sample, "medkit")
    recent = table.filter(pl.col("date") >= "2024")
    prompts = [request.prompt for request in server.requests]
    bare = [prompt for prompt in prompts if not prompt.startswith("Evidence:")]
    assert set(recent["closed question 1"]) <= set(bare) <= set(table["closed question 1"])
    if column is None:
        assert prompts == bare
        return
    taught = pl.read_ndjson("run/post.jsonl")["response"]
    found = 0
    for date, question, text in recent.select("date", "closed question 1", column).rows():
        after_its_batch = next(p for p in taught if p.endswith(question))
        found += text in after_its_batch
        later = table.filter(
            pl.col("date").str.to_date() > pl.lit(date).str.to_date().dt.offset_by("6d")
        )
        assert not any(future in after_its_batch for future in later[column])
    assert found == recent.height if method == "oracle" else found > 0.8 * recent.height


def test_a_servers_failures_are_never_stored_as_replies(run, server):
    server.handler = lambda _: completion("superior")
    cut_off = {"message": {"content": "It may be superior. But"}, "finish_reason": "length"}
    server.script = [Reply("too long", 400), Reply({"choices": [cut_off]})]
    options = {"probes": ["update"], "selection": LATEST, "retention_every": 0}
    served = partial(run, "none", model="m", base_url=server.url, **options)
    with pytest.raises(MedkitError, match="probes got no answer"):
        served()
    before = scores("run")
    assert [before["probes"]["update"][f"pre_{key}"] for key in ("missing", "cut_off")] == [1, 1]
    server.handler, working = lambda _: Reply("down", 503), server.handler
    with pytest.raises(MedkitError, match="Check the server"):
        served()
    assert scores("run") == before
    server.handler = working
    asked = len(server.requests)
    assert scores(served())["unanswered"] == 0
    assert len(server.requests) == asked + 1


def test_a_call_that_a_kill_tore_is_made_again_whole(run):
    whole = contents(run(Gambler, selection=LATEST))
    record = Path("run/experiment.json")
    record.write_text(record.read_text().replace('"finished": true', '"finished": false'))
    os.truncate("run/final.jsonl", 1000)
    assert contents(run(Gambler, selection=LATEST)) == whole


def test_a_method_with_its_own_generators_resumes_to_the_same_replies(run):
    kinds = (random.Random, np.random.default_rng, np.random.RandomState)

    class Sampler:
        def __init__(self, seed, offset=0):
            self.first, self.second, self.third = (make(seed + offset) for make in kinds)
            self.part = SimpleNamespace(**{make.__name__: make(seed) for make in kinds})
            self.lesson, self.step = [], 0

        def draws(self):
            generators = (self.first, self.second, self.third, *vars(self.part).values())
            return [generator.random() for generator in generators]

        def integrate(self, batch):
            self.lesson, self.step = self.draws(), self.step + 1
            if self.step == 3 and Path("fail").exists():
                raise MemoryError

        def answer(self, prompts):
            return [json.dumps([*self.draws(), *self.lesson]) for _ in prompts]

    sampled = partial(run, Sampler, selection=LATEST, probes=["update"])
    whole = contents(sampled(out="whole"))
    Path("fail").touch()
    with pytest.raises(MedkitError, match="MemoryError"):
        sampled()
    Path("fail").unlink()
    assert contents(sampled()) == whole
    other = sampled(out="other", options={"offset": 1})
    replies = pl.read_ndjson([other / "pre.jsonl", "run/pre.jsonl", "run/controls/pre.jsonl"])
    for own in list(zip(*map(json.loads, replies["response"]), strict=True))[:3]:
        assert len(set(own)) >= 2 * len(ids("run/pre.jsonl"))


def test_an_index_that_grows_ranks_as_bm25s_does_on_all_texts(sample):
    table = part(sample, "medkit")
    texts, index, whole = table["evidence"].to_list(), Bm25(), bm25s.BM25()
    for start in range(0, len(texts), 7):
        index.add(texts[start : start + 7])
    words = partial(bm25s.tokenize, return_ids=False, show_progress=False)
    whole.index(words(texts), show_progress=False)
    for query in table["closed question 1"]:
        ranked = np.argsort(-whole.get_scores(words(query)[0]), kind="stable")
        assert index.best(query, len(texts)) == ranked.tolist()


def test_a_library_that_a_method_imports_late_is_seeded(run, monkeypatch):
    Path("torch.py").write_text("__version__ = 0\nseeds = []\nmanual_seed = seeds.append")
    monkeypatch.syspath_prepend(".")
    first_seeds = []

    class Late(Parrot):
        def __init__(self):
            super().__init__()
            import torch

            first_seeds.append(tuple(torch.seeds))

    for number, seed in enumerate((1, 1, 2)):
        with mock.patch.dict(sys.modules, torch=None):
            del sys.modules["torch"]
            run(Late, out=f"run{number}", seed=seed, selection=LATEST, probes=["update"])
    assert () != first_seeds[0] == first_seeds[1] != first_seeds[2]


def test_a_methods_marks_of_cut_prompts_and_replies_are_counted(run):
    class Cramped(Parrot):
        def answer(self, prompts):
            assert {prompt.choices for prompt in prompts} == {LABELS}
            taught = bool(self.batches)
            return [messages.Reply("superior", not taught, taught) for _ in prompts]

    update = scores(run(Cramped, selection=LATEST, probes=["update"]))["probes"]["update"]
    assert update["pre_cut_off"] == update["post_prompt_cut"] == update["n"]
    assert update["post_cut_off"] == update["pre_prompt_cut"] == 0


@pytest.mark.parametrize(("limit", "in_replies"), [(4096, False), (18_500, True)])
def test_a_full_disk_is_named_as_the_cause_and_loses_nothing(run, taught, limit, in_replies):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limits[1]))
    try:
        with pytest.raises(MedkitError) as failure:
            run(Parrot())
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "File too large" in str(failure.value) and "Parrot" not in str(failure.value)
    assert Path("run/pre.jsonl").exists() == in_replies
    assert contents(run(Parrot())) == contents(taught[1])
