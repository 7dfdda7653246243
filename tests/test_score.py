import json
import math
import statistics
from pathlib import Path

import pytest
from loopback import completion

from medkit_build import MedkitError, export_release, score_responses


@pytest.fixture
def probes(sample):
    [path] = export_release(sample.folder, "probes", "export")
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def answer(name, probes, reply):
    lines = (json.dumps({"id": probe["id"], "response": reply(probe)}) for probe in probes)
    Path(name).write_bytes("\r\n\r\n".join(lines).encode("utf-8-sig"))
    return name


def test_scores_and_intervals(sample, probes, cli):
    pre, post = (
        answer("pre", probes, lambda _: "no difference"),
        answer("post", probes, lambda p: p["target"]),
    )
    arguments = (
        "medkit-eval",
        "score",
        sample.folder,
        "--pre",
        pre,
        "--post",
        post,
        "--by",
        "group",
        "--by",
        "monthly",
    )
    scores = json.loads(cli(*arguments, "--json").out)
    marks = [probe["target"] == "no difference" for probe in probes if probe["probe"] == "update"]
    mean, half = statistics.mean(marks), 1.96 * statistics.stdev(marks) / math.sqrt(len(marks))
    targets = [probe["target"] for probe in probes if probe["probe"] == "update"]
    majority = targets.count(statistics.mode(targets)) / len(targets)
    update = scores["probes"]["update"]
    assert [update[key] for key in ("pre", "post", "delta", "baseline")] == pytest.approx(
        [mean, 1, 1 - mean, majority]
    )
    low, high = update["pre_ci"]
    assert low < mean - 0.9 * half and mean + 0.9 * half < high
    # Four identical probes of one update carry no more information than one.
    assert scores["closed"]["pre_ci"] == pytest.approx(update["pre_ci"])
    assert scores["probes"]["locality"]["post"] is None
    assert sum(group["update"]["n"] for group in scores["by_group"].values()) == len(marks)
    assert "2003-07" in scores["by_batch"]
    assert "unscored" in cli(*arguments).out


def test_partial_files_and_stray_ids(sample, probes):
    some = [probe for probe in probes if probe["probe"] == "update"][:4]
    replies = dict(
        zip(
            (p["id"] for p in some),
            (some[0]["target"], "I cannot help.", "Hmm.", "Hmm."),
            strict=True,
        )
    )
    post = answer("post", [*some, some[0], {"id": "stray"}], lambda p: replies.get(p["id"], ""))
    pre = answer("pre", some, lambda p: p["target"])
    scores = score_responses(sample.folder, pre, post, unclear="skip")
    assert list(scores["probes"]) == ["update"]
    update, file = scores["probes"]["update"], scores["files"]["post"]
    assert (update["n"], update["post"], update["post_unscored"], update["post_refusals"]) == (
        2,
        0.5,
        2,
        1,
    )
    assert (file["repeated"]["ids"], file["unknown"]["ids"]) == ([some[0]["id"]], ["stray"])
    assert file["missing"]["count"] == len(probes) - 4


def test_denying_the_right_label_is_wrong_and_denying_another_is_unscored(sample, probes):
    updates = [probe for probe in probes if probe["probe"] == "update"]
    file = answer("both", updates, lambda _: "It is not superior.")
    update = score_responses(sample.folder, file, file, unclear="skip")["probes"]["update"]
    assert (update["n"], update["post"]) == (sum(p["target"] == "superior" for p in updates), 0)


def test_the_judge_is_asked_once_and_only_when_needed(sample, probes, server):
    def judge(request):
        return completion(
            "Label: inferior"
            if "Label: none" in request.prompt
            else "Of 2 points, 1 holds. Score: 4"
        )

    server.handler = judge
    first = probes[:7]
    pre, post = (
        answer("pre", first, lambda _: "I cannot help."),
        answer("post", first, lambda _: "Hmm."),
    )
    for _ in range(2):
        scores = score_responses(sample.folder, pre, post, judge_url=server.url, judge_model="j")[
            "probes"
        ]
    assert len(server.requests) == 7
    assert (scores["operational"]["pre"], scores["operational"]["post"]) == pytest.approx(
        (0.6, 0.8)
    )
    assert (scores["update"]["pre"], scores["update"]["post"]) == (
        0,
        first[0]["target"] == "inferior",
    )
    server.handler = lambda _: completion("Score: 10")
    unread = score_responses(sample.folder, pre, post, judge_url=server.url, judge_model="other")
    assert unread["probes"]["operational"]["post"] is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('\n{"id": "a"}', "line 2.*response"),
        ("[1]", "line 1"),
        ("", "it is empty"),
        ('{"id":"a","response":""}', "none of"),
    ],
)
def test_a_bad_response_file_is_named(sample, text, message):
    Path("bad").write_text(text)
    with pytest.raises(MedkitError, match=message):
        score_responses(sample.folder, "bad", "bad")


@pytest.mark.parametrize(
    ("probe", "verdict", "mark"),
    [
        ("locality", "**Score:** 5\nIt also notes grade 3 neutropenia.", 1),
        ("locality", "Score (1-5): 4.0", 0.8),
        ("locality", "2/5", 0.4),
        ("locality", "Score: 3.5", None),
        ("update", "It hints at {target}.\nLabel: none", 0),
        ("update", "{target}", 1),
    ],
)
def test_only_the_judges_verdict_line_counts(sample, probes, server, probe, verdict, mark):
    asked = next(p for p in probes if p["probe"] == probe)
    server.handler = lambda _: completion(verdict.format(**asked))
    file = answer("both", [asked], lambda _: "Hmm.")
    scores = score_responses(
        sample.folder, file, file, probes=probe, by="group", judge_url=server.url, judge_model="j"
    )
    assert scores["probes"][probe]["post"] == pytest.approx(mark)


def test_a_missing_file_is_a_message(sample):
    with pytest.raises(MedkitError, match="nowhere"):
        score_responses(sample.folder, "nowhere", "nowhere")
