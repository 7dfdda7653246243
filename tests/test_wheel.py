"""The installed package holds all that a build needs."""

import os
import shutil
import subprocess
import sys

from support import ROOT, contents


def test_a_wheel_builds_outside_the_checkout(sample, tmp_path):
    unwanted = shutil.ignore_patterns(".*", "build", "output", "tests", "*.egg-info", "__pycache__")
    source = shutil.copytree(ROOT, tmp_path / "source", ignore=unwanted)
    make = "from setuptools import build_meta; build_meta.build_wheel('..')"
    subprocess.run([sys.executable, "-c", make], cwd=source, check=True, capture_output=True)
    [wheel] = tmp_path.glob("*.whl")
    shutil.unpack_archive(wheel, "site", "zip")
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
