"""Nothing stale is reused, and no secret is stored."""

import hashlib
import importlib
import sys
import threading
from functools import cache, partial
from pathlib import Path
from types import SimpleNamespace

import pytest
from known_methods import Constant, Parrot
from loopback import completion
from support import contents

from medkit_build import MedkitError, Selection, compare_experiments, run_experiment, run_model

LATEST = Selection(since="2025-06-01")
# The digest of an option is slow on purpose, and these tests give the same few again and again.
REMEMBERED_DIGEST = cache(hashlib.pbkdf2_hmac)
MINE = """
from my_labels import LABEL

class Mine:
    def integrate(self, batch):
        pass

    def answer(self, prompts):
        return [LABEL] * len(prompts)
"""


@pytest.fixture
def run(sample, monkeypatch):
    monkeypatch.setattr(hashlib, "pbkdf2_hmac", REMEMBERED_DIGEST)
    return partial(run_experiment, sample.folder, out="run", selection=LATEST, probes=["update"])


@pytest.fixture
def served(run, server):
    server.handler = lambda _: completion("superior")
    return partial(run, model="m", base_url=server.url)


def test_a_folder_of_another_run_is_left_alone(run):
    before = contents(run(Constant))
    changes = {
        "seed": {"seed": 1},
        "--by": {"by": "daily"},
        "--retention-every": {"retention_every": 0},
        "option label": {"options": ["label=inferior"]},
        "selection": {"selection": None},
        "selection before": {"selection": Selection(since="2025-06-01", where="year > 2010")},
        "model": {"model": "m"},
        "server": {"base_url": "http://127.0.0.1:1"},
    }
    for name, change in changes.items():
        with pytest.raises(MedkitError, match=f"another {name}.*left alone"):
            run(Constant, **change)
    assert contents(run(Constant, options=["label=superior"], retention_every=2)) == before
    with pytest.raises(MedkitError, match="not an experiment's folder"):
        run(Constant, out="run/controls")


def test_an_option_may_be_infinite_or_restate_a_default_of_none(run):
    class Clipped(Constant):
        def __init__(self, clip=float("inf"), layer: int | None = None):
            super().__init__()

    folder = run(Clipped)
    assert compare_experiments([folder])["runs"][0]["options"] == {"clip": "inf", "layer": None}
    assert run(Clipped, options=["layer=None", "clip=Infinity"]) == folder


def test_a_run_that_got_no_reply_does_not_bar_the_corrected_command(served, nowhere):
    with pytest.raises(MedkitError, match="Check the server"):
        served("none", base_url=nowhere)
    assert compare_experiments([served("none")])["runs"][0]["unanswered"] == 0


@pytest.mark.parametrize(
    ("file", "old", "new", "refused"),
    [
        ("my_method.py", "[LABEL]", "['inferior']", True),
        ("my_labels.py", "superior", "no difference", True),
        ("my_method.py", "pass", "pass  # Nothing yet.", False),
    ],
)
def test_edited_code_is_another_run(run, monkeypatch, file, old, new, refused):
    def fresh():
        importlib.invalidate_caches()
        try:
            return run("my_method:Mine")
        finally:
            del sys.modules["my_method"], sys.modules["my_labels"]

    monkeypatch.syspath_prepend(Path.cwd())
    Path("my_method.py").write_text(MINE)
    Path("my_labels.py").write_text("LABEL = 'superior'")
    before = contents(fresh())
    Path(file).write_text(Path(file).read_text().replace(old, new))
    if refused:
        with pytest.raises(MedkitError, match="another code"):
            fresh()
    else:
        assert contents(fresh()) == before


def typed_in_a_notebook(label):
    names = {"__name__": "notebook"}
    exec(MINE.replace("from my_labels import LABEL", "").replace("LABEL", repr(label)), names)
    return names["Mine"]


def made_by_a_function(label):
    class Made(Constant):
        def __init__(self):
            super().__init__(label)

    return Made


@pytest.mark.parametrize("make", [typed_in_a_notebook, made_by_a_function])
def test_a_class_that_no_file_settles_is_known_by_its_code(run, make):
    assert run(make("superior")) == run(make("superior"))
    with pytest.raises(MedkitError, match="another code"):
        run(make("inferior"))


def test_an_instance_is_known_by_its_state(run):
    def holding(part):
        method = Constant()
        method.part = part
        return method

    assert run(holding(Path("a"))) == run(holding(Path("a")))
    run(holding(threading.Lock()), out="opaque")
    for out, part in (("run", Path("b")), ("opaque", threading.Lock())):
        with pytest.raises(MedkitError, match="another code or state"):
            run(holding(part), out=out)


