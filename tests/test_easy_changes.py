"""A new probe, detail column or context is one entry in one table."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
from loopback import completion
from support import ROOT

ENTRIES = {
    "probes.py": (
        "PROBES = (\n",
        'Probe("again", "Once more", "the same once more", "closed question 4", LABEL),\n',
    ),
    "schema.py": (
        "UPDATES = (\n",
        'Column("kind", "The class of the endpoint", optional=True, source="endpoint_class"),\n',
    ),
    "evaluate/asking/__init__.py": ("CONTEXTS = {\n", '"hint": "mine:hint",\n'),
}


def test_each_change_touches_one_place(sample, server):
    package = Path(shutil.copytree(ROOT / "pipeline", "medkit_build"))
    for folder in ("templates", "snapshots"):
        shutil.copytree(ROOT / folder, package / folder)
    for name, (table, entry) in ENTRIES.items():
        before, _, after = (package / name).read_text().partition(f"\n{table}")
        end = after.index("\n)\n" if "(" in table else "\n}\n")
        (package / name).write_text(f"{before}\n{table}{after[:end]}\n{entry}{after[end:]}")
    (package / "templates/probes/again.j2").write_text("Again: {{ regimen }}?")
    Path("mine.py").write_text("def hint(*_): return lambda probe: ['Think.']")

    def command(program, *arguments):
        code = f"from medkit_build.cli.{program} import main; main()"
        return subprocess.check_output(
            [sys.executable, "-c", code, *map(str, arguments)], text=True
        )

    command("build", "--out", "out")
    assert pl.read_parquet("out/medkit.parquet").width == 25
    assert pl.read_parquet("out/updates.parquet")["kind"].count() > 0
    assert "No differences" in command("build", "diff", "out", sample.folder / "medkit.csv")
    server.handler = lambda _: completion("superior")
    options = f"--base-url {server.url} --model m --since 2024-01-01 --out a.jsonl"
    command("evaluate", "run", "out", "--probe", "again", "--context", "hint", *options.split())
    assert server.requests[0].prompt.startswith("Evidence:\nThink.\n\nAgain: ")
    assert json.loads(Path("a.jsonl").read_text().splitlines()[0])["id"].endswith(":again")
    assert "bm25|hint" in command("evaluate", "run", "--help")
