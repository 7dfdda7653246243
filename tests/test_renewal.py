"""The renewal in docs/build.md, from the March tables to the August ones."""

import base64
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from loopback import Reply
from support import AUGUST, MARCH, ROOT, make_snapshot, needs_data, row

from medkit_build import MedkitError, build_release, diff_releases, read_release


class Hub:
    """Takes an upload, and stores it in `folder`."""

    def __init__(self, url, folder):
        self.url, self.folder = f"{url}/datasets/you/medkit", folder

    def __call__(self, request):
        if request.path.endswith("/preupload/main"):
            files = json.loads(request.body)["files"]
            regular = {"uploadMode": "regular", "shouldIgnore": False}
            return Reply({"files": [{"path": file["path"], **regular} for file in files]})
        if request.path.endswith("/commit/main"):
            for line in map(json.loads, request.body.splitlines()):
                if line["key"] == "file":
                    path = self.folder / line["value"]["path"]
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(base64.b64decode(line["value"]["content"]))
            return Reply({"commitUrl": f"{self.url}/commit/{'0' * 40}", "commitOid": "0" * 40})
        return Reply({"url": self.url})


def documented_commands():
    page = (ROOT / "docs" / "build.md").read_text(encoding="utf-8")
    section = page.partition("## Renew the benchmark")[2].partition("\n## ")[0]
    return "".join(re.findall(r"(?ms)^```console\n(.*?)^```", section)).splitlines()


@needs_data
def test_the_documented_renewal(cli, server, tmp_path, monkeypatch):
    for excerpt in (MARCH, AUGUST):
        shutil.copytree(excerpt, excerpt.name, copy_function=shutil.copyfile)
        Path(excerpt.name).chmod(0o755)
    # The excerpts cover the same trials, so March is made to lack one.
    results = Path(MARCH.name, "study_results.csv")
    results.write_bytes(results.read_bytes().replace(b"ABSOLUTE", b"No such study"))
    server.handler = Hub(server.url, tmp_path / "hub")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
    monkeypatch.setenv("HF_TOKEN", "made-up")
    for feature in ("UPDATE_CHECK", "TELEMETRY", "XET"):
        monkeypatch.setenv(f"HF_HUB_DISABLE_{feature}", "1")

    for command in documented_commands():
        if command.startswith("medkit-"):
            words, differs, _ = command.partition(" || test $? = 1")
            done = cli(*shlex.split(words))
            assert done.code == (1 if differs else 0), done.err
        else:
            subprocess.run(["bash", "-ec", command], check=True)

    changes = diff_releases("output/march", "output/august")
    assert changes["columns"]["context"] == changes["paired"] > 60
    new = {update["id"] for update in changes["added"] + changes["labels_changed"]}
    new -= {update["id"] for update in changes["split"]}
    probes = map(json.loads, Path("output/new/probes.jsonl").read_bytes().splitlines())
    assert {probe["update_id"] for probe in probes} == new
    assert "ABSOLUTE" in {update["study"] for update in changes["added"]} and len(new) < 5

    croissant = json.loads(Path("hub/croissant.json").read_bytes())
    assert croissant["name"] == "medkit-2026-08-28-corrected"
    assert read_release("hub").table.equals(read_release("output/august").table)


@pytest.mark.parametrize("name", ["sample", "v54"])
def test_a_snapshot_name_that_is_also_a_folder_of_tables_is_refused(name):
    make_snapshot(Path(name), [row()])
    with pytest.raises(MedkitError, match=f"Write ./{name} for the folder"):
        build_release(name)


def test_the_default_rules_are_corrected_unless_there_is_something_to_reproduce(cli):
    # The folders have the names of snapshots, from which "./" tells them apart.
    make_snapshot(Path("v54"), [row()])
    assert "Rules: corrected" in cli("medkit-build", "--snapshot", "./v54").out
    assert read_release("output/v54-corrected").table.height == 1

    def rules(**options):
        return build_release("./v54", **options).manifest["rules"]["name"]

    assert rules(match="output/v54-corrected/medkit.csv", out="matched") == "corrected"
    assert rules(match=shutil.copy("matched/medkit.csv", "bare.csv")) == "paper"
    folder = make_snapshot(Path("sample"), [row()])
    (folder / "efficacy.csv").write_text("efficacy_raw,efficacy_std\nLonger OS,Superior\n")
    summary = cli("medkit-build", "--snapshot", "./sample").out
    assert "Rules: paper" in summary and "Verdicts: 1 sound, 0 repeat" in summary
