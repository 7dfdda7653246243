import json
import shutil
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import SAMPLE, facts, part, row

from medkit_build import MedkitError, build_release
from medkit_build.prompts.wording import FIELDS, fill
from medkit_build.release.recover import recover_template


@pytest.fixture(scope="module")
def target(tmp_path_factory):
    """The sample as another program might publish it: other draws, words and orders."""
    folder = tmp_path_factory.mktemp("target")
    (folder / "_role.j2").write_text("Their {{ '{{' }}own}} words.")
    table = part(build_release(out=folder / "build", seed=5, templates=folder), "medkit")
    turned = table.with_columns(
        pl.col("pmids").str.split(";").list.reverse().list.join(";"),
        pl.col("evidence").str.split("\n\n").list.reverse().list.join("\n\n"),
    )
    turned.select(reversed(table.columns)).reverse().write_parquet(folder / "theirs.parquet")
    return folder / "theirs.parquet"


def test_every_cell_and_order_is_rebuilt(target, cli):
    done = cli("medkit-build", "--match", target, "--out", "out")
    assert (done.code, "Every cell is identical" in done.out) == (0, True)
    assert pl.read_parquet("out/medkit.parquet").equals(pl.read_parquet(target))


def test_every_staged_table_agrees_with_a_matched_release(target):
    build = build_release(match=target)
    updates = part(build, "updates").sort("id")
    for stage in ("canonicalize", "evidence", "probes", "conflicts", "locality"):
        staged = part(build, f"staging/{stage}").join(updates, "id", "semi").sort("id")
        shared = [name for name in staged.columns if name in updates.columns]
        as_text = pl.col(pl.Date).cast(pl.String)
        assert staged.select(shared).with_columns(as_text).equals(updates.select(shared)), stage
    assert 0 < part(build, "staging/match")["turned"].sum() < updates.height


def test_a_changed_outcome_changes_only_its_update_and_its_users(target, tmp_path):
    theirs = build_release(match=target)
    updates = part(theirs, "updates")
    changed = updates.filter(
        pl.col("id").is_in(updates["locality_id"].implode()), answer="superior"
    ).row(0, named=True)
    folder = Path(shutil.copytree(SAMPLE, tmp_path / "in"))
    results = pl.read_csv(folder / "study_results.csv", infer_schema=False)
    chosen = (pl.row_index() + 1).is_in(changed["source_rows"])
    results.with_columns(
        efficacy=pl.when(chosen).then(pl.lit("Similar")).otherwise("efficacy")
    ).write_csv(folder / "study_results.csv")
    match = build_release(folder, match=target).manifest["match"]
    users = updates.filter(locality_id=changed["id"])["id"].to_list()
    assert sorted(match["differing_ids"]) == sorted([changed["id"], *users])
    assert match["identical_cells"]["locality_question"] == updates.height


@pytest.mark.parametrize(
    "column", ["evidence", "ground truth", "closed question 2", "endpoint_type"]
)
def test_no_cell_is_copied_through(target, cli, column):
    table = pl.read_parquet(target)
    table[3, column] += " tampered"
    table.write_parquet("tampered.parquet")
    assert cli("medkit-build", "--match", "tampered.parquet", "--out", "out").code == 1
    assert pl.read_parquet("out/medkit.parquet").equals(pl.read_parquet(target))
    cells = json.loads(Path("out/manifest.json").read_bytes())["match"]["identical_cells"]
    assert {name for name, count in cells.items() if count < table.height} == {column}


def test_updates_on_one_side_only(target):
    table = pl.read_parquet(target)
    table[5, "regimen"] = "Unheard-of"
    table.slice(2).write_parquet("fewer.parquet")
    build = build_release(match="fewer.parquet")
    match = build.manifest["match"]
    assert (len(match["only_in_build"]), len(match["only_in_release"])) == (3, 1)
    assert part(build, "medkit")["locality_question"].null_count() == 0


def test_wording_alone_asks_new_facts(target, build_rows):
    results = row(), row(study="S2", condition="Colon cancer", comparator="C", endpoint="")
    build = build_rows(*results, wording=target)
    prompts = part(build, "medkit").select("^.*(question [123m]|generation 1|_question)$")
    assert all(text.startswith("Their {{own}} words.") for column in prompts for text in column)
    assert facts(part(build, "medkit")) == facts(part(build_rows(*results), "medkit"))


def test_prompts_without_a_template_are_refused(target):
    prompts = pl.col("^.*(question [123m]|generation 1|_question)$")
    pl.read_parquet(target).with_columns(
        prompts.str.head(0) + pl.row_index().cast(pl.String)
    ).write_parquet("free.parquet")
    with pytest.raises(MedkitError, match="no fixed template"):
        build_release(wording="free.parquet")


# Fixed text that has braces, and even some of the rows' own values.
FIXED = st.lists(
    st.sampled_from(["OS", "Placebo", "{x}", "{{ y }}", "\\1", "\n", "(", "é", "vs"])
).map(lambda words: f" {' '.join(words)}: ")


@settings(max_examples=40)
@given(st.lists(st.tuples(st.sampled_from(FIELDS), FIXED), min_size=1, max_size=6), FIXED)
def test_any_template_is_recovered(sample, slots, opening):
    pieces = (opening, *(piece for slot in slots for piece in slot))
    rows = part(sample, "updates").select(*FIELDS, text=fill(pieces))
    assert rows.select(fill(recover_template(rows))).to_series().to_list() == rows["text"].to_list()
