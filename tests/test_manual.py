"""The manual's links lead somewhere, and its examples run."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT, part

PROGRAMS = ("medkit-build", "medkit-eval")
# Bash runs a block, but hands our programs' command lines over, since most of their time is start-up.
HAND_OVER = """
hand_over() { printf '%q ' "$@"; echo; read -r code; return "$code"; }
medkit-build() { hand_over medkit-build "$@"; }
medkit-eval() { hand_over medkit-eval "$@"; }
"""


@pytest.fixture(scope="module")
def first_output(tmp_path_factory):
    """Many pages start with a plain `medkit-build`. The later ones get a copy of what it wrote."""
    return tmp_path_factory.mktemp("manual") / "output"


@pytest.fixture
def run_block(cli, first_output):
    def run_program(words):
        is_plain = words == ["medkit-build"]
        if is_plain and first_output.exists():
            shutil.copytree(first_output, "output", dirs_exist_ok=True)
            return 0
        done = cli(*words)
        if is_plain:
            shutil.copytree("output/sample", first_output / "sample")
        print(done.err, file=sys.stderr)
        return done.code

    def run(code):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(["bash", "-ec", HAND_OVER + code], text=True, **pipes) as shell:
            for line in shell.stdout:
                if line.startswith(PROGRAMS):
                    print(run_program(shlex.split(line)), file=shell.stdin, flush=True)
        assert shell.returncode == 0, code

    return run


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name
)
def test_the_manual(page, run_block):
    text = page.read_text(encoding="utf-8")
    for link in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / link).exists(), link
    for language, code in re.findall(r"(?ms)^```(sh|python)\n(.*?)^```", text):
        run_block(code) if language == "sh" else exec(code, {})


def test_a_command_that_fails_also_fails_its_block(run_block):
    with pytest.raises(AssertionError):
        run_block("medkit-build audit 'no such file'; true")


@pytest.mark.parametrize("program", PROGRAMS)
def test_the_programs_are_installed(program):
    usage = subprocess.check_output([Path(sys.executable).with_name(program), "--help"], text=True)
    assert usage.startswith(f"Usage: {program}")


def test_the_readme_counts_the_verdicts_of_the_whole_table(whole):
    verdicts = part(whole, "updates")["verdict"]
    counts = ((verdicts == name).sum() for name in ("sound", "repeat", "relabelled", "dropped"))
    assert " | ".join(f"{count:,}" for count in counts) in (ROOT / "README.md").read_text("utf-8")
