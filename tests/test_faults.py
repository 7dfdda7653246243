"""Whatever goes wrong, the last good output stays whole and the next run works."""

import errno
import os
import resource
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import duckdb
import polars as pl
import pytest
from loopback import efetch
from support import ROOT, contents, make_snapshot, row

from medkit_build import MedkitError, build, build_release, query_release
from medkit_build.release.folder import WRITTEN, replacing_build
from medkit_build.staging import store
from medkit_build.staging.checks import CHECKS

BUILD = Path(sys.executable).with_name("medkit-build")
KILL_A_BUILD = """
import os, signal
import medkit_build.build as build

build.write_bundle = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
build.build_release(out="out", rules="corrected")
"""
KILL_A_SWAP = """
import os, pathlib, shutil, signal, sys
from medkit_build.release.folder import WRITTEN, replacing_build

name, built = sys.argv[1:]
rename = pathlib.Path.rename

def rename_and_die(source, target):
    rename(source, target)
    if name in (source.name, target.name):
        os.kill(os.getpid(), signal.SIGKILL)

pathlib.Path.rename = rename_and_die
with replacing_build(pathlib.Path("out")) as draft:
    shutil.copytree(built, draft, dirs_exist_ok=True, ignore=lambda *_: [WRITTEN])
"""
FORK_AFTER_THE_IMPORT = """
import duckdb, multiprocessing, os, threading

connect, forking = duckdb.connect, threading.Event()
duckdb.connect = lambda **options: forking.wait() and connect(**options)
from medkit_build.base.database import new_cursor

def query():
    return new_cursor().sql("select 1").fetchall()

os.register_at_fork(before=forking.set)
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert pool.apply_async(query).get(timeout=20) == [(1,)]
"""
HOLD_A_DATABASE = """
import duckdb, sys

with duckdb.connect(sys.argv[1]) as held:
    held.execute("create table scratch as select 1")
    print(flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def out(sample, tmp_path):
    folder = Path(shutil.copytree(sample.folder, tmp_path / "out"))
    (folder / "answers.jsonl").write_text("mine")
    return folder


def run_until_killed(*program):
    assert subprocess.run([sys.executable, "-c", *program]).returncode == -signal.SIGKILL


def rebuild(out, built):
    """What a build does to its folder, with the files of a finished one."""
    with replacing_build(out) as draft:
        shutil.copytree(built.folder, draft, dirs_exist_ok=True, ignore=lambda *_: [WRITTEN])


def test_a_kill_at_any_stage(out, monkeypatch):
    """A kill leaves the folder as it is at that moment."""
    good, seen = contents(out), []
    run_until_killed(KILL_A_BUILD)

    def watched(stage):
        return lambda *arguments: seen.append(contents(out) == good) or stage(*arguments)

    stages = ("extract", "canonicalize", "evidence", "probes", "conflicts", "locality")
    for name in (*stages, "write_bundle"):
        monkeypatch.setattr(build, name, watched(getattr(build, name)))
    build_release(out=out)
    assert contents(out) == good and len(seen) > len(stages) and all(seen)
    assert not list(out.parent.glob(".out.draft"))


@pytest.mark.parametrize("rename", [".out.previous", ".out.draft"])
def test_a_kill_during_the_swap(out, sample, sample_corrected, rename):
    good = contents(out)
    run_until_killed(KILL_A_SWAP, rename, sample_corrected.folder)
    rebuild(out, sample)
    assert contents(out) == good


@pytest.mark.parametrize("room", [2_000, 30_000, 400_000, 1_500_000])
def test_a_full_disk(out, cli, monkeypatch, room):
    """In the most room, all fits but the database."""
    good, limits = contents(out), resource.getrlimit(resource.RLIMIT_FSIZE)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        done = cli("medkit-build", "--out", out, "--seed", "1")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (done.code, "free space" in done.err) == (2, True)
    assert contents(out) == good


def test_a_build_after_a_failed_check_has_its_database(tmp_path, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setitem(CHECKS, "extract", {"no row passes": pl.col("part") > 0})
        # A notebook keeps its last error, and with it all that the failed build left open.
        with pytest.raises(MedkitError) as kept:
            build_release(out=tmp_path / "out", rules="corrected")
    build_release(out=tmp_path / "out", rules="corrected")
    assert query_release(tmp_path / "out", "select count(*) > 0 from extract").item()
    assert kept.match("no row passes")


def test_staging_after_a_second_ctrl_c(tmp_path):
    folder, frame, busy = tmp_path / "staging", pl.DataFrame({"a": [1]}), threading.Event()

    def interrupt(*_, **__):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), store.Staging(folder) as staging:
        staging.store("first", frame)
        staging._jobs[0].result()
        staging._writer.submit(busy.wait)
        wait, staging._writer.shutdown = staging._writer.shutdown, interrupt
        interrupt()
    busy.set()
    wait()
    shutil.rmtree(folder)
    with store.Staging(folder) as staging:
        staging.store("second", frame)
        staging.finish()
    with duckdb.connect(folder / store.DATABASE) as database:
        assert database.sql("show tables").fetchall() == [("second",)]


def test_a_pool_that_forks_while_duckdb_starts():
    subprocess.run([sys.executable, "-c", FORK_AFTER_THE_IMPORT], check=True)


def test_two_builds_share_a_cache_and_an_output(server, tmp_path):
    server.handler = efetch
    snapshot = make_snapshot(tmp_path / "in", [row()], documents=False)
    others = [subprocess.Popen([BUILD, "--snapshot", snapshot, "--out", out]) for out in "ab"]
    while not server.requests and others[0].poll() is None:  # Join in while they are at work.
        time.sleep(0.01)
    build_release(snapshot, out="a")
    assert [process.wait() for process in others] == [0, 0]
    assert len(server.requests) == 1
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


def test_staging_held_open_elsewhere(out, cli):
    program = [sys.executable, "-c", HOLD_A_DATABASE, out / "staging" / "staging.duckdb"]
    with subprocess.Popen(program, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline()
        query = cli("medkit-build", "sql", out, "select 1")
        assert (query.code, "Close any program" in query.err) == (2, True)
        build_release(out=out)
    assert query_release(out, "select count(*) > 0 from extract").item()
    with duckdb.connect(out / "staging" / "yours_staging.duckdb") as kept:
        assert kept.execute("from scratch").fetchall() == [(1,)]


@pytest.mark.parametrize("name", ["thesis.txt", "manifest.json"])
def test_a_foreign_folder_is_never_overwritten(tmp_path, name):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / name).write_text("{}")
    for target in (tmp_path / "mine", tmp_path / "mine" / name):
        with pytest.raises(MedkitError, match="not a build folder"):
            build_release(out=target)
    assert contents(tmp_path / "mine") == {Path(name): b"{}"}


def test_a_rebuild_keeps_all_that_is_the_users_and_nothing_stale(tmp_path, sample):
    out = Path(shutil.copytree(ROOT / "tests/fixtures/format-1/release", tmp_path / "out"))
    for name in ("mine.duckdb.wal", "medkit_conflict_free.parquet", "staging/mine.wal"):
        (out / name).write_text("mine")
    out.chmod(0o700)
    build_release(out=out, match=sample.folder)
    rebuild(out, sample)
    for name in ("mine.duckdb.wal", "yours_medkit_conflict_free.parquet", "staging/mine.wal"):
        assert (out / name).read_text() == "mine"
    assert out.stat().st_mode & 0o777 == 0o700
    assert not (out / "staging" / "match.parquet").exists()


@pytest.fixture(params=["today", "format-1", "release-1.1"])
def any_version(request, sample, tmp_path):
    stored = ROOT / "tests" / "fixtures" / request.param / "release"
    folder = shutil.copytree(
        sample.folder if request.param == "today" else stored, tmp_path / "out"
    )
    for path in folder.rglob("*"):
        os.utime(path, (1e9, 1e9))
    return folder


def edit(path):
    path.write_bytes(path.read_bytes() + b"\n ")
    return path.read_bytes()


@pytest.mark.parametrize("name", ["README.md", "ATTRIBUTION.md", "LICENSE", "croissant.json"])
def test_a_rebuild_over_an_edited_card_is_refused(any_version, name):
    edit(any_version / name)
    before = contents(any_version)
    with pytest.raises(MedkitError, match=f"{name} has changed"):
        build_release(out=any_version)
    assert contents(any_version) == before


def test_a_rebuild_sets_other_edited_files_aside(any_version, sample):
    names = ("medkit.csv", "medkit_sample_100.csv", "report.html", "manifest.json")
    edited = {name: edit(any_version / name) for name in names}
    rebuild(any_version, sample)
    assert {name: (any_version / f"yours_{name}").read_bytes() for name in names} == edited
    assert not list(any_version.rglob("yours_*.parquet"))


def test_an_older_card_is_kept_even_if_copying_hid_the_edit(tmp_path, sample):
    out = shutil.copytree(ROOT / "tests/fixtures/release-1.1/release", tmp_path / "out")
    edited = edit(out / "README.md")
    (out / "manifest.json").touch()
    rebuild(out, sample)
    assert (out / "yours_README.md").read_bytes() == edited


def test_the_working_folder_is_never_replaced(out, monkeypatch):
    monkeypatch.chdir(out / "staging")
    for target in (".", ".."):
        with pytest.raises(MedkitError, match="holds the working folder"):
            build_release(out=target)


def test_a_complete_cache_may_be_read_only(tmp_path, monkeypatch):
    stored = Path(shutil.copytree(ROOT / "tests/fixtures/format-1", tmp_path / "stored"))
    monkeypatch.setenv("MEDKIT_CACHE_DIR", str(stored / "cache"))
    before = {path: path.stat().st_ino for path in stored.rglob("*")}
    # Permissions do not bind root, which may be running this test.
    open_file = os.open

    def read_only(path, flags, *more, **options):
        if str(path).startswith(str(stored)) and flags & (os.O_WRONLY | os.O_RDWR):
            raise OSError(errno.EROFS, "Read-only file system", path)
        return open_file(path, flags, *more, **options)

    monkeypatch.setattr(os, "open", read_only)
    assert build_release(
        "v54", rules=stored / "rules.toml", wording="published", offline=True
    ).manifest["statistics"]["updates"]
    assert {path: path.stat().st_ino for path in stored.rglob("*")} == before


def test_a_misspelt_pin_is_an_error(tmp_path):
    folder = make_snapshot(tmp_path / "in", [row()])
    (folder / "snapshot.toml").write_text(f'[sha256]\n"ref.csv" = "{"0" * 64}"')
    with pytest.raises(MedkitError, match=r"pins ref\.csv.*refs\.csv"):
        build_release(folder)


def test_an_error_of_polars_is_a_message(monkeypatch):
    def stage(*_):
        raise pl.exceptions.ComputeError("Compiled regex exceeds size limit")

    monkeypatch.setattr(build, "with_reading", stage)
    with pytest.raises(MedkitError, match="size limit"):
        build_release()


def test_a_failure_is_one_message(cli):
    for arguments in (
        ["--snapshot", "nowhere"],
        ["--rules", "nothing"],
        ["--seed", "1", "verify"],
        ["--out", ""],  # as from a shell variable that is not set
        ["audit", "."],
    ):
        failed = cli("medkit-build", *arguments)
        assert (failed.code, failed.out, failed.err.count("\n")) == (2, "", 1)
