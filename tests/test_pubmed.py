import itertools
import socket
from functools import partial

import polars as pl
import pytest
from loopback import Reply, article, article_set, efetch
from lxml import etree
from support import DATA, make_snapshot, needs_data, part, reasons, row

from medkit_build import MedkitError, audit_release, build_release
from medkit_build.base import http
from medkit_build.sources import pubmed
from medkit_build.sources.pubmed_xml import parse_reply
from medkit_build.staging.checks import CHECKS

fetch = partial(pubmed.fetch_records, offline=False, allow_missing=False, refresh=False)
ENVELOPE = '<?xml version="1.0" ?><eFetchResult><ERROR>{}</ERROR></eFetchResult>'
TYPES = "<PublicationTypeList><PublicationType>{}</PublicationType></PublicationTypeList>"
WHOLE = article_set(article(1))


@pytest.fixture
def entrez(server):
    server.handler = efetch
    return server


@pytest.fixture
def snapshot(tmp_path):
    return make_snapshot(tmp_path / "in", [row(), row(study="S2")], documents=False)


def only(*parts, **options):
    [record] = parse_reply(article_set(article(1, *parts, **options)).encode())
    return record


@needs_data
def test_real_replies(server):
    paths = sorted((DATA / "pubmed-xml").glob("*.xml"))
    records = [record for path in paths for record in etree.parse(path).getroot()]
    pmids = [int(record.findtext("*/PMID")) for record in records]
    server.handler = lambda _: Reply(
        article_set(*(etree.tostring(r, encoding="unicode") for r in records))
    )
    documents = dict(fetch(pmids).select("pmid", "doc").rows())
    assert all(documents.values())
    assert "<i>TERT</i>" in documents[27797938]
    assert "<u><</u>4.5" in documents[28775130]
    assert len(documents[20301577]) > 1000  # a book
    assert sorted(r.pmid for path in paths for r in parse_reply(path.read_bytes())) == sorted(pmids)


def test_a_document_is_title_and_sections():
    abstract = (
        '<Abstract><AbstractText Label="AIM">P&lt;0.05 in m<sup>2</sup> here.</AbstractText>'
        "<AbstractText>Done.</AbstractText><CopyrightInformation>(c)</CopyrightInformation></Abstract>"
    )
    other = "<OtherAbstract><AbstractText>Fertig.</AbstractText></OtherAbstract>"
    assert (
        only("<i>X</i> wins.", abstract, other).doc
        == "<i>X</i> wins. P<0.05 in m<sup>2</sup> here. Done."
    )
    assert only("[Not Available].", "<VernacularTitle>Titel.</VernacularTitle>").doc == "Titel."
    assert only("").doc is None


@pytest.mark.parametrize(
    ("kind", "link", "retracted"),
    [
        ("Retracted Publication", "Cites", True),
        ("Journal Article", "RetractionIn", True),
        ("Retraction Notice", "RetractionOf", False),
    ],
)
def test_retraction(kind, link, retracted):
    record = only(
        inside=TYPES.format(kind),
        after=f'<CommentsCorrectionsList><CommentsCorrections RefType="{link}"><PMID>9</PMID>'
        "</CommentsCorrections></CommentsCorrectionsList>",
    )
    assert (record.pmid, record.retracted) == (1, retracted)


def test_entities_are_never_expanded(tmp_path):
    (tmp_path / "own.txt").write_text("private")
    for entity in ('"text"', f'SYSTEM "{(tmp_path / "own.txt").as_uri()}"'):
        with pytest.raises(http.BrokenReply, match="entities"):
            parse_reply(article_set(article(1, "&e;"), subset=f" [<!ENTITY e {entity}>]").encode())


def test_batches_are_posted_paced_and_cached(entrez, monkeypatch):
    monkeypatch.setenv("NCBI_API_KEY", "k3y")
    monkeypatch.setenv("ENTREZ_EMAIL", "me@example.org")
    pmids = list(range(1, 451))
    assert fetch(pmids)["doc"].to_list() == [f"Title {pmid}." for pmid in pmids]
    assert [(r.method, r.form["id"].count(",") + 1) for r in entrez.requests] == [
        ("POST", 200)
    ] * 2 + [("POST", 50)]
    assert (
        entrez.requests[0].form.items()
        >= {"api_key": "k3y", "email": "me@example.org", "retmode": "xml"}.items()
    )
    assert all(b.time - a.time >= 0.1 for a, b in itertools.pairwise(entrez.requests))
    fetch(pmids)
    assert len(entrez.requests) == 3