def test_a_model_of_another_revision_is_neither_resumed_nor_reused(run):
    class Loaded(Constant):
        commit = "a"

        def __init__(self):
            super().__init__()
            self.network = SimpleNamespace(revision=self.commit)

    assert run(Loaded) == run(Loaded)
    Loaded.commit = "b"
    for arguments in ({}, {"out": "other", "pre": "run"}):
        with pytest.raises(MedkitError, match="another model's revision"):
            run(Loaded, **arguments)


def test_a_method_resumes_until_its_own_revision_changes(run):
    class Reading(Constant):
        notes = "a"

        def __init__(self):
            super().__init__()
            self.revision = self.notes

    assert run(Reading) == run(Reading)
    Reading.notes = "b"
    with pytest.raises(MedkitError, match="another code or state"):
        run(Reading)


def test_no_text_or_nested_option_of_a_users_method_reaches_a_file(run):
    class Connected(Constant):
        def __init__(self, db="postgres://u:SECRET@h", rate=0.5, **others):
            super().__init__()

    options = ["accessToken=SECRET", 'headers={"x-api-key": "SECRET"}', "api_key=987654321"]
    folder = run(Connected, options=options, base_url="http://me:SECRET@127.0.0.1/v1?key=SECRET")
    [result] = compare_experiments([folder], report="run/page.html")["runs"]
    assert result["options"]["rate"] == 0.5
    written = b"".join(contents(folder).values())
    assert b"SECRET" not in written and b"987654321" not in written


class Blabbing(Constant):
    def __init__(self, db=None, base_url=None, size: int = 0):
        super().__init__()
        self.db, self.base_url = db, base_url

    def integrate(self, batch):
        raise ConnectionError(f"no way to {self.db} or {self.base_url}, as topSECRET")


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        (Blabbing, {"options": ["db=postgres://u:topSECRET@h"]}, "no way to <hidden>"),
        (Blabbing, {"options": ['db={"x-api-key": ["Bearer topSECRET"]}']}, "no way to"),
        (Blabbing, {"base_url": "http://127.0.0.1:1/v1?key=topSECRET"}, "or <hidden>"),
        (Blabbing("topSECRET"), {}, "no way to <hidden>"),
        (Blabbing, {"options": ["size=topSECRET"]}, "size takes int"),
        (Blabbing, {"options": ["db:topSECRET"]}, "KEY=VALUE"),
        (Blabbing, {"base_url": "http://me:topSECRET/2@127.0.0.1:1/v1"}, "%2F"),
        (Blabbing, {"base_url": "http://me:topSECRET#2@127.0.0.1:1/v1"}, "%23"),
    ],
)
def test_no_secret_reaches_a_message(run, method, arguments, message):
    with pytest.raises(MedkitError, match=message) as failure:
        run(method, **arguments)
    assert "SECRET" not in str(failure.value)
    assert b"SECRET" not in b"".join(contents(Path("run")).values())


def test_pre_is_reused_where_only_the_teaching_differs(served, server, sample):
    served("none", out="none")
    ask = {"base_url": server.url, "model": "m", "selection": LATEST, "probes": ["update"]}
    run_model(sample.folder, out="asked.jsonl", max_tokens=256, **ask)
    server.handler = lambda _: completion("inferior")
    for pre in ("none", "asked.jsonl"):
        options = ["top_k=2", "max_tokens=256"]
        folder = served(
            "memory", out=f"{pre}-2", pre=pre, options=options, base_url=f"{server.url}/"
        )
        assert contents(folder)[Path("pre.jsonl")].count(b"inferior") == 0


def test_pre_of_a_model_that_is_asked_otherwise_is_refused(served, server, sample_corrected):
    served("none", out="none")
    changes = {
        "another max_tokens": {"options": ["max_tokens=50"]},
        "another server": {"base_url": f"{server.url}/other"},
        "another model": {"model": "n"},
        "another context": {"pre": "memory/post.jsonl"},
        "is missing": {"pre": "nowhere"},
    }
    served("memory", out="memory")
    for message, change in changes.items():
        with pytest.raises(MedkitError, match=message):
            served("none", **{"pre": "none"} | change)
    with pytest.raises(MedkitError, match="another question"):
        run_experiment(sample_corrected.folder, Parrot, "run", pre="none")
    assert not Path("run").exists()


def test_pre_of_a_users_method_is_reused_only_if_it_answers_alike(run):
    run(Constant, out="first")
    run(Constant, options=["later=inferior"], pre="first")
    assert Path("run/pre.jsonl").read_bytes() == Path("first/pre.jsonl").read_bytes()
    for method, options in ((Constant, ["label=inferior"]), (Parrot, [])):
        with pytest.raises(MedkitError, match=r"answers \w+:update otherwise"):
            run(method, out="other", options=options, pre="first")
