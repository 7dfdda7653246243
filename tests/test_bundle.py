"""The files that make a build folder a dataset."""

import json
import shutil
from pathlib import Path

import polars as pl
import pytest
from support import contents, make_snapshot, part, row

from medkit_build import audit_release, build_release
from medkit_build.schema import BENCHMARK_NAMES

DETAIL = ("id", "study", "fold", "support", "verdict")


def test_datasets_loads_every_config_offline(sample, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
    import datasets

    table = part(sample, "medkit")
    assert datasets.load_dataset(str(sample.folder), split="train").to_list() == table.to_dicts()
    subset = datasets.load_dataset(str(sample.folder), "conflict_free", split="train")
    assert subset.to_list() == table.remove("conflicting_edit").to_dicts()
    assert len(subset) < table.height
    detailed = datasets.load_dataset(str(sample.folder), "detailed", split="train")
    assert detailed.to_list() == table.hstack(part(sample, "updates").select(DETAIL)).to_dicts()


def test_croissant_validates_and_reads_the_records(sample, tmp_path):
    import mlcroissant

    dataset = mlcroissant.Dataset(sample.folder / "croissant.json")
    assert not dataset.metadata.issues.errors | dataset.metadata.issues.warnings
    records = list(dataset.records("medkit"))
    assert len(records[0]) == 25
    assert [r["medkit/ground_truth"].decode() for r in records] == part(sample, "medkit")[
        "ground truth"
    ].to_list()

    assert dataset.metadata.ctx.conforms_to == mlcroissant._src.core.context.CroissantVersion.V_1_1
    detailed = list(dataset.records("medkit_detailed"))
    assert len(detailed[0]) == 25 + len(DETAIL)
    verdicts = [record["medkit_detailed/verdict"].decode() for record in detailed]
    assert verdicts == part(sample, "updates")["verdict"].to_list()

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
    assert "bethgelab" not in bundled["url"]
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


def test_a_release_is_named_and_dated_by_its_data(tmp_path):
    snapshot = make_snapshot(tmp_path / "any name", [row()])
    first = build_release(snapshot, out="first").manifest["release"]
    assert (first["name"], first["date"]) == ("medkit-2000-01-15-corrected", "2000-01-15")

    (snapshot / "snapshot.toml").write_text("date = 2026-08-28")
    build = build_release(snapshot, out="dated")
    digest = build.manifest["outputs"]["medkit.csv"][:8]
    cited = ("medkit-2026-08-28-corrected", f"2026.8.28+{digest}", "2026-08-28")
    croissant = json.loads((build.folder / "croissant.json").read_bytes())
    assert (croissant["name"], croissant["version"], croissant["datePublished"]) == cited
    assert tuple(build.manifest["release"].values()) == cited
    assert all(text in (build.folder / "README.md").read_text() for text in cited)


def test_operational_prompts_with_several_winners_are_counted(build_rows):
    build = build_rows(
        row(study="S1"),
        row(study="S2", regimen="Gammamab", efficacy="Shorter OS"),
        row(study="S3", regimen="Deltanib", efficacy="Did not meet primary endpoint"),
        row(study="S4", context="Neoadjuvant therapy"),
        row(study="S5", context="Neoadjuvant therapy", comparator="Gammamab"),
    )
    for release in (build.folder, build.folder / "medkit.csv"):
        assert audit_release(release)["checks"]["shared_operational"]["count"] == 3
    card = (build.folder / "README.md").read_text()
    assert "3 updates (60%) share that prompt" in card and "one prompt has 2 winners" in card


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
