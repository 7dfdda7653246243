"""A gain must mean that a fact was learned."""

import polars as pl
import pytest
from known_methods import Parrot, Swot
from support import needs_data, part

from medkit_build import Selection, compare_experiments, run_experiment
from medkit_build.facts import with_pair

RECENT = Selection(since="2020-01-01", conflicts="none")
CLOSED = ["closed", "locality_closed"]


def run(release, method, selection=RECENT, out="run", **options):
    options = {"probes": CLOSED, "retention_every": 0} | options
    return run_experiment(release, method, out, selection=selection, **options)


def scores(folder):
    return compare_experiments([folder])["runs"][0]


def controls(folder="run"):
    """update_id and control_id, with the step at which both are asked."""
    probes = pl.read_parquet(f"{folder}/probes.parquet").drop_nulls("control_of")
    taught = pl.col("control_of").str.split(":").list.first()
    return probes.select("step", update_id=taught, control_id="update_id").unique().sort(pl.all())


@pytest.mark.parametrize("selection", [RECENT, None])
def test_repeating_the_latest_label_is_no_net_gain(sample, selection):
    result = scores(run(sample.folder, "last-label", selection))
    assert result["probes"]["update"]["delta"] > 0.3
    assert result["probes"].pop("locality_closed")["net"] is None
    for summary in (*result["probes"].values(), result["closed"], result["all_four"]):
        assert summary["net"] == 0 and summary["net_ci"][0] < 0 < summary["net_ci"][1]
    # Without earlier updates, the last batch has nothing to be set against.
    update = result["probes"]["update"]
    assert result["no_control"] == update["n"] - update["net_n"]
    assert bool(result["no_control"]) == (selection is None)


def test_a_memoriser_keeps_its_gain_and_gets_none_from_prepare(sample):
    probes = scores(run(sample.folder, Swot))["probes"]
    assert [probes["update"][key] for key in ("delta", "control", "net")] == [1, 0, 1]
    assert probes["update"]["net_ci"][0] > 0.7
    assert probes["locality_closed"]["post"] == 0


@pytest.mark.parametrize("by", ["weekly", "quarterly"])
def test_a_control_has_the_same_answer_and_nothing_of_it_was_given(sample, by):
    parrot = Parrot()
    selection = Selection(since="2012-01-01", until="2022-12-31", where="fold < 8")
    run(sample.folder, parrot, selection, by=by)
    updates = with_pair(part(sample, "updates")).rows_by_key("id", named=True, unique=True)
    window = set(pl.concat(parrot.batches)["id"])
    for step, update, control in controls().rows():
        ours, theirs = updates[update], updates[control]
        assert ours["answer"] == theirs["answer"]
        assert (ours["first"], ours["second"]) != (theirs["first"], theirs["second"])
        given = pl.concat([parrot.earlier, *parrot.batches[:step]])["id"]
        assert theirs["study"] not in {updates[each]["study"] for each in given}
        assert theirs["fold"] < 8 and theirs["latest_evidence_date"] < "2023"
    assert (
        controls()["control_id"].is_in(window).mean() > 0.5
        and controls()["control_id"].is_unique().all()
    )
    partners = {updates[updates[each]["locality_id"]]["study"] for each in window}
    prepared = [updates[each] for each in parrot.earlier["id"]]
    assert prepared and all(each["fold"] < 8 and each["study"] not in partners for each in prepared)


def test_the_seed_draws_the_controls_and_the_choice_of_probes_does_not(sample):
    for out, options in {
        "a": {"probes": []},
        "b": {"probes": ["update"]},
        "c": {"seed": 1},
    }.items():
        run(sample.folder, Parrot, Selection(since="2024-01-01"), out, **options)
    assert controls("a").equals(controls("b")) and not controls("a").equals(controls("c"))


def test_another_trial_of_a_controls_question_is_not_given_to_prepare(sample):
    ties = part(sample, "medkit").filter(answer="no difference")
    trials = pl.concat([ties.head(1), ties.tail(1), ties.head(1)]).with_columns(
        pmids=pl.Series(["1", "2", "3"]), date=pl.Series(["2000-01-15", "2010-01-15", "2020-01-15"])
    )
    trials.write_parquet("trials.parquet")
    update = scores(run("trials.parquet", Swot, Selection(since="2005-01-01")))["probes"]["update"]
    assert [update[key] for key in ("n", "net_n", "control", "net")] == [2, 1, 0, 1]


@needs_data
@pytest.mark.parametrize(("method", "net"), [("last-label", 0), (Swot, 1)])
def test_the_papers_main_setting(whole, method, net):
    result = scores(run(whole.folder, method, Selection(since="2025-01-01")))
    update = result["probes"]["update"]
    assert (update["net"], result["no_control"]) == (net, 0) and update["delta"] > 0.25
    assert result["probes"]["lexical_a"]["net"] == result["probes"]["relational"]["net"] == 0
