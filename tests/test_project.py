"""The promises of the project as a whole: its API, layers, manual, wheel and stored formats."""

import ast
import inspect
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from support import ROOT, contents

import medkit_build
from medkit_build.cli import build, evaluate

SELECTION = "selection=None, probes=()"
API = {
    "Build": "folder, manifest",
    "Release": "table, updates, folder=None",
    "Selection": "*, since=None, until=None, strict_dates=False, conflicts='all'",
    "audit_release": "release",
    "build_release": "snapshot='sample', *, out=None, rules='paper', seed=42, templates=None, "
    "wording=None, match=None, offline=False, allow_missing=False, refresh_evidence=False",
    "diff_releases": "a, b",
    "explain": "release, query",
    "export_release": f"release, to, out, *, {SELECTION}, by='weekly'",
    "iter_batches": "release, by='weekly', *, selection=None",
    "list_snapshots": "*, offline=False",
    "query_release": "release, query",
    "read_release": "release",
    "run_model": f"release, *, base_url, model, out, context='none', {SELECTION}, concurrency=4, "
    "max_tokens=512, top_k=3",
    "score_responses": f"release, pre, post, *, {SELECTION}, by=(), judge_url=None, "
    "judge_model=None, concurrency=4",
    "verify_snapshot": "snapshot='sample', *, offline=False",
}
WINDOW = "since until strict-dates conflicts"
OPTIONS = {
    "": "snapshot out rules seed templates wording match offline allow-missing refresh-evidence version",
    "snapshots": "offline",
    "verify": "snapshot offline update",
    "diff": "json",
    "audit": "json",
    "explain": "",
    "sql": "json",
    "batches": f"by {WINDOW} json",
    "export": f"to out by probe {WINDOW}",
    "run": f"base-url model out context top-k max-tokens concurrency probe {WINDOW}",
    "score": f"pre post judge-url judge-model by concurrency probe {WINDOW} json",
}
# Each may import only those on earlier lines, and itself.
LAYERS = """
    about errors schema progress
    facts files settings
    rules templating
    wording
    stages sources staging
    release
    evaluate review checks
    ledger
    recipe publish
    build
    verify
    cli
""".strip().splitlines()


def test_the_public_api():
    assert set(medkit_build.__all__) == {*API, "MedkitError", "__version__"}
    for name, expected in API.items():
        parameters = inspect.signature(getattr(medkit_build, name)).parameters.values()
        plain = inspect.Signature([p.replace(annotation=p.empty) for p in parameters])
        assert str(plain) == f"({expected})"


def test_the_options():
    root, other = (typer.main.get_command(module.app) for module in (build, evaluate))
    found = {
        name: " ".join(flag[2:] for p in command.params for flag in p.opts if flag.startswith("--"))
        for name, command in {"": root, **root.commands, **other.commands}.items()
    }
    assert found == OPTIONS


def test_imports_run_downward():
    level = {name: number for number, line in enumerate(LAYERS) for name in line.split()}
    for path in (ROOT / "pipeline").rglob("[a-z]*.py"):
        parts = path.relative_to(ROOT / "pipeline").with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom) and node.level == len(parts):
                assert level[node.module.split(".")[0]] < level[parts[0]], (path, node.module)


def test_help_loads_no_heavy_library():
    code = "import sys, medkit_build.cli.build, medkit_build.cli.evaluate; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"polars", "duckdb", "requests", "jinja2"} & set(loaded)


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name
)
def test_the_manual(page):
    text = page.read_text(encoding="utf-8")
    for link in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / link).exists(), link
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    runners = {"sh": ["bash", "-ec"], "python": [sys.executable, "-c"]}
    for language, code in re.findall(r"(?ms)^```(sh|python)\n(.*?)^```", text):
        subprocess.run([*runners[language], code], env=os.environ | {"PATH": path}, check=True)


def test_a_wheel_builds_outside_the_checkout(sample, tmp_path):
    unwanted = shutil.ignore_patterns(".*", "build", "output", "tests", "*.egg-info", "__pycache__")
    source = shutil.copytree(ROOT, tmp_path / "source", ignore=unwanted)
    pip = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "-q",
        "--no-deps",
        "--no-build-isolation",
        "--no-index",
    ]
    subprocess.run([*pip, "--target", "site", source], check=True)
    shutil.rmtree(source)
    code = "import medkit_build as m; m.build_release(); print(m.__file__)"
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    where = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert where.startswith(str(tmp_path / "site"))
    assert contents(tmp_path / "output" / "sample") == contents(sample.folder)
    for folder in ("templates", "snapshots"):
        shipped, own = (
            {path.relative_to(base) for path in base.rglob("*.*") if path.suffix != ".pyc"}
            for base in (tmp_path / "site" / "medkit_build" / folder, ROOT / folder)
        )
        assert shipped == own


@pytest.fixture
def stored(tmp_path, monkeypatch):
    folder = Path(shutil.copytree(ROOT / "tests" / "fixtures" / "format-1", tmp_path / "stored"))
    monkeypatch.setenv("MEDKIT_CACHE_DIR", str(folder / "cache"))
    return folder


def test_a_stored_build_still_opens(stored):
    folder = stored / "release"
    assert medkit_build.read_release(folder).table.shape == (6, 25)
    assert medkit_build.diff_releases(folder, folder / "medkit.csv")["identical"]
    assert medkit_build.audit_release(folder)["checks"]["polarity"]["count"] == 0
    assert "less is better" in medkit_build.explain(folder, "CLOT")
    assert medkit_build.query_release(folder, "select count(*) from canonicalize").item() == 6
    answers = stored / "responses.jsonl"
    assert medkit_build.score_responses(folder, answers, answers)["probes"]["update"]["n"] == 6
    resumed = medkit_build.run_model(
        folder, base_url="unused", model="m", out=answers, probes=["update"]
    )
    assert resumed == {"asked": 0, "kept": 6}


@pytest.mark.parametrize("snapshot", ["v54", "snapshot"])
def test_a_stored_cache_snapshot_and_rule_file_still_build(stored, monkeypatch, snapshot):
    monkeypatch.chdir(stored)
    options = {"rules": "rules.toml", "match": "published", "offline": True}
    assert medkit_build.build_release(snapshot, out="release", **options).manifest["match"][
        "identical"
    ]
