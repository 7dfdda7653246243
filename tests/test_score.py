import json
import math
import statistics
from functools import partial
from itertools import cycle
from pathlib import Path

import polars as pl
import pytest
from loopback import completion
from support import part, row

from medkit_build import (
    MedkitError,
    Selection,
    audit_release,
    export_release,
    run_model,
    score_responses,
)

CLOSED = ("update", "lexical_a", "lexical_b", "relational")


@pytest.fixture(scope="module")
def probes(sample, tmp_path_factory):
    [path] = export_release(sample.folder, "probes", tmp_path_factory.mktemp("export"))
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def answer(name, probes, reply):
    lines = (json.dumps({"id": probe["id"], "response": reply(probe)}) for probe in probes)
    Path(name).write_bytes("\r\n\r\n".join(lines).encode("utf-8-sig"))
    return name


def just(*probes):
    """The selection of these probes' updates."""
    return Selection(where=" or ".join(f"id = '{probe['update_id']}'" for probe in probes))


def test_scores_and_intervals(sample, probes, cli):
    pre, post = (
        answer("pre", probes, lambda _: "no difference"),
        answer("post", probes, lambda p: p["target"]),
    )
    arguments = ("medkit-eval", "score", sample.folder, "--pre", pre, "--post", post)
    arguments += ("--by", "group", "--by", "monthly")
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
    scores = score_responses(
        sample.folder, pre=pre, post=post, unclear="skip", selection=just(*some)
    )
    assert list(scores["probes"]) == ["update"]
    update, file = scores["probes"]["update"], scores["files"]["post"]
    assert (update["n"], update["post"], update["post_unscored"], update["post_refusals"]) == (
        2,
        0.5,
        2,
        1,
    )
    assert (file["repeated"]["ids"], file["unknown"]["ids"]) == ([some[0]["id"]], ["stray"])
    assert file["missing"]["count"] == 4 * len(scores["not_asked"]) == 24


def test_a_kind_of_probe_that_was_not_asked_inflates_no_figure(sample, probes):
    easy = answer("easy", only(probes, "update", "lexical_a"), lambda p: p["target"])
    whole = answer("whole", only(probes, *CLOSED), lambda p: p["target"])
    alone = score_responses(sample.folder, post=easy)
    assert alone["probes"]["update"]["post"] == 1 and alone["closed"] is alone["all_four"] is None
    later = score_responses(sample.folder, pre=easy, post=whole)
    assert later["probes"]["relational"]["delta"] is later["closed"] is None
    assert "relational" in later["not_asked"] and later["probes"]["update"]["delta"] == 0
    assert score_responses(sample.folder, pre=whole, post=easy)["closed"]["delta"] == -0.5


def test_a_missing_reply_is_wrong_and_counted(sample, probes):
    updates = only(probes, "update")
    file = answer("post", updates[:10], lambda p: p["target"])
    for unclear in ("wrong", "skip"):
        scores = score_responses(sample.folder, post=file, probes=["closed"], unclear=unclear)
        update = scores["probes"]["update"]
        assert update["post"] == pytest.approx(10 / len(updates))
        assert (update["post_missing"], update["post_unclear"]) == (len(updates) - 10, 0)
        assert scores["probes"]["relational"]["post"] == 0


def test_open_replies_are_unscored_without_a_judge_whatever_they_say(sample, probes):
    replies = cycle(["", "\ufffd\ufffd", "I cannot help."])
    file = answer("post", only(probes, "operational"), lambda _: next(replies))
    assert score_responses(sample.folder, post=file)["probes"]["operational"]["post"] is None


def test_an_empty_garbled_or_missing_open_reply_gets_the_lowest_grade(sample, probes, server):
    replies = cycle(["", "\ufffd\ufffd"])
    file = answer("post", only(probes, "operational")[:10], lambda _: next(replies))
    scores = score_responses(sample.folder, post=file, judge_url=server.url, judge_model="j")
    plan = scores["probes"]["operational"]
    assert (plan["post"], plan["post_refusals"], server.requests) == (pytest.approx(0.2), 0, [])


