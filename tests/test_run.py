import json
import signal
import subprocess
import sys
import threading
import time
from functools import partial
from pathlib import Path

import polars as pl
import pytest
from loopback import Reply, completion
from support import part

from medkit_build import MedkitError, Selection, run_model

RECENT = Selection(since="2024-10-01")


@pytest.fixture
def run(sample, server):
    server.handler = lambda request: completion("superior")
    return partial(
        run_model,
        sample.folder,
        base_url=f"{server.url}/v1",
        model="m",
        out="out.jsonl",
        selection=RECENT,
        probes=["update"],
    )


def ids():
    return [json.loads(line)["id"] for line in Path("out.jsonl").read_bytes().splitlines()]


def test_the_key_is_sent_and_never_written(run, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-hidden")
    server.script = [Reply("busy", 503), completion("your key is sk-hidden")]
    asked = run(concurrency=1)["asked"]
    assert (server.requests[0].path, server.requests[0].headers["Authorization"]) == (
        "/v1/chat/completions",
        "Bearer sk-hidden",
    )
    assert b"sk-hidden" not in Path("out.jsonl").read_bytes()
    assert run() == {"asked": 0, "kept": asked}
    assert len(server.requests) == asked + 1


@pytest.mark.parametrize("status", [400, 401])
def test_a_key_in_the_address_is_hidden_where_the_server_quotes_it(run, server, status):
    server.handler = lambda request: Reply(f"not for {request.query['key']}", status)
    with pytest.raises(MedkitError, match=f"{server.url}/v1/chat.* not for <hidden>"):
        run(base_url=f"{server.url}/v1/?key=topSECRET")


def test_concurrency_is_used_and_bounded(run, server):
    together, room, crowded = threading.Barrier(3, timeout=20), threading.Semaphore(3), []

    def handler(request):
        crowded.append(not room.acquire(blocking=False))
        if len(crowded) <= 3:
            together.wait()
        room.release()
        return completion("x")

    server.handler = handler
    run(concurrency=3)
    assert not any(crowded) and not together.broken


def test_a_killed_run_resumes(run, server):
    on_disk = []

    def handler(request):
        if len(server.requests) == 4:
            on_disk.append(Path("out.jsonl").read_bytes())
        return completion("superior")

    server.handler = handler
    run(concurrency=1)
    # All that a kill during the fourth request leaves, with a line that it tore.
    Path("out.jsonl").write_bytes(on_disk[0] + b'{"id":"u12')
    del server.requests[4:]
    counts = run()
    assert counts["kept"] == 3
    assert len(set(ids())) == len(ids()) == len(server.requests) - 1


def test_a_file_of_another_run_is_left_alone(run):
    run()
    for content, options in (
        (None, {"model": "other"}),
        (None, {"context": "oracle"}),
        (None, {"base_url": "http://127.0.0.1:1"}),
        (None, {"max_tokens": 50}),
        (b'{"id": "a", "response": "of another tool"}', {}),
        (b"my notes", {}),
    ):
        content = content or Path("out.jsonl").read_bytes()
        Path("out.jsonl").write_bytes(content)
        with pytest.raises(MedkitError, match="another --out"):
            run(**options)
        assert Path("out.jsonl").read_bytes() == content


def test_one_refused_prompt_does_not_stop_the_rest(run, server):
    server.script = [Reply({"error": "context too long"}, 400)]
    with pytest.raises(MedkitError, match=r"1 probes got no answer.*context too long"):
        run()
    assert run()["asked"] == 1


def test_a_placeholder_key_leaves_replies_alone(run, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "up")
    run()
    assert b'"response":"superior"' in Path("out.jsonl").read_bytes()


def test_a_cut_off_reply_is_marked_and_asked_again_under_a_higher_limit(run, server):
    server.script = [
        Reply({"choices": [{"message": {"content": content}, "finish_reason": "length"}]})
        for content in (None, "<think>Well", "inferior, since")
    ]
    with pytest.raises(MedkitError, match=r"1 probes got no answer.*used up its tokens.*2 of them"):
        run()
    again = run()
    assert (again["asked"], again["cut_off"]) == (1, 2)
    assert run(max_tokens=4000) == {"asked": 2, "kept": len(ids()) - 2}
    assert len(set(ids())) == len(ids())


def test_a_prompt_that_crashes_the_server_is_skipped_and_a_dead_server_is_not(run, server):
    def handler(request):
        crashes = request.prompt == server.requests[0].prompt
        return Reply("out of memory", 500) if crashes else completion("superior")

    server.handler = handler
    with pytest.raises(MedkitError, match=r"1 probes got no answer, such as \w+:update.*memory"):
        run(concurrency=1)
    server.handler = lambda _: Reply("down", 500)
    with pytest.raises(MedkitError, match="Check the server"):
        run()


def test_settings_that_a_reasoning_model_rejects_are_changed(run, server):
    server.script = [
        Reply({"error": "Unsupported parameter: max_tokens. Use max_completion_tokens."}, 400),
        Reply({"error": "Unsupported value: temperature"}, 400),
    ]
    assert run(concurrency=1)["asked"] == len(server.requests) - 2
    assert set(json.loads(server.requests[-1].body)) == {
        "model",
        "messages",
        "max_completion_tokens",
    }


def test_a_malformed_key_or_address_is_a_message(run, monkeypatch):
    with pytest.raises(MedkitError, match="Cannot send"):
        run(base_url="http://[127.0.0.1:1/v1")
    monkeypatch.setenv("OPENAI_API_KEY", "sk-abc\u2026")
    with pytest.raises(MedkitError, match="Cannot send"):
        run()


def test_ctrl_c_starts_nothing_new_and_keeps_the_reply_under_way(run, server, caplog, ctrl_c):
    def handler(_):
        ctrl_c()
        deadline = time.monotonic() + 60
        while "Ctrl-C again" not in caplog.text and time.monotonic() < deadline:
            time.sleep(0.01)
        return completion("superior")

    caplog.set_level("INFO")
    server.handler = handler
    with pytest.raises(KeyboardInterrupt):
        run(concurrency=1)
    assert "Ctrl-C again" in caplog.text
    assert len(server.requests) == len(ids()) == 1


def test_a_second_ctrl_c_gives_up(server, sample):
    asked, answer = threading.Event(), threading.Event()

    def handler(_):
        asked.set()
        answer.wait(60)
        return completion("superior")

    server.handler = handler
    options = f"--base-url {server.url}/v1 --model m --out out.jsonl --probe update --concurrency 1"
    with subprocess.Popen(
        [Path(sys.executable).with_name("medkit-eval"), "run", sample.folder, *options.split()],
        # A shell's background jobs ignore Ctrl-C, and their children would inherit that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        assert asked.wait(60)
        process.send_signal(signal.SIGINT)
        assert any("Ctrl-C again" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        process.wait(30)
        answer.set()
    assert len(server.requests) == 1
    assert not Path("out.jsonl").exists()


def test_a_wrong_key_stops_at_once(run, server):
    server.handler = lambda _: Reply("no", 401)
    with pytest.raises(MedkitError, match="OPENAI_API_KEY"):
        run(concurrency=1)
    assert len(server.requests) == 1


@pytest.mark.parametrize("context", ["oracle", "bm25"])
def test_context(run, server, sample, context):
    middle = Selection(where="year between 2015 and 2020")
    run(context=context, selection=middle, probes=["update", "locality"])
    table = part(sample, "medkit")
    first_seen = dict(table.group_by("evidence").min().select("evidence", "date").rows())
    table = table.filter(pl.col("year").is_between(2015, 2020))
    prompts = [request.prompt for request in server.requests]
    found = 0
    for evidence, date, question, locality in table.select(
        "evidence", "date", "closed question 1", "locality_question"
    ).rows():
        own = [prompt for prompt in prompts if prompt.endswith(question) and evidence in prompt]
        found += bool(own)
        if context == "oracle":
            assert f"Evidence:\n{evidence}\n\n{locality}" in prompts
        elif own:
            assert any(
                all(day <= date for text, day in first_seen.items() if text in prompt)
                for prompt in own
            )
    assert found > 0.9 * table.height
