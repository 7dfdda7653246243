import json
import shutil
import subprocess
import sys
from functools import cache

import duckdb
import polars as pl
import pytest
from support import SAMPLE, build_in, part, ratio, row

from medkit_build import MedkitError, audit_release, diff_releases, explain, query_release, verify
from medkit_build.review.guessers import guesser_scores
from medkit_build.stages.result import Result
from medkit_build.staging.ledger import Ledger
from medkit_build.staging.store import Staging


def studies(check):
    return [finding["study"] for finding in check["findings"]]


@pytest.fixture(scope="module")
def renewed(tmp_path_factory):
    """Two releases. S1 is relabelled, S2 and S9 are recoded, and S3 gains a paper."""
    kept = [row(study=f"S{n}", comparator=f"B{n}") for n in range(8)]
    references = [(f"S{n}", "Melanoma", n + 1, "2001-01-01") for n in range(10)]

    def twins(first, second):
        return row(study="S9", context=first), row(study="S9", context=second, efficacy="Similar")

    changed = [kept[1] | {"efficacy": "Shorter OS"}, kept[2] | {"context": "Recoded"}, *kept[3:]]
    before = build_in(tmp_path_factory.mktemp("old"), [*kept, *twins("X", "Y")], references)
    after = build_in(
        tmp_path_factory.mktemp("new"),
        [*changed, row(study="S8"), *twins("B", "A")],
        [*references, ("S3", "Melanoma", 50, "2009-01-01")],
        seed=1,
    )
    return before.folder, after.folder


@pytest.mark.parametrize("name", ["", "medkit.csv"])
def test_diff_says_what_changed(renewed, name):
    before, after = renewed
    changes = diff_releases(before, after / name)
    counts = [len(changes[key]) for key in ("added", "removed", "labels_changed", "evidence_added")]
    assert counts == [1, 1, 1, 1]
    assert changes["evidence_added"][0]["pmids_added"] == [50]
    assert changes["columns"]["context"] == 3
    assert changes["turned"]


def test_diff_lists_evidence_that_was_removed(renewed):
    [change] = diff_releases(*reversed(renewed))["evidence_removed"]
    assert change["pmids_removed"] == [50]


def test_diff_pairs_updates_that_needed_their_context_in_the_id(renewed):
    contexts = diff_releases(*renewed)["values"]["context"]
    assert {("X", "B"), ("Y", "A")} < {(change["old"], change["new"]) for change in contexts}


def test_diff_exit_codes(cli, sample, sample_corrected):
    assert cli("medkit-build", "diff", sample.folder, sample.folder / "medkit.csv").code == 0
    different = cli("medkit-build", "diff", sample.folder, sample_corrected.folder, "--json")
    assert different.code == 1
    assert "CLOT" in {change["study"] for change in json.loads(different.out)["labels_changed"]}
    assert cli("medkit-build", "diff", sample.folder, "nothing").code == 2


FACING = [f"facing {n}" for n in range(8)]


@pytest.fixture(scope="module")
def suspects(tmp_path_factory):
    """A build in which each study's name says what the audit should, or should not, find in it."""

    def result(study, efficacy, endpoint="OS", **more):
        return row(study=study, condition=study, efficacy=efficacy, endpoint=endpoint, **more)

    missed = "Did not meet primary endpoint of OS"
    results = [
        result("harm", "Lower VTE rate", "VTE rate"),
        result("verdict", "Better VTE rate", "VTE rate"),
        result("wrong HR", "Longer OS", statistic="HR", estimate="1.4"),
        result("right HR", "Longer OS", statistic="HR", estimate="0.7"),
        result("right OR", "Higher ORR", "ORR", statistic="OR", estimate="1.9"),
        result("odds of dying", "Longer OS", statistic="OR", estimate="0.6"),
        result("mixed", "Longer PFS", "PFS"),
        result("mixed", "Shorter OS", endpoint_type="Secondary"),
        result("odd", "Higher zorbs", "zorbs", comparator="See paper"),
        result("clear", missed, **ratio("0.7", "0.5", "0.9")),
        result("missed", missed, **ratio("0.9", "0.7", "1.1")),
        result("narrow", "Longer OS", **ratio("0.8", "0.6", "1.02")),
        result("worse", "Non-inferior OS", **ratio("1.3", "1.1", "1.5")),
        result("open", "Inconclusive whether non-inferior OS", **ratio("1.3", "1.1", "1.5")),
        *(result(study, "Longer OS", statistic="HR", estimate="2") for study in FACING),
        *(result("big", "Longer OS", comparator=f"B{n}") for n in range(60)),
        *(result(f"plain {n}", "Longer OS") for n in range(400)),
    ]
    names = sorted({result["study"] for result in results})
    references = [(name, name, n + 10, "2001-01-01") for n, name in enumerate(names)]
    references += [("missed", "missed", 8, "2002-01-03"), ("clear", "clear", 9, "2001-12-01")]
    build = build_in(tmp_path_factory.mktemp("suspects"), results, references)
    return build, audit_release(build.folder)["checks"]