def test_denying_the_right_label_is_wrong_and_denying_another_is_unscored(sample, probes):
    updates = [probe for probe in probes if probe["probe"] == "update"]
    file = answer("both", updates, lambda _: "It is not superior.")
    update = score_responses(sample.folder, post=file, unclear="skip")["probes"]["update"]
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
    judged = partial(score_responses, sample.folder, pre=pre, post=post, selection=just(*first))
    for _ in range(2):
        scores = judged(judge_url=server.url, judge_model="j")["probes"]
    assert len(server.requests) == 7
    assert (scores["operational"]["pre"], scores["operational"]["post"]) == pytest.approx(
        (0.6, 0.8)
    )
    assert (scores["update"]["pre"], scores["update"]["post"]) == (
        0,
        first[0]["target"] == "inferior",
    )
    server.handler = lambda _: completion("Score: 10")
    unread = judged(judge_url=server.url, judge_model="other")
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
        score_responses(sample.folder, pre="bad", post="bad")


def test_only_the_judges_verdict_line_counts(sample, probes, server):
    locality, update = only(probes, "locality"), only(probes, "update")
    cases = [
        (locality[0], "**Score:** 5\nIt also notes grade 3 neutropenia.", 1),
        (locality[1], "Score (1-5): 4.0", 0.8),
        (locality[2], "2/5", 0.4),
        (locality[3], "Score: 3.5", None),
        (update[4], f"It hints at {update[4]['target']}.\nLabel: none", 0),
        (update[5], update[5]["target"], 1),
    ]
    # Each reply names its probe, so that the judge can tell the cases apart.
    asked = [probe for probe, _, _ in cases]
    file = answer("both", asked, lambda p: f"See {p['id']}")
    server.handler = lambda request: completion(
        next(verdict for probe, verdict, _ in cases if probe["id"] in request.prompt)
    )
    judge = {"judge_url": server.url, "judge_model": "j"}
    scores = score_responses(sample.folder, pre=file, post=file, by="id", **judge)["by_id"]
    marks = [scores[probe["update_id"]][probe["probe"]]["post"] for probe in asked]
    assert marks == pytest.approx([mark for _, _, mark in cases])


def test_a_missing_file_is_a_message(sample):
    with pytest.raises(MedkitError, match="nowhere"):
        score_responses(sample.folder, pre="nowhere", post="nowhere")


def only(probes, *names):
    return [probe for probe in probes if probe["probe"] in names]


def test_a_collapsed_model_scores_as_one(sample, probes, cli):
    some = only(probes, "update")[:25]
    file = answer("post", some, lambda p: p["target"] if p in some[:3] else "the the the")
    score = partial(score_responses, sample.folder, post=file, selection=just(*some))
    update = score()["probes"]["update"]
    assert (update["n"], update["post"], update["post_unclear"]) == (25, 0.12, 22)
    assert update["pre"] is update["delta"] is None
    skipping = score(unclear="skip")["probes"]["update"]
    assert (skipping["n"], skipping["post"]) == (3, 1)
    assert skipping["post_ci"][0] < 0.5
    printed = cli(
        "medkit-eval", "score", sample.folder, "--post", file, "--where", just(*some).where
    ).out
    assert "12.0%" in printed and " 22\n" in printed


def test_a_second_post_is_refused(sample, cli):
    refused = cli("medkit-eval", "score", sample.folder, "--post", "a", "--post", "b")
    assert refused.code == 2 and "compare" in refused.err


def test_answers_to_another_builds_questions_are_refused(sample, sample_corrected, probes, server):
    other = sample_corrected.folder
    lines = (json.dumps({**probe, "response": probe["target"]}) for probe in probes)
    Path("exported").write_text("\n".join(lines))
    assert score_responses(sample.folder, post="exported")["closed"]["post"] == 1
    server.handler = lambda _: completion("superior")
    ask = {"base_url": server.url, "model": "m", "out": "asked", "probes": ["update"]}
    run_model(sample.folder, selection=Selection(since="2023-01-01"), **ask)
    # Version 1.0 wrote the prompt's hash, and no digest.
    pl.read_ndjson("asked").drop("digest").write_ndjson("older")
    assert score_responses(sample.folder, post="older")["files"]["post"]["unchecked"] == 0
    for file in ("exported", "asked", "older"):
        with pytest.raises(MedkitError, match="answers other questions"):
            score_responses(other, post=file)
    with pytest.raises(MedkitError, match="another --out"):
        run_model(other, selection=Selection(until="2000-01-01"), **ask)


def test_a_named_treatment_is_read_as_each_probe_faces(sample, probes):
    updates = part(sample, "updates").filter(answer="superior").rows_by_key("id", named=True)
    asked = [p for p in only(probes, "update", "relational") if p["update_id"] in updates]
    file = answer("post", asked, lambda p: f"{updates[p['update_id']][0]['regimen']} is superior.")
    wins = Selection(where="answer = 'superior'")
    scores = score_responses(sample.folder, post=file, unclear="skip", selection=wins)["probes"]
    assert scores["update"]["post"] == scores["relational"]["post"] == 1
    assert scores["relational"]["n"] > 0.9 * len(updates)


