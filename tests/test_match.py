import json
import shutil
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import SAMPLE, claims, part, row

from medkit_build import Build, MedkitError, build_release
from medkit_build.prompts.wording import FIELDS, fill
from medkit_build.release.recover import recover_template


@pytest.fixture(scope="module")
def theirs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("theirs")
    (folder / "_role.j2").write_text("Their {{ '{{' }}own}} words.")
    return build_release(out=folder / "build", seed=5, templates=folder)


@pytest.fixture(scope="module")
def target(theirs):
    """The sample as another program might publish it: other draws, words and orders."""
    folder, table = theirs.folder.parent, part(theirs, "medkit")
    turned = table.with_columns(
        pl.col("pmids").str.split(";").list.reverse().list.join(";"),
        pl.col("evidence").str.split("\n\n").list.reverse().list.join("\n\n"),
    )
    turned.select(reversed(table.columns)).reverse().write_parquet(folder / "theirs.parquet")
    return folder / "theirs.parquet"


def test_every_cell_and_order_is_rebuilt_and_staged(target, cli):
    done = cli("medkit-build", "--match", target, "--out", "out")
    assert (done.code, "Every cell is identical" in done.out) == (0, True)
    assert pl.read_parquet("out/medkit.parquet").equals(pl.read_parquet(target))

    build = Build(Path("out"), {})
    updates = part(build, "updates").sort("id")
    for stage in ("canonicalize", "evidence", "probes", "conflicts", "locality"):
        staged = part(build, f"staging/{stage}").join(updates, "id", "semi").sort("id")
        shared = [name for name in staged.columns if name in updates.columns]
        as_text = pl.col(pl.Date).cast(pl.String)
        assert staged.select(shared).with_columns(as_text).equals(updates.select(shared)), stage
    assert 0 < part(build, "staging/match")["turned"].sum() < updates.height


def test_a_changed_outcome_changes_only_its_update_and_its_users(theirs, target, tmp_path):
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


def test_no_cell_is_copied_through(target, cli):
    table = pl.read_parquet(target)
    columns = ["evidence", "ground truth", "closed question 2", "endpoint_type"]
    for number, column in enumerate(columns, 3):
        table[number, column] += " tampered"
    table.write_parquet("tampered.parquet")
    assert cli("medkit-build", "--match", "tampered.parquet", "--out", "out").code == 1
    assert pl.read_parquet("out/medkit.parquet").equals(pl.read_parquet(target))
    cells = json.loads(Path("out/manifest.json").read_bytes())["match"]["identical_cells"]
    differing = {name: table.height - same for name, same in cells.items() if same < table.height}
    assert differing == dict.fromkeys(columns, 1)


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
    assert claims(part(build, "medkit")) == ["Alphamab > Betanib on OS", "Alphamab > C"]
    assert part(build, "medkit")["evidence"].to_list() == ["Paper 1001.", "Paper 1002."]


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
