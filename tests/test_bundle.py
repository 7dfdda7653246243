"""The files that make a build folder a dataset."""

import json
import shutil
from pathlib import Path

import polars as pl
import pytest
from support import contents, part, row

from medkit_build.schema import BENCHMARK_NAMES


def test_datasets_loads_both_configs_offline(sample, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
    import datasets

    table = part(sample, "medkit")
    assert datasets.load_dataset(str(sample.folder), split="train").to_list() == table.to_dicts()
    subset = datasets.load_dataset(str(sample.folder), "conflict_free", split="train")
    assert subset.to_list() == table.remove("conflicting_edit").to_dicts()
    assert len(subset) < table.height


def test_croissant_validates_and_reads_the_records(sample, tmp_path):
    import mlcroissant

    dataset = mlcroissant.Dataset(sample.folder / "croissant.json")
    assert not dataset.metadata.issues.errors | dataset.metadata.issues.warnings
    records = list(dataset.records("medkit"))
    assert len(records[0]) == 25
    assert [r["medkit/ground_truth"].decode() for r in records] == part(sample, "medkit")[
        "ground truth"
    ].to_list()

    copy = Path(shutil.copytree(sample.folder, tmp_path / "copy"))
    part(sample, "medkit").head(3).write_parquet(copy / "medkit.parquet")
    with pytest.raises(mlcroissant.GenerationError):
        list(mlcroissant.Dataset(copy / "croissant.json").records("medkit"))


def test_croissant_has_an_address_and_the_responsible_ai_fields(build_rows, sample):
    url = "https://example.org/medkit"
    own, bundled = (
        json.loads((build.folder / "croissant.json").read_bytes())
        for build in (build_rows(row(), dataset_url=url), sample)
    )
    assert own["url"] == url != bundled["url"] and bundled["url"].startswith("https://")
    assert (own["rai:hasSyntheticData"], bundled["rai:hasSyntheticData"]) == (False, True)
    assert url in own["prov:wasGeneratedBy"]["description"]
    assert len(own["prov:wasDerivedFrom"]) == 2


def test_the_card_describes_this_build(sample_corrected, cli, tmp_path):
    card = (sample_corrected.folder / "README.md").read_text()
    assert all(f"`{name}`" in card for name in BENCHMARK_NAMES)
    assert f"| Updates | {part(sample_corrected, 'medkit').height} |" in card
    assert "small sample" in card
    command = next(line for line in card.splitlines() if line.startswith("medkit-build "))
    assert "make build SNAPSHOT=2026-03-12" in cli(*command.split()).out
    assert contents(tmp_path / "output" / "sample-corrected") == contents(sample_corrected.folder)


def test_no_file_names_a_local_path(build_rows, tmp_path):
    build = build_rows(row())
    assert not [
        name for name, data in contents(build.folder).items() if str(tmp_path).encode() in data
    ]
    assert json.loads((build.folder / "manifest.json").read_bytes()) == build.manifest


def test_the_preview_has_every_stratum(sample):
    preview = pl.read_csv(sample.folder / "medkit_sample_100.csv", infer_schema=False)
    table = part(sample, "medkit").with_columns(part(sample, "updates")["group"])
    shown = table.join(preview, ["pmids", "ground truth"], "semi")
    assert (preview.height, shown.height, preview.columns) == (100, 100, list(BENCHMARK_NAMES))
    assert set(shown.select("group", "answer").rows()) == set(
        table.select("group", "answer").rows()
    )


def test_formulas_stay_exact_in_the_benchmark_and_text_in_the_preview(build_rows):
    folder = build_rows(row(context="=1+1")).folder
    assert pl.read_csv(folder / "medkit.csv")["context"].item() == "=1+1"
    assert pl.read_csv(folder / "medkit_sample_100.csv")["context"].item() == "'=1+1"
