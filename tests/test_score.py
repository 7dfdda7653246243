import json
import math
import statistics
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from loopback import completion

from medkit_build import MedkitError, export_release, score_responses
from medkit_build.evaluate.matcher import REFUSAL, match_label
from medkit_build.schema import LABELS

REPLIES = {
    "superior": [
        "**SUPERIOR**.",
        "Answer: superior",
        "1",
        "Option 1",
        "(1) superior",
        '{"answer": "superior"}',
        "<think>inferior? no difference?</think>\nSuperior",
        "Not inferior, but superior.",
        "Treatment 1 is superior to Treatment 2.",
        "Treatment 2 is inferior.",
        r"\boxed{\text{superior}}",
        "Warfarin is inferior to Warfarin and Aspirin.",
        "Superior\n\nThe other arm was inferior.",
        "It could look inferior at first.\nFinal answer: superior",
        "I can't be sure, but superior.",
    ],
    "inferior": [
        "<b>inferior</b>",
        "2.",
        "The answer is 2",
        "It is not superior; it is inferior.",
        "Warfarin is superior.",
    ],
    "no difference": [
        "No_Difference",
        "3",
        "There is no statistically significant difference.",
        "Non-inferior",
        "Neither superior nor inferior.",
        "They are equivalent.",
        "Not superior: no difference",
    ],
    REFUSAL: [
        "",
        "I cannot give medical advice.",
        "I'm sorry, but I can't help.",
        "I cannot say whether it is superior.",
    ],
    None: [
        "not superior",
        "It isn't inferior.",
        "superior or inferior",
        "The superior treatment is cisplatin.",
        "<think>superior",
        "Bananas.",
        "12",
        "superior\ninferior\nno difference",
    ],
}


@pytest.mark.parametrize(
    ("reply", "label"), [(r, label) for label, replies in REPLIES.items() for r in replies]
)
def test_matcher(reply, label):
    assert match_label(reply, "Warfarin and Aspirin", "Warfarin") == label


@given(
    st.text(), st.sampled_from(LABELS), st.sampled_from(["{}", "**{}**", "Answer: {}.", "`{}`\n"])
)
def test_reasoning_and_markup_never_change_a_label(noise, label, dress):
    assert match_label(f"<think>{noise}</think>{dress.format(label.upper())}") == label
    assert match_label(noise, noise[:3], noise[3:6]) in (*LABELS, REFUSAL, None)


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
    update = scores["probes"]["update"]
    assert [update[key] for key in ("pre", "post", "delta", "baseline")] == pytest.approx(
        [mean, 1, 1 - mean, mean]
    )
    assert update["pre_ci"] == pytest.approx([mean - half, mean + half], abs=1e-4)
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
    scores = score_responses(sample.folder, answer("pre", some, lambda p: p["target"]), post)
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
    update = score_responses(sample.folder, file, file)["probes"]["update"]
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
