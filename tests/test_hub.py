"""The published benchmark, from a loopback server that plays the Hugging Face Hub."""

import hashlib

import pytest
from huggingface_hub import close_session
from huggingface_hub.utils import _http
from loopback import Reply, failing_proxy
from support import part

from medkit_build import MedkitError, read_release
from medkit_build.release.read import release_files

COMMIT = "a" * 40
CARD = """---
configs:
- config_name: other
  data_files: data/train-other.parquet
- config_name: default
  data_files:
  - split: test
    path: data/train-other.parquet
  - split: train
    path: {}
---
"""


@pytest.fixture
def hub(server, monkeypatch, tmp_path, waits):
    """The repository's files, by name."""
    files = {}
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
    monkeypatch.setenv("HF_TOKEN", "hf_not_a_real_token")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    monkeypatch.setattr(_http.time, "sleep", waits.append)

    def handler(request):
        if request.path == "/api/datasets/bethgelab/MedKIT" and files:
            return Reply({"sha": COMMIT, "siblings": [{"rfilename": name} for name in files]})
        name = request.path.removeprefix(f"/datasets/bethgelab/MedKIT/resolve/{COMMIT}/")
        if name not in files:
            return Reply("Not Found", 404)
        etag = hashlib.sha256(files[name]).hexdigest()
        return Reply(files[name], headers={"X-Repo-Commit": COMMIT, "ETag": f'"{etag}"'})

    server.handler = handler
    return files


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_the_card_says_which_file_is_the_benchmark(hub, server, sample, suffix):
    hub["README.md"] = CARD.format(f"data/full*.{suffix}").encode()
    hub[f"data/full.{suffix}"] = (sample.folder / f"medkit.{suffix}").read_bytes()
    hub["data/train-other.parquet"] = hub[f"data/full/old.{suffix}"] = b"something else"
    assert read_release("published").table.equals(part(sample, "medkit"))
    assert {r.headers.get("authorization") for r in server.requests} == {
        "Bearer hf_not_a_real_token"
    }
    server.requests.clear()
    assert release_files("published", offline=False) == release_files("published", offline=True)
    assert server.requests == []


@pytest.mark.parametrize(
    "config",
    [
        "{data_files: d/b.csv}",
        "{data_files: [b.csv], data_dir: d}",
        "{data_files: {test: d/a.csv, train: [d/b.csv]}}",
        "{config_name: main, default: true, data_files: [{split: train, path: [d/b.*]}]}",
    ],
)
def test_every_way_to_name_the_train_split(hub, sample, config):
    hub["README.md"] = (
        f"---\nconfigs: [{{config_name: x, data_files: d/a.csv}}, {config}]\n---\n".encode()
    )
    hub["d/a.csv"], hub["d/b.csv"] = b"other", (sample.folder / "medkit.csv").read_bytes()
    assert [path.read_bytes() for path in release_files("published", False)] == [hub["d/b.csv"]]


@pytest.mark.parametrize("mark", ["false", "true"])
def test_a_card_without_one_default_config_is_not_guessed_at(hub, sample, mark):
    configs = [f"{{config_name: {name}, default: {mark}, data_files: {name}.csv}}" for name in "ab"]
    hub["README.md"] = f"---\nconfigs: [{', '.join(configs)}]\n---\n".encode()
    hub["a.csv"] = hub["b.csv"] = (sample.folder / "medkit.csv").read_bytes()
    with pytest.raises(MedkitError, match=r"several configs.*in place of `published`"):
        read_release("published")


def test_the_rate_limit_is_outwaited(hub, server, sample, waits):
    hub["data/train-00000-of-00001.parquet"] = (sample.folder / "medkit.parquet").read_bytes()
    server.script = [Reply("slow down", 429, {"RateLimit": '"api";r=0;t=200'})]
    assert read_release("published").table.height == sample.manifest["statistics"]["updates"]
    assert max(waits) >= 200


def test_failures_name_the_way_round(hub):
    with pytest.raises(MedkitError, match=r"404.*in place of `published`"):
        read_release("published")
    hub["a.parquet"] = hub["b.parquet"] = b"<html>"
    with pytest.raises(MedkitError, match="Cannot tell which"):
        read_release("published")
    hub["README.md"] = CARD.format("a.parquet").encode()
    with pytest.raises(MedkitError, match="nothing was cached"):
        read_release("published")


def test_a_proxy_that_fails_is_named(hub, monkeypatch):
    with failing_proxy(monkeypatch, "socks5://") as proxy:
        close_session()  # The Hub's client reads the environment once.
        with pytest.raises(MedkitError, match=f"through the proxy socks5://{proxy}"):
            read_release("published")
    close_session()