def test_audit_of_labels_intervals_dates_and_weight(suspects):
    _, checks = suspects
    expected = {
        "polarity": ["harm"],
        "estimate": ["clear", *FACING, "wrong HR"],
        "other_endpoints": ["mixed"],
        "unknown_polarity": ["odd"],
        "placeholder_names": ["odd"],
        "win_includes_one": ["narrow"],
        "noninferior_but_worse": ["open", "worse"],
        "late_evidence": ["missed"],
        "dominant_study": ["big"] * 60,
    }
    assert {name: studies(checks[name]) for name in expected} == expected
    assert all(check["meaning"].endswith(".") for check in checks.values())


def test_a_finding_speaks_of_the_update_as_it_faces(suspects):
    build, checks = suspects
    details = {finding["study"]: finding["detail"] for finding in checks["estimate"]["findings"]}
    expected = {
        "Alphamab": "Alphamab is labelled superior, but its HR of 2.0 suggests inferior",
        "Betanib": "Betanib is labelled inferior, but its HR of 0.5 suggests superior",
    }
    faces = dict(part(build, "updates").select("study", "regimen").rows())
    assert {faces[study] for study in FACING} == set(expected)
    assert [details[study] for study in FACING] == [expected[faces[study]] for study in FACING]


def test_placebo_loses_and_the_longer_name_wins():
    rows = [("D1", "Placebo", "superior"), ("Placebo", "D2", "inferior")]
    guessers = guesser_scores(pl.DataFrame(rows, ["regimen", "comparator", "answer"], orient="row"))
    assert guessers["placebo loses"]["accuracy"] == 1
    assert guessers["the longer name wins"]["accuracy"] == 0


def test_audit_catches_a_reversed_source(build_rows):
    relapse = row(efficacy="Higher incidence of relapse", endpoint="incidence of relapse")
    build = build_rows(relapse, row(endpoint_type="Secondary"), rules="corrected")
    assert audit_release(build.folder)["checks"]["other_endpoints"]["count"] == 1


def test_audit_of_a_bare_file(sample, cli):
    table = part(sample, "medkit")
    table.with_columns(
        conflicting_edit=False, locality_ground_truth=pl.col("ground truth").first()
    ).write_parquet("bare.parquet")
    audit = json.loads(cli("medkit-build", "audit", "bare.parquet", "--json").out)
    counts = {name: check["count"] for name, check in audit["checks"].items()}
    assert (counts["unflagged_conflicts"], counts["overused_locality"], counts["estimate"]) == (
        4,
        table.height,
        None,
    )
    assert counts["leaking_locality"] >= 1
    assert audit["guessers"]["always superior"]["accuracy"] == round(
        (table["answer"] == "superior").mean(), 4
    )


def test_explain(sample_corrected):
    folder = sample_corrected.folder
    update = part(sample_corrected, "updates").filter(study="CLOT").row(0, named=True)
    text = explain(folder, update["id"])
    for expected in (
        "2 merged",
        "less is better",
        "PMID 12853587",
        update["locality_id"],
        "the same group: yes",
    ):
        assert expected in text
    assert text in explain(folder, "clot")
    assert "OS (Secondary) lost" in explain(folder, "FIRIS")
    assert "outcome text gives no label" in explain(folder, "ABSOLUTE")
    assert "FASG 02" in explain(folder, "FASG 07")
    with pytest.raises(MedkitError, match="Did you mean: explorer7"):
        explain(folder, "explorer 7")
    with pytest.raises(MedkitError, match="not a build folder"):
        explain(folder / "medkit.csv", "CLOT")