@pytest.mark.parametrize(
    "failure",
    [
        Reply({"error": "API rate limit exceeded"}, 429),
        Reply("slow down", 429, {"Retry-After": "whenever"}),
        Reply("<html>Bad Gateway</html>", 502),
        Reply(ENVELOPE.format("External viewer error: Status: Timeout"), 400),
        Reply(ENVELOPE.format("Failed to connect to PubOne")),
        Reply(article_set(article(2), "<ERROR>Status: Timeout</ERROR>")),
        Reply(article_set(article(2))),
        Reply(WHOLE, cut_off=True),
        Reply(WHOLE[:-10]),
        Reply(""),
    ],
)
def test_passing_failures_are_retried(entrez, failure):
    entrez.script = [failure]
    assert fetch([1])["doc"].item() == "Title 1."
    assert len(entrez.requests) == 2


def test_retry_after_is_honoured(entrez, waits):
    entrez.script = [Reply("", 429, {"Retry-After": 7})]
    fetch([1])
    assert 7 in waits


def test_a_refusal_is_not_retried_and_hides_the_key(entrez, monkeypatch):
    monkeypatch.setenv("NCBI_API_KEY", "s3cret-key")
    entrez.script = [Reply({"error": "API key invalid", "api-key": "s3cret-key"}, 400)]
    with pytest.raises(MedkitError, match="API key invalid") as error:
        fetch([1])
    assert "s3cret" not in str(error.value)
    assert len(entrez.requests) == 1


def test_an_oversized_reply_is_refused(entrez, monkeypatch):
    monkeypatch.setattr(http, "MAX_REPLY_BYTES", 50)
    with pytest.raises(MedkitError, match="over the limit"):
        fetch([1])


def test_an_interrupted_fetch_resumes(entrez):
    entrez.handler = lambda request: (
        efetch(request) if len(entrez.requests) == 1 else Reply("", 503)
    )
    with pytest.raises(MedkitError, match="--allow-missing"):
        fetch(range(1, 251))
    entrez.handler = efetch
    assert fetch(range(1, 251))["doc"].null_count() == 0
    assert entrez.requests[-1].form["id"] == ",".join(map(str, range(201, 251)))


def test_unknown_and_placeholder_pmids_are_rejects(entrez, tmp_path):
    entrez.handler = partial(efetch, unknown={2})
    references = [
        (f"S{n}", "Melanoma", pmid, "2001-01-01") for n, pmid in enumerate((1, 2, 9999999991))
    ]
    folder = make_snapshot(
        tmp_path / "in", [row(study=f"S{n}") for n in range(3)], references, documents=False
    )
    assert reasons(build_release(folder)) == {
        2: "no document: unknown to PubMed",
        3: "no document: placeholder PMID",
    }
    assert fetch([1, 2])["status"].to_list() == ["from PubMed", "unknown to PubMed"]
    assert [request.form["id"] for request in entrez.requests] == ["1,2", "2"]


def test_an_unknown_is_asked_for_again_and_never_replaces_a_record(entrez):
    entrez.script = [Reply(article_set())]
    assert fetch([1])["status"].item() == "unknown to PubMed"
    entrez.script = [Reply("", 500)] * 3
    assert fetch([1])["status"].item() == "unknown to PubMed"
    assert fetch([1])["doc"].item() == "Title 1."
    entrez.script = [Reply(article_set())]
    assert (
        fetch([1], refresh=True)["doc"].item()
        == fetch([1], offline=True)["doc"].item()
        == "Title 1."
    )


def test_an_empty_reply_to_a_whole_batch_is_a_failure(entrez):
    entrez.handler = lambda _: Reply(article_set())
    with pytest.raises(MedkitError, match="none of the records"):
        fetch(range(1, 50))


def test_an_outage_shrinks_a_build_only_if_allowed(entrez, snapshot):
    fetch([1001])
    entrez.handler = lambda _: Reply("", 500)
    with pytest.raises(MedkitError, match="failed on every try"):
        build_release(snapshot)
    assert reasons(build_release(snapshot, allow_missing=True)) == {2: "no document: not fetched"}


def test_a_failed_check_stops_the_build_before_any_download(entrez, snapshot, monkeypatch):
    monkeypatch.setitem(CHECKS, "canonicalize", {"never holds": pl.col("id") != ""})
    with pytest.raises(MedkitError, match="never holds"):
        build_release(snapshot)
    assert entrez.requests == []


def test_offline_opens_no_socket(snapshot, monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("opened a socket"))
    for source in (snapshot, "2026-03-12", "latest", "v54"):
        with pytest.raises(MedkitError, match="--offline"):
            build_release(source, offline=True)
    with pytest.raises(MedkitError, match="--offline"):
        build_release(match="published", offline=True)


def test_refresh_replaces_documents_and_finds_retractions(entrez, tmp_path):
    folder = make_snapshot(tmp_path / "in", [row(), row(study="S2")])
    fetch([1001])
    retracted = TYPES.format("Retracted Publication")
    entrez.script = [Reply(article_set(article(1001, "New.", retracted)))]
    build = build_release(folder, refresh_evidence=True)
    assert part(build, "medkit")["evidence"].to_list() == ["New.", "Paper 1002."]
    assert audit_release(build.folder)["checks"]["retracted_evidence"]["count"] == 1
