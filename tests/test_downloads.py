"""The pinned snapshot and Dataverse, each played by a loopback server."""

import hashlib
import shutil
from pathlib import Path

import pytest
from loopback import Reply, efetch, failing_proxy
from support import MARCH, SAMPLE, needs_data, part

from medkit_build import MedkitError, build_release, list_snapshots
from medkit_build.sources import snapshot
from medkit_build.sources.pubmed import fetch_records

TABLES = {"study_results.csv": 1, "refs.csv": 2, "indications.csv": 3}


@pytest.fixture
def pinned(server, tmp_path, monkeypatch):
    """A known snapshot, `small`, whose files are the sample's."""
    settings = tmp_path / "known" / "small" / "snapshot.toml"
    settings.parent.mkdir(parents=True)
    settings.write_text(
        f'url = "{server.url}"\nfiles = {[*TABLES, "docs.csv"]}\ndocuments_complete = true\n'
    )
    monkeypatch.setattr(snapshot, "KNOWN", tmp_path / "known")
    server.handler = lambda request: Reply((SAMPLE / request.path[1:]).read_bytes())
    return settings


class Dataverse:
    """Two items a page, and downloads by way of a redirect."""

    def __init__(self):
        self.files = [self.entry(9, "other.csv", b""), self.entry(8, "../../refs.csv", b"")]
        self.files += [
            self.entry(n, name, (SAMPLE / name).read_bytes()) for name, n in TABLES.items()
        ]
        self.versions = [{"versionState": "DRAFT"}] + [
            {
                "versionState": "RELEASED",
                "versionNumber": n,
                "versionMinorNumber": 0,
                "releaseTime": "2026-08-28T00:00:00Z",
            }
            for n in (9, 53, 54)
        ]

    @staticmethod
    def entry(number, name, content):
        checksum = {"type": "MD5", "value": hashlib.md5(content).hexdigest()}
        file = {"id": number, "filename": name.replace(".csv", ".tab"), "checksum": checksum}
        return {
            "directoryLabel": "Tables",
            "dataFile": file | {"originalFileName": name, "originalFileSize": len(content)},
        }

    def __call__(self, request):
        if request.method == "POST":
            return efetch(request)
        assert request.headers["User-Agent"].startswith("medkit-build/")
        if request.path.startswith("/storage/"):
            name = next(name for name, n in TABLES.items() if request.path == f"/storage/{n}")
            return Reply((SAMPLE / name).read_bytes())
        if request.path.startswith("/api/access/"):
            assert request.query == {"format": "original"}
            return Reply(
                status=303, headers={"Location": f"/storage/{request.path.rpartition('/')[2]}"}
            )
        items = self.versions if request.path.endswith("/versions") else self.files
        if items is self.files and "/54.0/" not in request.path:
            return Reply({"status": "ERROR", "message": "Dataset version not found"}, 404)
        offset = int(request.query["offset"])
        return Reply({"status": "OK", "data": items[offset : offset + 2]})


@pytest.fixture
def dataverse(server):
    server.handler = Dataverse()
    return server.handler


def fetched(name, offline=False):
    """The bytes of each table that a build would read."""
    files = snapshot.open_snapshot(name, offline).files
    return {table: path.read_bytes() for table, path in files.items()}


def cached_tables():
    return sorted(path.name for path in Path("cache").rglob("*.csv"))


@needs_data
def test_the_real_snapshot_downloads_once_and_never_asks_pubmed(server, march):
    server.handler = lambda request: Reply((MARCH / request.path[1:]).read_bytes())
    build = build_release("2026-03-12")
    assert fetched("2026-03-12") == fetched("2026-03-12", offline=True)
    assert [request.method for request in server.requests] == ["GET"] * 6
    assert part(build, "medkit").equals(part(march, "medkit"))
    assert build.folder == Path("output/2026-03-12")


@pytest.mark.parametrize(
    "reply",
    [
        Reply("<!doctype html><title>Sign in</title>"),
        Reply("version https://git-lfs.github.com/spec/v1\noid sha256:0\n"),
        Reply("404: Not Found", 404),
        Reply((SAMPLE / "study_results.csv").read_bytes(), cut_off=True),
    ],
)
def test_a_bad_download_never_enters_the_cache(pinned, server, reply):
    server.script = [reply] * 3
    with pytest.raises(MedkitError, match=r"study_results\.csv"):
        build_release("small")
    assert cached_tables() == []
    server.script = []
    assert fetched("small") == fetched(SAMPLE)