@pytest.mark.parametrize(("read", "query"), [(explain, "CLOT"), (query_release, "from medkit")])
def test_a_build_whose_tables_no_longer_agree_is_refused(sample, read, query):
    shutil.copytree(sample.folder, "edited")
    part(sample, "medkit").reverse().write_parquet("edited/medkit.parquet")
    with pytest.raises(MedkitError, match="no longer agree row for row"):
        read("edited", query)


def test_staging_survives_a_move(sample, tmp_path):
    moved = shutil.copytree(sample.folder, tmp_path / "it's [moved] a=b")
    joined = query_release(
        moved, "select count(*) from medkit join updates using (id, pmids) where evidence <> ''"
    )
    assert joined.item() == sample.manifest["statistics"]["updates"]
    with duckdb.connect(moved / "staging" / "staging.duckdb", read_only=True) as database:
        for stage in sample.manifest["stages"]:
            assert database.execute(f"select count(*) from {stage['stage']}").fetchone() == (
                stage["out"],
            )
        assert "closed question 1" not in database.sql("from probes").columns


def test_ctrl_c_in_sql_is_one_message(sample):
    program = """
import os, signal, threading
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job would ignore it.
from medkit_build.cli.build import main
from medkit_build.review import sql
as_frame = sql._as_frame
press = threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT))
sql._as_frame = lambda relation: press.start() or as_frame(relation)
main()
"""
    endless = f"select sum(hash(range)) from range({10**12})"
    command = [sys.executable, "-c", program, "sql", sample.folder, endless]
    stopped = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (stopped.returncode, stopped.stderr) == (130, "Error: Interrupted by Ctrl-C.\n")


def test_sql_takes_repeated_names_and_intervals(sample):
    query = "select a.id, b.id, interval 1 day as gap from updates a, updates b limit "
    assert query_release(sample.folder, query + "0").columns == ["id", "id_1", "gap"]
    assert query_release(sample.folder, query + "1")["gap"].item() == "1 day"


@pytest.mark.parametrize("query", ["selct 1", "drop table extract", "select * from nowhere"])
def test_sql_errors_are_messages(sample, query):
    with pytest.raises(MedkitError, match="Correct the query"):
        query_release(sample.folder, query)


@pytest.mark.parametrize(
    ("stage", "damage", "claim"),
    [
        ("canonicalize", {"id": pl.lit("same")}, "unique keys"),
        ("canonicalize", {"answer": pl.lit("better")}, "allowed labels"),
        ("probes", {"closed question m answer": pl.col("answer")}, "inverse"),
        ("canonicalize", {"answer": pl.lit(None, pl.String)}, "allowed labels"),
        ("canonicalize", {"comparator": "regimen"}, "two treatments"),
        ("evidence", {"pmids": pl.lit(None, pl.String)}, "without evidence"),
        ("probes", {"open question 1": pl.lit(" ")}, "no empty prompt"),
        ("locality", {"locality_id": pl.lit("u0")}, "partners exist"),
    ],
)
def test_checks_catch_a_faulty_stage(sample, tmp_path, stage, damage, claim):
    with pytest.raises(MedkitError, match=claim), Staging(tmp_path / "staging") as staging:
        damaged = part(sample, f"staging/{stage}").with_columns(**damage)
        Ledger(staging, part(sample, "staging/results")).record(stage, Result(damaged))


def test_a_record_that_is_lost_without_a_reason_stops_the_build(sample, tmp_path):
    with pytest.raises(MedkitError, match="used plus"), Staging(tmp_path / "staging") as staging:
        ledger = Ledger(staging, part(sample, "staging/results"))
        ledger.close(ledger.record("canonicalize", Result(part(sample, "updates"))))


def test_verify_notices_a_changed_cell_and_can_be_updated(cli, tmp_path, monkeypatch):
    # The three commands read the same tables, so they can share one build of each rule set.
    monkeypatch.setattr(verify, "_figures", cache(verify._figures))
    folder = shutil.copytree(SAMPLE, tmp_path / "in")
    documents = folder / "docs.csv"
    documents.write_bytes(documents.read_bytes().replace(b"paper", b"Paper"))
    failed = cli("medkit-build", "verify", "--snapshot", folder)
    assert (failed.code, failed.out.count("DIFFERS")) == (1, 2)
    assert cli("medkit-build", "verify", "--snapshot", folder, "--update").code == 0
    assert cli("medkit-build", "verify", "--snapshot", folder).code == 0
    assert "HemOnc.org" in (folder / "snapshot.toml").read_text()
