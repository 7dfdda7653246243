"""The manual's links lead somewhere, and its examples run."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT, part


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


def test_the_readme_counts_the_verdicts_of_the_whole_table(whole):
    verdicts = part(whole, "updates")["verdict"]
    counts = ((verdicts == name).sum() for name in ("sound", "repeat", "relabelled", "dropped"))
    assert " | ".join(f"{count:,}" for count in counts) in (ROOT / "README.md").read_text("utf-8")
