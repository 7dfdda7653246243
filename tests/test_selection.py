"""--new-since, the limits of --until and --where, and the values that diff shows."""

import json
import re
import threading

import polars as pl
import pytest
from known_methods import Parrot
from loopback import completion
from support import AUGUST, build_in, needs_data, part, row

from medkit_build import (
    MedkitError,
    Selection,
    build_release,
    diff_releases,
    run_experiment,
    run_model,
)
from medkit_build.evaluate.task import where
from medkit_build.evaluate.task.load import load_task
from medkit_build.evaluate.task.selection import as_recorded

ENDLESS = (
    "(with recursive t(n) as (select 1 union all select n + 1 from t) select max(n) from t) > 0"
)
PAPERS = [(f"S{n}", "Melanoma", n + 1, f"{2001 + n}-01-01") for n in range(6)]
OLD = [row(study=f"S{n}", comparator=f"B{n}") for n in range(5)]


def selected(release, **options):
    return load_task(release, Selection(**options), ()).updates


@pytest.fixture(scope="module")
def before(tmp_path_factory):
    return build_in(tmp_path_factory.mktemp("before"), OLD, PAPERS).folder


def test_new_since_keeps_what_is_lacking_or_answered_otherwise(build_rows, before):
    new = [
        OLD[0] | {"efficacy": "Shorter OS"},
        OLD[1] | {"context": "Recoded"},
        *(OLD[2] | {"context": context} for context in ("Split", "In two")),
        OLD[3] | {"study": "Renamed"},
        OLD[4],
        OLD[4] | {"context": "Maintenance"},
        row(study="S5"),
    ]
    papers = [*PAPERS, ("Renamed", *PAPERS[3][1:]), ("Renamed", "Melanoma", 50, "2020-01-01")]
    after = build_rows(*new, references=papers, rules="paper", seed=1).folder
    for ours in ("", "medkit.parquet"):
        for theirs in ("", "medkit.csv"):
            found = selected(after / ours, new_since=before / theirs).select("pmids", "context")
            assert found.rows() == [
                ("1", "Adjuvant therapy"),
                ("5", "Maintenance"),
                ("6", "Adjuvant therapy"),
            ]
    forth, back = diff_releases(before, after), diff_releases(after, before)
    assert [update["study"] for update in forth["split"]] == ["S2"]
    assert forth["split"][0] in forth["added"]
    assert (forth["split"], forth["added"]) == (back["merged"], back["removed"])
    with pytest.raises(MedkitError, match="none is new since"):
        selected(after, new_since=after / "medkit.csv")


def test_recoded_subgroups_pair_by_their_condition_and_other_rules_are_named(
    build_rows, before, caplog
):
    def release(context, first):
        results = (
            row(context=context, biomarker="ALK", efficacy=first),
            row(context=context, biomarker="BRAF", efficacy="Similar OS"),
        )
        return build_rows(*results, references=PAPERS, rules="corrected").folder

    old, new = release("Old", "Longer OS"), release("New", "Similar OS")
    assert selected(new, new_since=old)["biomarker"].to_list() == ["ALK"]
    assert selected(new, new_since=before).height == 2
    assert re.search(
        "rules are corrected .* in this release, and paper in.* 2 of the 2", caplog.text
    )


def test_other_rules_that_explain_the_new_updates_are_refused(sample, sample_corrected):
    for old in (sample.folder, sample.folder / "medkit.csv"):
        with pytest.raises(MedkitError, match=r"give \d\d of the \d\d .* the same --rules"):
            selected(sample_corrected.folder, new_since=old)


@needs_data
def test_what_is_new_in_august(march):
    august = build_release(AUGUST, rules="paper", offline=True).folder
    assert selected(august, new_since=march.folder)["study"].to_list() == ["A3671009"] * 2
    contexts = diff_releases(march.folder, august)["values"]["context"]
    assert sum(len(change["ids"]) for change in contexts) == 69
    assert (contexts[0]["old"], contexts[0]["new"]) == (
        "Non-curative first-line therapy",
        "Non-curative first-line",
    )


def test_a_recorded_selection_has_no_path(sample):
    recorded = as_recorded(Selection(new_since=sample.folder, since=" 20200105", until="2021-1-5"))
    assert recorded["new_since"] == f"sha256:{sample.manifest['outputs']['medkit.parquet']}"
    assert (recorded["since"], recorded["until"]) == ("2020-01-05", "2021-01-05")


def test_earlier_updates_meet_the_rest_of_the_selection(sample):
    task = load_task(sample.folder, Selection(since="2015-01-01", where="fold < 5"), ())
    expected = part(sample, "updates").filter(pl.col("date") < "2015", pl.col("fold") < 5)
    assert set(task.earlier["id"]) == set(expected["id"]) != set()


