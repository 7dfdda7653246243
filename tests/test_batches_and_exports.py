import json
import re
from pathlib import Path

import polars as pl
import pytest
from loopback import completion
from support import ROOT, build_in, part, row

from medkit_build import MedkitError, Selection, export_release, iter_batches, run_model
from medkit_build.evaluate.exports import FORMATS
from medkit_build.evaluate.task.outputs import require_no_input
from medkit_build.facts import LABELS
from medkit_build.probes import PROBE, PROBES

DAYS = ["2020-12-31", "2021-01-03", "2021-01-04", "2024-12-30"]


@pytest.fixture(scope="module")
def dated(tmp_path_factory):
    """S0 has a later paper. S1 and S2 are in conflict. S3 has two updates."""
    references = [(f"S{n}", "Melanoma", n + 1, day) for n, day in enumerate(DAYS)]
    results = [
        row(study="S0", comparator="C"),
        row(study="S1"),
        row(study="S2", efficacy="Similar"),
    ]
    results += [row(study="S3", comparator="D"), row(study="S3", comparator="E")]
    references.append(("S0", "Melanoma", 9, "2023-01-01"))
    return build_in(tmp_path_factory.mktemp("dated"), results, references).folder


def lines(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


def test_batch_labels(dated):
    expected = {
        "daily": list(zip(DAYS, [1, 1, 1, 2], strict=True)),
        "weekly": [("2020-W53", 2), ("2021-W01", 1), ("2025-W01", 2)],
        "monthly": [("2020-12", 1), ("2021-01", 2), ("2024-12", 2)],
        "quarterly": [("2020Q4", 1), ("2021Q1", 2), ("2024Q4", 2)],
        "publication": [(f"pub_{day}_0000", 2 if day == DAYS[3] else 1) for day in DAYS],
    }
    for by, batches in expected.items():
        assert [(label, rows.height) for label, rows in iter_batches(dated, by)] == batches


def test_selection(dated):
    def chosen(**options):
        return "".join(
            s[1]
            for _, rows in iter_batches(dated, selection=Selection(**options))
            for s in rows["study"]
        )

    assert chosen(since="2021-01-03", until="2021-01-04") == "12"
    assert chosen(until="2022-01-01") == "12"
    assert chosen(until="2023-01-01") == "012"
    assert chosen(conflicts="latest") == "0233"
    assert chosen(conflicts="latest", until="2021-01-03") == "1"
    assert chosen(conflicts="none") == "033"
    for options in ({"since": "01/02/2021"}, {"since": "2030-01-01"}, {"conflicts": "some"}):
        with pytest.raises(MedkitError, match=r"--since|--conflicts"):
            chosen(**options)


def selected(release, by="weekly", **options):
    batches = iter_batches(release, by, selection=Selection(**options))
    return pl.concat(rows for _, rows in batches)


def test_where_selects_on_detail_and_keeps_the_ids(sample):
    rows = selected(sample.folder, where="support in ('ratio', 'figures') and fold < 8")
    expected = part(sample, "updates").filter(
        pl.col("support").is_in(["ratio", "figures"]), pl.col("fold") < 8
    )
    assert set(rows["id"]) == set(expected["id"]) != set()
    assert set(selected(sample.folder, where="group = 'Lung'")["group"]) == {"Lung"}


@pytest.mark.parametrize(
    "condition",
    [
        "suport = 'ratio'",
        "fold",
        "fold < 8 pooled",
        "true; copy (select 1) to 'written.csv'",
        "study in (select study from 'mine.csv')",
        "exists (from read_text('mine.csv'))",
    ],
)
def test_where_takes_one_condition_and_reads_no_file(sample, condition):
    Path("mine.csv").write_text("study\nCLOT\n")
    with pytest.raises(MedkitError, match=r"This release has: id, study, .*support"):
        selected(sample.folder, where=condition)
    assert not Path("written.csv").exists()


def test_where_names_the_columns_of_a_bare_or_older_release(sample):
    for release in (sample.folder / "medkit.csv", ROOT / "tests/fixtures/format-1/release"):
        with pytest.raises(MedkitError, match="This release has: id") as error:
            selected(release, where="support = 'ratio'")
        assert "support" not in str(error.value).partition("This release has")[2]


@pytest.mark.parametrize(
    ("dates", "column"), [("result", "result_date"), ("latest", "latest_evidence_date")]
)
def test_dates_moves_the_window_and_the_batches(sample, dates, column):
    rows = selected(sample.folder, "daily", since="2015-01-01", dates=dates)
    days = part(sample, "updates").select("id", day=pl.coalesce(column, "date"))
    assert dict(rows.select("id", "batch").rows()) == dict(
        days.filter(pl.col("day") >= "2015").rows()
    )
    assert (rows["batch"] != rows["date"]).any()


def test_probe_ids_are_unique_and_stable_in_a_bare_file(sample):
    table = part(sample, "medkit")
    table.reverse().write_parquet("reversed.parquet")
    [first], [second] = (
        export_release(release, "probes", out)
        for release, out in ((sample.folder / "medkit.csv", "a"), ("reversed.parquet", "b"))
    )
    probes = lines(first)
    assert probes == lines(second)
    assert list(probes[0]) == [
        "id",
        "update_id",
        "probe",
        "input",
        "target",
        "date",
        "batch",
        "digest",
    ]
    assert len({probe["id"] for probe in probes}) == 7 * table.height
    assert [probe["probe"] for probe in probes[:7]] == [probe.name for probe in PROBES]
    pl.concat([table, table.head(1)]).write_parquet("repeated.parquet")
    assert (
        len({p["id"] for p in lines(*export_release("repeated.parquet", "probes", "c"))})
        == len(probes) + 7
    )


def test_easyedit(sample):
    knowedit, zsre = (
        json.loads(path.read_bytes()) for path in export_release(sample.folder, "easyedit", "out")
    )
    assert len(knowedit) == len(zsre) == part(sample, "medkit").height
    for edit, record in zip(knowedit, zsre, strict=True):
        assert edit["prompt"].count(edit["subject"]) == 1
        assert edit["target_new"] == record["alt"] in LABELS
        assert " compared to " in edit["subject"]
        [locality] = edit["locality"]["Relation_Specificity"]
        assert locality["ground_truth"] == [record["loc_ans"]]
        assert record["loc"].startswith("nq question: ")


def test_inspect_and_lm_eval_targets(sample):
    probes = lines(*export_release(sample.folder, "probes", "p"))
    truth, digests = ({probe["id"]: probe[key] for probe in probes} for key in ("target", "digest"))
    closed, opened = map(lines, export_release(sample.folder, "inspect", "i"))
    assert len(closed) + len(opened) == len(truth)
    assert all(s["choices"]["ABC".index(s["target"])] == truth[s["id"]] for s in closed)
    export_release(sample.folder, "lm-eval", "l", probes=["relational"])
    config = json.loads(Path("l/medkit_relational.yaml").read_bytes())
    documents = lines(config["dataset_kwargs"]["data_files"]["test"])
    assert all(d["choices"][d[config["doc_to_target"]]] == truth[d["id"]] for d in documents)
    assert all(d["digest"] == digests[d["id"]] for d in documents)
    assert {s["id"]: s["metadata"]["digest"] for s in closed + opened} == digests


def test_beir_points_each_probe_at_its_evidence(sample):
    corpus, queries, qrels = export_release(
        sample.folder, "beir", "out", selection=Selection(since="2020-01-01")
    )
    texts = {document["_id"]: document["text"] for document in lines(corpus)}
    relevant = dict(pl.read_csv(qrels, separator="\t", infer_schema=False).drop("score").rows())
    assert set(relevant) == {query["_id"] for query in lines(queries)}
    updates = part(sample, "updates")
    evidence = dict(zip(updates["id"], part(sample, "medkit")["evidence"], strict=True))
    for own, partner in updates.filter(pl.col("date") >= "2020").select("id", "locality_id").rows():
        assert texts[relevant[f"{own}:update"]] == evidence[own]
        assert texts[relevant[f"{own}:locality"]] == evidence[partner]


@pytest.mark.parametrize("tool", ["inspect", "lm-eval"])
def test_a_narrower_export_removes_our_stale_files(sample, tmp_path, tool):
    before = export_release(sample.folder, tool, tmp_path / "out")
    moved = (tmp_path / "out").rename(tmp_path / "moved")
    written = export_release(sample.folder, tool, moved, probes=["update"])
    assert set(moved.glob("[!.]*")) == set(written)
    assert len(written) < len(before)


@pytest.mark.parametrize(
    ("tool", "name"), [("inspect", "open.jsonl"), ("lm-eval", "medkit_locality.yaml")]
)
def test_a_narrower_export_keeps_an_edited_file(sample, caplog, tool, name):
    export_release(sample.folder, tool, "out")
    path = Path("out", name)
    path.write_bytes(edited := path.read_bytes().splitlines(keepends=True)[0])
    export_release(sample.folder, tool, "out", probes=["closed"])
    assert path.read_bytes() == edited
    assert f"{path} is no part" in caplog.text


def test_an_export_overwrites_no_input(sample):
    part(sample, "medkit").head(5).write_ndjson("evidence.jsonl")
    saved = Path("evidence.jsonl").read_bytes()
    for release, old in (("evidence.jsonl", None), (sample.folder, "evidence.jsonl")):
        with pytest.raises(MedkitError, match="would overwrite"):
            export_release(release, "sft", ".", selection=Selection(new_since=old))
    assert Path("evidence.jsonl").read_bytes() == saved
    assert not Path("sft.jsonl").exists()


def test_no_file_of_a_build_is_an_output(sample):
    for path in sample.folder.rglob("*"):
        with pytest.raises(MedkitError, match="would overwrite"):
            require_no_input("--out", path)
    Path("link.csv").symlink_to(sample.folder / "medkit.csv")
    with pytest.raises(MedkitError, match="would overwrite"):
        require_no_input("--out", Path("link.csv"))


def test_closed_stands_for_four_probes(sample):
    [path] = export_release(sample.folder, "probes", "out", probes=["closed", "update"])
    asked = [probe["probe"] for probe in lines(path)]
    assert asked == ["update", "lexical_a", "lexical_b", "relational"] * len(part(sample, "medkit"))


@pytest.fixture(scope="module")
def followed_up(tmp_path_factory):
    """Each early trial's only possible partners are later ones, or have a later paper."""
    trials = [
        ("Early", "Melanoma"),
        ("Followed", "Glioma"),
        ("Late", "Glioma"),
        ("Quiet", "Glioma"),
    ]
    papers = [(*trials[0], 1001, "2010-01-01"), (*trials[1], 1002, "2010-01-01")]
    papers += [(*trials[1], 987654321, "2021-01-01"), (*trials[2], 987654322, "2016-01-01")]
    papers += [(*trials[3], 1003, "2010-01-01"), (*trials[3], "", "2020-01-01")]
    results = [row(study=s, condition=c, regimen=f"{s}mab") for s, c in trials]
    return build_in(tmp_path_factory.mktemp("followed"), results, papers).folder


@pytest.mark.parametrize("tool", FORMATS)
def test_no_export_holds_anything_published_after_until(followed_up, tool):
    def exported(out, **window):
        probes = () if tool in ("sft", "dpo") else list(PROBE)
        paths = export_release(followed_up, tool, out, selection=Selection(**window), probes=probes)
        return "".join(path.read_text() for path in paths)

    later = re.compile("Followedmab|Latemab|98765432")
    assert later.search(exported("all"))
    early = exported("early", until="2015-12-31")
    assert "Earlymab" in early
    assert not later.search(early)


def test_until_counts_a_later_paper_that_has_no_document(followed_up):
    assert "Quiet" in selected(followed_up)["study"]
    assert selected(followed_up, until="2015-12-31")["study"].to_list() == ["Early"]


def test_retrieval_under_strict_dates_or_until_shows_no_later_paper(followed_up, server):
    server.handler = lambda _: completion("inferior")
    for number, limit in enumerate(({}, {"strict_dates": True}, {"until": "2016-12-31"})):
        selection = Selection(where="study = 'Late'", **limit)
        options = {"context": "bm25", "top_k": 4, "probes": ["update"], "selection": selection}
        run_model(followed_up, base_url=server.url, model="m", out=f"{number}.jsonl", **options)
        assert ("Paper 987654321." in server.requests[-1].prompt) == (not limit)


def test_training_exports_hold_the_update_probe_and_the_evidence_only(sample):
    table = part(sample, "medkit")
    questions, evidence = map(lines, export_release(sample.folder, "sft", "sft"))
    [pairs] = map(lines, export_release(sample.folder, "dpo", "dpo"))

    def said(rows, *keys):
        return sorted(tuple(row[key][0]["content"] for key in keys) for row in rows)

    taught = sorted(table.select("closed question 1", "answer").rows())
    assert said(questions, "prompt", "completion") == taught
    assert sorted(row["text"] for row in evidence) == sorted(set(table["evidence"]))
    assert said(pairs, "prompt", "chosen", "rejected") == sorted(
        (prompt, answer, other) for prompt, answer in taught for other in LABELS if other != answer
    )
    assert [row["batch"] for row in questions] == sorted(row["batch"] for row in questions)
    with pytest.raises(MedkitError, match="held out"):
        export_release(sample.folder, "dpo", "dpo", probes=["relational"])
