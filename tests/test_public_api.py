"""A program written against a release keeps working. Each release adds its calls here."""

import inspect
import subprocess
import sys

import pytest
import typer

import medkit_build
from medkit_build.cli import build, evaluate

# The parameters that a doc shows.
SELECTION = "selection=None"
API = {
    "Build": "folder, manifest",
    "Release": "table, updates, folder",
    "Selection": "*, since=None, until=None, strict_dates=False, conflicts='all', dates=None, where=None",
    "audit_release": "release",
    "build_release": "snapshot='sample', *, out=None, rules=None",
    "compare_experiments": "folders",
    "diff_releases": "a, b",
    "explain": "release, query",
    "export_release": f"release, to, out, *, {SELECTION}",
    "iter_batches": f"release, by='weekly', *, {SELECTION}",
    "list_snapshots": "",
    "query_release": "release, query",
    "read_release": "release",
    "run_experiment": f"release, method, out, *, {SELECTION}",
    "run_model": f"release, *, base_url, model, out, {SELECTION}",
    "score_responses": f"release, *, post, {SELECTION}",
    "verify_snapshot": "snapshot='sample'",
}
WINDOW = "since until strict-dates conflicts dates where"
OPTIONS = {
    "": "snapshot out rules seed templates wording match offline allow-missing refresh-evidence "
    "dataset-url version",
    "snapshots": "offline",
    "verify": "snapshot offline update",
    "diff": "json",
    "audit": "json",
    "explain": "",
    "sql": "json",
    "batches": f"by {WINDOW} json",
    "export": f"to out by probe {WINDOW}",
    "run": f"base-url model out context top-k max-tokens concurrency probe {WINDOW}",
    "score": f"pre post judge-url judge-model by concurrency probe unclear items {WINDOW} json",
    "experiment": f"method model base-url option by seed pre out probe {WINDOW}",
    "compare": "format json report figures judge-url judge-model concurrency",
}


def parameters_of(text):
    return inspect.signature(eval(f"lambda {text}: None")).parameters


@pytest.mark.parametrize("name", API)
def test_a_released_call_still_works(name):
    assert name in medkit_build.__all__
    released = parameters_of(API[name])
    today = inspect.signature(getattr(medkit_build, name)).parameters
    by_position = [key for key, p in released.items() if p.kind is p.POSITIONAL_OR_KEYWORD]
    assert list(today)[: len(by_position)] == by_position
    assert all(today[key].kind is not today[key].KEYWORD_ONLY for key in by_position)
    for key, parameter in released.items():
        assert parameter.default in (parameter.empty, today[key].default)
    assert all(today[key].default is not today[key].empty for key in today.keys() - released.keys())


@pytest.mark.parametrize("name", OPTIONS)
def test_a_released_option_still_exists(name):
    root, other = (typer.main.get_command(module.app) for module in (build, evaluate))
    command = {"": root, **root.commands, **other.commands}[name]
    flags = {flag.removeprefix("--") for parameter in command.params for flag in parameter.opts}
    assert set(OPTIONS[name].split()) <= flags


def test_help_loads_no_heavy_library():
    code = "import sys, medkit_build.cli.build, medkit_build.cli.evaluate; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"polars", "duckdb", "requests", "jinja2"} & set(loaded)