def test_a_cut_off_reply_is_counted_and_earns_credit_only_if_complete(sample, probes):
    first, second = only(probes, "update")[:2]
    lines = [
        {"id": first["id"], "response": f"{first['target']}, because the", "cut_off": True},
        {"id": second["id"], "response": f"{second['target']}. Wait, the", "cut_off": True},
    ]
    pl.DataFrame(lines).write_ndjson("post")
    update = score_responses(
        sample.folder, post="post", unclear="skip", selection=just(first, second)
    )["probes"]["update"]
    assert (update["n"], update["post"], update["post_cut_off"]) == (2, 0.5, 2)


def test_baselines_and_the_share_with_all_four_right(sample, probes):
    spoilt = only(probes, "lexical_b")[:10]
    file = answer("post", probes, lambda p: "Hmm." if p in spoilt else p["target"])
    scores = score_responses(sample.folder, post=file)
    updates = part(sample, "updates").height
    assert scores["all_four"]["post"] == pytest.approx(1 - 10 / updates)
    guessers = audit_release(sample.folder)["guessers"]
    best = max(guessers, key=lambda name: guessers[name]["accuracy"])
    update = scores["probes"]["update"]
    assert update["guesser"] == best
    assert update["guesser_baseline"] == pytest.approx(guessers[best]["accuracy"], abs=1e-4)


def test_items_and_any_breakdown(sample, probes):
    asked = only(probes, "update")
    file = answer("post", asked, lambda _: "=superior")
    scores = score_responses(sample.folder, post=file, by=["fold", "answer"], items="items.csv")
    assert {label: row["update"]["post"] for label, row in scores["by_answer"].items()} == {
        "inferior": 0,
        "no difference": 0,
        "superior": 1,
    }
    assert sum(row["update"]["n"] for row in scores["by_fold"].values()) == len(asked)
    items = pl.read_csv("items.csv")
    assert items.select("response", "label").unique().rows() == [("'=superior", "superior")]
    assert items["mark"].mean() == scores["probes"]["update"]["post"]
    for precious in (file, sample.folder / "medkit.csv"):
        with pytest.raises(MedkitError, match="overwrite"):
            score_responses(sample.folder, post=file, items=precious)


def test_the_closed_locality_probe_asks_the_partners_update_question(sample, probes):
    assert not only(probes, "locality_closed")
    [path] = export_release(sample.folder, "probes", "closed", probes=["locality_closed"])
    asked = pl.read_ndjson(path).to_dicts()
    partner = dict(part(sample, "updates").select("id", "locality_id").rows())
    taught = {probe["update_id"]: probe for probe in only(probes, "update")}
    for probe in asked:
        theirs = taught[partner[probe["update_id"]]]
        assert (probe["input"], probe["target"]) == (theirs["input"], theirs["target"])
    file = answer("post", asked, lambda p: p["target"])
    scores = score_responses(sample.folder, post=file, probes=["locality_closed"])
    assert scores["probes"]["locality_closed"]["post"] == 1 and scores["closed"] is None


def test_a_plan_is_judged_by_whether_the_trial_found_a_difference(sample, probes, server):
    server.handler = lambda _: completion("Score: 3")
    file = answer("post", only(probes, "operational")[:20], lambda _: "Give both.")
    score_responses(sample.folder, post=file, judge_url=server.url, judge_model="j")
    rubrics = {
        (" no difference to " in request.prompt, "1: it clearly prefers one" in request.prompt)
        for request in server.requests
    }
    assert rubrics == {(True, True), (False, False)}


def test_one_trial_with_many_updates_widens_the_interval(build_rows):
    results = [row(study="Big", comparator=f"B{n}") for n in range(26)]
    results += [row(study=f"S{n}", comparator=f"C{n}") for n in range(60)]
    build = build_rows(*results)
    [path] = export_release(build.folder, "probes", "export", probes=["update"])
    big = set(part(build, "updates").filter(study="Big")["id"])
    asked = pl.read_ndjson(path).to_dicts()
    file = answer("post", asked, lambda p: p["target"] if p["update_id"] in big else "Hmm.")
    update = score_responses(build.folder, post=file)["probes"]["update"]
    assert (update["n"], update["clusters"]) == (86, 61)
    # Taken as 86 independent marks, this 30% would reach only 41%.
    assert update["post_ci"][1] > 0.55