def test_pins_are_enforced_and_reported(pinned):
    text = pinned.read_text() + '[sha256]\n"refs.csv" = "{}"'
    pinned.write_text(text.format("0" * 64))
    with pytest.raises(MedkitError, match="not the pinned 000"):
        build_release("small")
    pinned.write_text(text.format(hashlib.sha256((SAMPLE / "refs.csv").read_bytes()).hexdigest()))
    inputs = snapshot.open_snapshot("small", offline=False).manifest_entry["inputs"]
    assert [name for name, file in inputs.items() if file["pinned"]] == ["refs.csv"]


def test_latest_from_dataverse(dataverse, server):
    build = build_release("latest")
    origin = build.manifest["snapshot"]
    assert (origin["name"], origin["dataverse"]["version"]) == ("v54", "54.0")
    assert (
        origin["dataverse"]["checksums"]["refs.csv"] == dataverse.files[3]["dataFile"]["checksum"]
    )
    assert cached_tables() == sorted(TABLES)
    assert part(build, "medkit")["evidence"].str.starts_with("Title ").all()
    asked = len(server.requests)
    assert snapshot.open_snapshot("v54", offline=False).manifest_entry == origin
    assert fetched("latest", offline=True) == fetched("v54")
    assert len(server.requests) == asked
    assert list_snapshots().select("snapshot", "state").rows() == [
        ("2026-03-12", "not downloaded"),
        ("sample", "bundled"),
        ("v54", "cached"),
        ("v53", "not downloaded"),
        ("v9", "not downloaded"),
    ]


def test_a_wrong_checksum_passes_only_with_the_listed_size(dataverse, caplog):
    file = dataverse.files[2]["dataFile"]
    file["checksum"]["value"] = "0"
    file["originalFileSize"] += 1
    with pytest.raises(MedkitError, match="Dataverse lists 0"):
        build_release("v54")
    file["originalFileSize"] -= 1
    fetched("v54")
    assert "unverified" in caplog.text


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (Reply({"message": "required Guestbook response for guestbookID 5"}, 400), "Guestbook"),
        (
            Reply("<html><h1>Forbidden by the firewall</h1></html>", 403),
            "Forbidden by the firewall",
        ),
    ],
)
def test_a_refusal_shows_its_reason_and_the_way_round(dataverse, server, reply, reason):
    server.handler = lambda request: reply if "/access/" in request.path else dataverse(request)
    with pytest.raises(MedkitError, match=f"{reason}.*--snapshot FOLDER"):
        build_release("v54")
    assert sum("/access/" in request.path for request in server.requests) == 1


def test_unknown_version_and_missing_table(dataverse):
    with pytest.raises(MedkitError, match="version not found"):
        build_release("v99")
    del dataverse.files[3]
    with pytest.raises(MedkitError, match="no references table"):
        build_release("v54")


def test_snapshots_are_listed_without_dataverse(cli):
    listed = cli("medkit-build", "snapshots")
    assert (listed.code, "sample" in listed.out, "not listed" in listed.err) == (0, True, True)


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:20] + b"??" + data[22:]])
def test_every_damaged_cache_file_is_fetched_again(dataverse, tmp_path, damage):
    def inputs(offline=False):
        tables = fetched("v54", offline)
        records = fetch_records([1001, 1002], offline=offline, allow_missing=False, refresh=False)
        return tables, records.rows()

    good = inputs()
    shutil.copytree("cache", "whole")
    files = [path for path in Path("cache").rglob("*") if path.is_file() and path.stat().st_size]
    for chosen in ("*.csv", "*.sha256", "pubmed/*.gz", "*.gz"):
        shutil.copytree("whole", "cache", dirs_exist_ok=True)
        for path in (path for path in files if path.match(chosen)):
            path.write_bytes(damage(path.read_bytes()))
        with pytest.raises(MedkitError, match="--offline"):
            inputs(offline=True)
        assert inputs() == good


def test_a_per_minute_limit_that_names_no_wait_is_outwaited(pinned, server, waits):
    serve = server.handler
    server.handler = lambda request: Reply("slow down", 429) if sum(waits) < 61 else serve(request)
    assert fetched("small") == fetched(SAMPLE)


@pytest.mark.parametrize("scheme", ["socks5", "socks5h", "http", "gopher"])
def test_a_proxy_that_fails_is_named(pinned, monkeypatch, scheme):
    with (
        failing_proxy(monkeypatch, f"{scheme}://me:secret@") as proxy,
        pytest.raises(MedkitError, match=f"through the proxy {scheme}://{proxy} ") as error,
    ):
        build_release("small")
    assert "secret" not in str(error.value)
