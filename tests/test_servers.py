"""`run` against servers that behave as real ones have been seen to."""

import json
from functools import partial
from pathlib import Path

import polars as pl
import pytest
from loopback import Reply, completion

from medkit_build import MedkitError, Selection, run_model, score_responses

ONE = Selection(where="study = 'CLOT'")


@pytest.fixture
def run(sample, server):
    server.handler = lambda _: completion("inferior")
    options = {"model": "m", "out": "out.jsonl", "probes": ["update"], "concurrency": 1}
    return partial(run_model, sample.folder, base_url=server.url, selection=ONE, **options)


def choice(content, ending):
    return Reply({"choices": [{"message": {"content": content}, "finish_reason": ending}]})


def stored():
    return pl.read_ndjson("out.jsonl")["response"].to_list()


@pytest.mark.parametrize(
    "failure",
    [
        choice("The first treatment is", "error"),
        choice("superior", "abort"),
        Reply({"error": {"message": "upstream failed"}}),
        Reply({"choices": []}),
    ],
)
def test_a_failed_generation_is_asked_again(run, server, failure):
    server.script = [failure]
    run()
    assert stored() == ["inferior"]


@pytest.mark.parametrize(
    ("failure", "words"),
    [
        (choice("superior", "content_filter"), "content_filter"),
        (choice(" ", "stop"), "empty"),
        (Reply({"error": {"message": "flagged by moderation"}}, 403), "flagged by moderation"),
    ],
)
def test_a_withheld_answer_is_reported_and_the_others_go_on(run, server, failure, words):
    server.script = [failure]
    with pytest.raises(MedkitError, match=f"1 probes got no answer.*{words}"):
        run(probes=["update", "relational"])
    assert stored() == ["inferior"]


def test_only_the_text_parts_of_a_reply_are_kept(run, server):
    parts = [{"type": "thinking", "thinking": "superior"}, {"type": "text", "text": "inferior"}]
    server.script = [choice(parts, "stop")]
    run()
    assert stored() == ["inferior"]


def test_an_address_with_a_query_is_used_as_given(run, server):
    run(base_url=f"{server.url}/openai/deployments/x/chat/completions?api-version=2024-10-21")
    [request] = server.requests
    assert request.path == "/openai/deployments/x/chat/completions"
    assert request.query == {"api-version": "2024-10-21"}


def test_a_wait_that_only_the_body_names_is_kept(run, server, waits):
    server.script = [Reply({"error": {"details": [{"retryDelay": "22s"}]}}, 429)] * 2
    run()
    assert waits == [22, 22]


def test_a_rate_limit_under_status_200_is_outwaited(run, server, waits):
    server.script = [Reply({"error": {"code": 429, "message": "Try again in 3s"}})] * 7
    assert run()["asked"] == 1
    assert len(waits) == 7


def test_a_retry_does_not_repeat_a_key_that_the_server_quotes(run, server, caplog):
    caplog.set_level("INFO")
    server.script = [Reply("no capacity for key=sesame-1234", 503)]
    run(base_url=f"{server.url}/v1?key=sesame-1234")
    assert "status 503" in caplog.text and "sesame" not in caplog.text


def test_a_per_minute_limit_is_outwaited_and_a_lasting_one_is_not(run, server, waits):
    server.handler = lambda _: Reply("slow down", 429) if sum(waits) < 61 else completion("x")
    assert run()["asked"] == 1
    server.handler = lambda _: Reply("slow down", 429)
    with pytest.raises(MedkitError, match="quota"):
        run(out="other.jsonl")


def counting(tokens):
    return Reply(completion("inferior").body | {"usage": {"prompt_tokens": tokens}})


@pytest.mark.parametrize(("tokens", "cut"), [(20, 1), (2000, 0)])
def test_a_prompt_that_the_server_cut_is_marked_and_counted(run, server, sample, tokens, cut):
    server.script = [counting(tokens)]
    assert run(context="oracle").get("prompt_cut", 0) == cut
    scores = score_responses(sample.folder, post="out.jsonl", selection=ONE)
    assert scores["probes"]["update"]["post_prompt_cut"] == cut


def test_a_ceiling_on_tokens_marks_the_first_prompt_that_met_it_too(run, server):
    server.handler = lambda request: counting(min(len(request.prompt), 1000))
    run(context="oracle", selection=Selection(since="2023-01-01"))
    met = [len(request.prompt) >= 1000 for request in server.requests]
    lines = map(json.loads, Path("out.jsonl").read_bytes().splitlines())
    assert [line.get("prompt_cut", False) for line in lines] == met and sum(met) > 1


def test_a_retrieval_is_recorded_with_its_recall(run, sample):
    recall = run(context="bm25", top_k=2)["recall"]
    line = json.loads(Path("out.jsonl").read_bytes())
    assert (recall, len(line["retrieved"]), line["retrieved"][0]) == (1, 2, "12853587;15699480")
    assert score_responses(sample.folder, post="out.jsonl")["probes"]["update"]["post_recall"] == 1