def test_no_model_is_shown_anything_published_after_until(sample, server):
    updates = part(sample, "updates").with_columns(part(sample, "medkit"))
    later = updates.filter(pl.col("latest_evidence_date") > "2015-12-31")
    assert (later["date"] < "2015").any()
    options = {
        "selection": Selection(since="2014-01-01", until="2015-12-31"),
        "probes": ["update", "locality", "locality_closed"],
    }
    server.handler = lambda request: completion("superior")
    url = f"{server.url}/v1"
    run_model(sample.folder, base_url=url, model="m", out="o", context="bm25", top_k=200, **options)
    run_experiment(sample.folder, parrot := Parrot(), out="experiment", **options)
    taught = pl.concat([parrot.earlier, *parrot.batches])
    shown = "".join(
        [
            *(json.loads(request.body)["messages"][0]["content"] for request in server.requests),
            *(prompt for _, prompt in parrot.asked),
            *taught["evidence"],
        ]
    )
    for column in ("evidence", "closed question 1", "open question 1"):
        assert any(text in shown for text in updates[column])
        # An earlier trial may have asked the same question.
        only_later = set(later[column]) - set(updates.join(later, "id", "anti")[column])
        assert not any(text in shown for text in only_later)


def test_until_says_that_a_bare_file_cannot_know(sample, caplog):
    selected(sample.folder, until="2015-12-31")
    assert "bare file" not in caplog.text
    selected(sample.folder / "medkit.csv", until="2015-12-31")
    assert "cannot keep out later" in caplog.text


@pytest.mark.parametrize("day", ["'2020-1-5'", "date '2020-01-05'", "'2020/01/05'"])
@pytest.mark.parametrize(
    "column", ["date", "result_date", "latest_evidence_date", "latest_paper_date"]
)
def test_where_compares_days_as_dates(sample, column, day):
    expected = part(sample, "updates").filter(pl.col(column) >= "2020-01-05")
    assert set(selected(sample.folder, where=f"{column} >= {day}")["id"]) == set(expected["id"])


@pytest.mark.parametrize("day", ["'01/05/2020'", "'05-01-20'", "'2020'", "2020-01-05", "2020"])
def test_where_refuses_an_unclear_day(sample, day):
    with pytest.raises(MedkitError, match="--where cannot use"):
        selected(sample.folder, where=f"date >= {day}")


def test_where_on_verdicts_needs_a_paper_build(sample, sample_corrected):
    assert set(selected(sample.folder, where="verdict = 'sound'")["verdict"]) == {"sound"}
    for release in (sample_corrected.folder, sample.folder / "medkit.csv"):
        with pytest.raises(MedkitError, match="has no verdicts"):
            selected(release, where="Verdict is null")


def test_an_endless_where_is_refused(sample, monkeypatch):
    monkeypatch.setattr(where, "LONGEST_SECONDS", 0.1)
    with pytest.raises(MedkitError, match="ran for over"):
        selected(sample.folder, where=ENDLESS)


def test_ctrl_c_in_where_is_no_fault_of_the_condition(sample, monkeypatch, cli, ctrl_c):
    query = where._query

    def interrupted(*arguments):
        threading.Timer(0.1, ctrl_c).start()
        return query(*arguments)

    monkeypatch.setattr(where, "_query", interrupted)
    stopped = cli("medkit-eval", "batches", sample.folder, "--where", ENDLESS)
    assert (stopped.code, stopped.err) == (130, "Error: Interrupted by Ctrl-C.\n")


def test_diff_groups_old_and_new_values(sample, cli):
    table = part(sample, "medkit")
    table.write_parquet("old.parquet")
    recoded = pl.int_range(pl.len()) < 3
    table.with_columns(
        pl.when(recoded).then(pl.lit("Recoded")).otherwise("context").alias("context"),
        pl.col("open question 1") + " Be brief.",
        pl.when(recoded)
        .then("Erratum: " + pl.col("evidence"))
        .otherwise("evidence")
        .alias("evidence"),
    ).write_parquet("new.parquet")
    values = diff_releases("old.parquet", "new.parquet")["values"]
    assert list(values) == ["context", "evidence", "open question 1"]
    contexts = {change["old"]: len(change["ids"]) for change in values["context"]}
    assert contexts == dict(table["context"].head(3).value_counts().rows())
    reworded = values["open question 1"]
    assert all(change["new"] == change["old"] + " Be brief." for change in reworded)
    assert sum(len(change["ids"]) for change in reworded) == table.height - 3
    shown = cli("medkit-build", "diff", "old.parquet", "new.parquet").out
    assert all(f"{count}  {old!r} -> 'Recoded'" in shown for old, count in contexts.items())
