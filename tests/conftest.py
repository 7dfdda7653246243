import itertools
import json
import os
import signal
import sys
from types import SimpleNamespace

import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings
from loopback import Server
from support import MARCH, WHOLE, WITH_ABSTRACTS, make_snapshot

from medkit_build import Build, build_release
from medkit_build.base import http
from medkit_build.base.progress import log
from medkit_build.cli import build, evaluate
from medkit_build.sources import pubmed

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
SERVICES = ("MEDKIT_EFETCH_URL", "MEDKIT_DATAVERSE_URL", "MEDKIT_SNAPSHOT_URL", "HF_ENDPOINT")


@pytest.fixture(scope="session")
def nowhere():
    server = Server()
    yield server.url
    server.close()


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The waits between retries, which are noted and not slept."""
    seconds = []
    monkeypatch.setattr(http, "pause", seconds.append)
    return seconds


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch, nowhere):
    """No test touches the user's cache, keys or network."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MEDKIT_CACHE_DIR", str(tmp_path / "cache"))
    for variable in SERVICES:
        monkeypatch.setenv(variable, nowhere)
    for variable in ("NCBI_API_KEY", "OPENAI_API_KEY", "ENTREZ_EMAIL"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setattr(http, "MAX_FAILURES", 2)
    monkeypatch.setattr(pubmed, "INTERVAL", 0)
    monkeypatch.setattr(log, "handlers", [])
    monkeypatch.setattr(log, "propagate", True)


@pytest.fixture
def server(monkeypatch):
    server = Server()
    for variable in SERVICES:
        monkeypatch.setenv(variable, server.url)
    yield server
    server.close()


@pytest.fixture
def cli(monkeypatch, capsys):
    def run(program, *arguments):
        monkeypatch.setattr(sys, "argv", [program, *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            {"medkit-build": build, "medkit-eval": evaluate}[program].main()
        out, err = capsys.readouterr()
        return SimpleNamespace(code=stop.value.code, out=out, err=err)

    return run


@pytest.fixture
def ctrl_c():
    """Presses it, from any thread. A test run in the background would otherwise ignore it."""
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda: os.kill(os.getpid(), signal.SIGINT)
    signal.signal(signal.SIGINT, handler)


@pytest.fixture
def build_rows(tmp_path):
    """Build a snapshot of the given results rows."""
    numbers = itertools.count()

    def run(*results, references=None, stages=(), **options):
        number = next(numbers)
        snapshot = make_snapshot(tmp_path / f"in{number}", results, references, stages)
        options.setdefault("rules", "paper")
        return build_release(snapshot, out=tmp_path / f"out{number}", **options)

    return run


def _shared_build(snapshot, rules):
    """A build that tests only read. It is made once per run, by the first worker that needs it."""

    @pytest.fixture(scope="session")
    def fixture(tmp_path_factory, request):
        if snapshot != "sample" and not snapshot.is_dir():
            pytest.skip("the real HemOnc and PubMed files are absent")
        base = tmp_path_factory.getbasetemp()
        run = base.parent if hasattr(request.config, "workerinput") else base
        folder = run / f"build-{request.fixturename}" / "out"
        with FileLock(run / f"{request.fixturename}.lock"):
            if not folder.exists():
                build_release(snapshot, out=folder, rules=rules, offline=True)
        return Build(folder, json.loads((folder / "manifest.json").read_bytes()))

    return fixture


sample = _shared_build("sample", "paper")
sample_corrected = _shared_build("sample", "corrected")
march = _shared_build(MARCH, "paper")
march_corrected = _shared_build(MARCH, "corrected")
with_abstracts = _shared_build(WITH_ABSTRACTS, "corrected")
whole = _shared_build(WHOLE, "paper")
whole_corrected = _shared_build(WHOLE, "corrected")
