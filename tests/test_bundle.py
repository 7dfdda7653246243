"""The files that make a build folder a dataset."""

import json
import shutil
from pathlib import Path

import polars as pl
import pytest
from support import build_in, contents, make_snapshot, part, row

from medkit_build import audit_release, build_release
from medkit_build.schema import BENCHMARK_NAMES

DETAIL = ("id", "study", "fold", "support", "verdict")
URL = "https://example.org/medkit"


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    """A user's own tables. Three updates share an operational prompt, and it has two winners."""
    results = [
        row(study="S1"),
        row(study="S2", regimen="Gammamab", efficacy="Shorter OS"),
        row(study="S3", regimen="Deltanib", efficacy="Did not meet primary endpoint"),
        row(study="S4", context="=1+1"),
        row(study="S5", context="=1+1", comparator="Gammamab"),
    ]
    return build_in(tmp_path_factory.mktemp("own"), results, dataset_url=URL)


def croissant_of(build):
    return json.loads((build.folder / "croissant.json").read_bytes())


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


def test_croissant_has_an_address_and_the_responsible_ai_fields(own, sample):
    ours, bundled = croissant_of(own), croissant_of(sample)
    assert ours["url"] == URL != bundled["url"] and bundled["url"].startswith("https://")
    assert "bethgelab" not in bundled["url"]
    assert (ours["rai:hasSyntheticData"], bundled["rai:hasSyntheticData"]) == (False, True)
    assert URL in ours["prov:wasGeneratedBy"]["description"]
    assert len(ours["prov:wasDerivedFrom"]) == 2


def test_the_card_describes_this_build(sample_corrected, cli, tmp_path):
    card = (sample_corrected.folder / "README.md").read_text()
    assert all(f"`{name}`" in card for name in BENCHMARK_NAMES)
    assert f"| Updates | {part(sample_corrected, 'medkit').height} |" in card
    assert "small sample" in card
    command = next(line for line in card.splitlines() if line.startswith("medkit-build "))
    assert "make build SNAPSHOT=2026-03-12" in cli(*command.split()).out
    assert contents(tmp_path / "output" / "sample-corrected") == contents(sample_corrected.folder)


def test_a_release_is_named_and_dated_by_its_data(own, tmp_path):
    undated = own.manifest["release"]
    assert (undated["name"], undated["date"]) == ("medkit-2004-01-15-paper", "2004-01-15")

    snapshot = make_snapshot(tmp_path / "any name", [row()])
    (snapshot / "snapshot.toml").write_text("date = 2026-08-28")
    build = build_release(snapshot, out="dated")
    digest = build.manifest["outputs"]["medkit.csv"][:8]
    cited = ("medkit-2026-08-28-corrected", f"2026.8.28+{digest}", "2026-08-28")
    croissant = croissant_of(build)
    assert (croissant["name"], croissant["version"], croissant["datePublished"]) == cited
    assert tuple(build.manifest["release"].values()) == cited
    assert all(text in (build.folder / "README.md").read_text() for text in cited)


def test_operational_prompts_with_several_winners_are_counted(own):
    for release in (own.folder, own.folder / "medkit.csv"):
        assert audit_release(release)["checks"]["shared_operational"]["count"] == 3
    card = (own.folder / "README.md").read_text()
    assert "3 updates (60%) share that prompt" in card and "one prompt has 2 winners" in card


def test_no_file_names_a_local_path(own):
    local = str(own.folder.parent).encode()
    assert not [name for name, data in contents(own.folder).items() if local in data]
    assert json.loads((own.folder / "manifest.json").read_bytes()) == own.manifest


def test_the_preview_has_every_stratum(sample):
    preview = pl.read_csv(sample.folder / "medkit_sample_100.csv", infer_schema=False)
    table = part(sample, "medkit").with_columns(part(sample, "updates")["group"])
    shown = table.join(preview, ["pmids", "ground truth"], "semi")
    assert (preview.height, shown.height, preview.columns) == (100, 100, list(BENCHMARK_NAMES))
    assert set(shown.select("group", "answer").rows()) == set(
        table.select("group", "answer").rows()
    )


def test_formulas_stay_exact_in_the_benchmark_and_text_in_the_preview(own):
    assert pl.read_csv(own.folder / "medkit.csv")["context"][-1] == "=1+1"
    assert pl.read_csv(own.folder / "medkit_sample_100.csv")["context"][-1] == "'=1+1"
