"""An efetch reply, checked by lxml and read by Biopython."""

import io
from collections.abc import Mapping
from typing import Any

import msgspec
from Bio import Entrez
from lxml import etree

from ..base.http import BrokenReply

# Biopython downloads any DTD that it does not ship, so every reply is read under this one.
DOCTYPE = (
    '<!DOCTYPE PubmedArticleSet PUBLIC "-//NLM//DTD PubMedArticle, 1st January 2025//EN" '
    '"https://dtd.nlm.nih.gov/ncbi/pubmed/out/pubmed_250101.dtd">'
)
NO_TITLE = {"", "[Not Available].", "[Not Available]"}
RETRACTION_LINKS = {"RetractionIn", "RetractedandRepublishedIn"}
# Most of a record's bytes, and full of other papers' ids.
UNREAD = ("ReferenceList", "AuthorList", "InvestigatorList", "MeshHeadingList")


class Record(msgspec.Struct, frozen=True):
    pmid: int
    known: bool = True
    doc: str | None = None
    retracted: bool | None = None


def parse_reply(reply: bytes) -> list[Record]:
    parser = etree.XMLParser(resolve_entities=False, load_dtd=False, no_network=True)
    try:
        root = etree.fromstring(reply, parser)
    except etree.XMLSyntaxError as error:
        raise BrokenReply(f"the XML is cut off or malformed ({error.msg})") from error
    # A backend that fails halfway puts its error after the records that it had sent.
    failure = root if root.tag != "PubmedArticleSet" else root.find(".//ERROR")
    if failure is not None:
        said = " ".join(" ".join(failure.itertext()).split())[:200]
        raise BrokenReply(f"an error in place of records: {said}")
    if next(root.iter(etree.Entity), None) is not None:
        raise BrokenReply("the XML uses entities, which are never expanded")
    etree.strip_elements(root, *UNREAD, "DeleteCitation")
    checked = etree.tostring(root, xml_declaration=True, encoding="utf-8", doctype=DOCTYPE)
    try:
        records = Entrez.read(io.BytesIO(checked), validate=False)
        return [
            *(_article(record["MedlineCitation"]) for record in records["PubmedArticle"]),
            *(_book(record["BookDocument"]) for record in records["PubmedBookArticle"]),
        ]
    except (KeyError, ValueError, RuntimeError) as error:
        raise BrokenReply(f"a record is malformed ({error!r})") from error


def _document(titles: list[str], holder: Mapping[str, Any]) -> str | None:
    title = next((title for title in titles if title.strip() not in NO_TITLE), "")
    sections = holder.get("Abstract", {}).get("AbstractText", [])
    return " ".join(part for part in (title, *sections) if part).strip() or None


def _article(citation: Mapping[str, Any]) -> Record:
    article = citation["Article"]
    links = {link.attributes.get("RefType") for link in citation.get("CommentsCorrectionsList", [])}
    return Record(
        pmid=int(citation["PMID"]),
        doc=_document(
            [article.get(key, "") for key in ("ArticleTitle", "VernacularTitle")], article
        ),
        retracted="Retracted Publication" in article.get("PublicationTypeList", [])
        or bool(links & RETRACTION_LINKS),
    )


def _book(book: Mapping[str, Any]) -> Record:
    titles = [book.get("ArticleTitle", ""), book.get("Book", {}).get("BookTitle", "")]
    return Record(
        pmid=int(book["PMID"]),
        doc=_document(titles, book),
        retracted="Retracted Publication" in book.get("PublicationType", []),
    )
