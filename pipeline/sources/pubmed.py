"""The Entrez client: batched, paced, and cached per PMID."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import polars as pl
import requests

from ..base import http
from ..base.about import NAME
from ..base.cache import cache_path, load_entry, save_entry
from ..base.errors import MedkitError
from ..base.files import locked
from ..base.progress import log, progress_bar
from .pubmed_xml import Record, parse_reply

EFETCH_URL = "https://eutils.ncbi.nlm.nih.gov/entrez/eutils/efetch.fcgi"
BATCH_SIZE = 200
# A little slower than NCBI's 3 requests a second, or 10 with a key.
INTERVAL, KEYED_INTERVAL = 0.35, 0.11
# NCBI reports its own backend failures with status 400 too.
BACKEND_FAILURE = r"(?i)external viewer|timeout|timed out|proxy_stream|failed to connect|PubOne"
NO_USABLE_ID = "ID list is empty"
# PubMed knows nearly every PMID that HemOnc cites, so an empty reply to more than this is a fault.
MOST_UNKNOWN_AT_ONCE = 5


def fetch_records(
    pmids: Sequence[int], *, offline: bool, allow_missing: bool, refresh: bool
) -> pl.DataFrame:
    """A row for each PMID: pmid, doc, retracted, status."""
    folder = cache_path("pubmed")
    with locked(folder):  # Two builds at once would exceed NCBI's rate.
        records = {pmid: load_entry(_entry(folder, pmid), Record) for pmid in pmids}
        stale = refresh and not offline
        needed = [pmid for pmid, record in records.items() if record is None or stale]
        # PubMed may have left these out by mistake, so every online build asks for them again.
        unknown = {pmid for pmid, record in records.items() if record and not record.known}
        try:
            if needed and offline:
                raise MedkitError(
                    f"{len(needed)} documents (PMID {needed[0]} is one) are not in the "
                    "snapshot or whole in the cache, and --offline forbids fetching them."
                )
            pending = [] if offline else list(dict.fromkeys([*needed, *sorted(unknown)]))
            for record in _download(pending, unknown):
                earlier = records[record.pmid]
                if record != earlier and (record.doc or not (earlier and earlier.known)):
                    save_entry(_entry(folder, record.pmid), record)
                    records[record.pmid] = record
        except MedkitError as error:
            if needed and not allow_missing:
                raise MedkitError(
                    f"{error} Run again when PubMed can be reached (what was fetched is kept), "
                    "or pass --allow-missing to build without those documents."
                ) from error
            log.warning("%s Building without those documents.", error)
    if left_out := [pmid for pmid, record in records.items() if record and not record.known]:
        log.warning(
            "PubMed has no record of %d cited PMIDs, such as %d.", len(left_out), left_out[0]
        )
    rows = [
        (pmid, record and record.doc, record and record.retracted, _status(record))
        for pmid, record in records.items()
    ]
    schema = {"pmid": pl.Int64, "doc": pl.String, "retracted": pl.Boolean, "status": pl.String}
    return pl.DataFrame(rows, schema, orient="row")


def _entry(folder: Path, pmid: int) -> Path:
    return folder / f"{pmid}.json.gz"


def _status(record: Record | None) -> str:
    if record is None:
        return "not fetched"
    if not record.known:
        return "unknown to PubMed"
    return "from PubMed" if record.doc else "empty in PubMed"


def _download(pmids: Sequence[int], unknown: set[int]) -> Iterator[Record]:
    if not pmids:
        return
    url = os.environ.get("MEDKIT_EFETCH_URL") or EFETCH_URL
    key = os.environ.get("NCBI_API_KEY", "").strip() or None
    email = os.environ.get("ENTREZ_EMAIL", "").strip() or None
    if not email:
        log.info("NCBI asks for a contact address: set ENTREZ_EMAIL.")
    form = {"db": "pubmed", "retmode": "xml", "tool": NAME, "email": email, "api_key": key}
    client = http.Client(KEYED_INTERVAL if key else INTERVAL, _is_transient)
    with progress_bar(f"Fetching {len(pmids):,} PubMed records", len(pmids)) as advance:
        for start in range(0, len(pmids), BATCH_SIZE):
            batch = pmids[start : start + BATCH_SIZE]
            data = form | {"id": ",".join(map(str, batch))}
            try:
                records = client.fetch("POST", url, partial(_read, batch, unknown), data=data)
            except http.Refused as refusal:
                # Only an id of 0 is unusable. For any other, the form was lost on the way.
                if NO_USABLE_ID not in refusal.reason or any(batch):
                    raise
                records = []
            # PubMed leaves unknown ids out without a word.
            found = {record.pmid: record for record in records}
            yield from (found.get(pmid) or Record(pmid, known=False) for pmid in batch)
            advance(len(batch))


def _is_transient(refusal: http.Refused) -> bool:
    backend_failed = refusal.status == 400 and re.search(BACKEND_FAILURE, refusal.reason)
    return http.is_transient(refusal) or bool(backend_failed)


def _read(batch: Sequence[int], unknown: set[int], response: requests.Response) -> list[Record]:
    records = parse_reply(http.body(response))
    answered = any(record.pmid in batch for record in records)
    if not answered and (records or len(set(batch) - unknown) > MOST_UNKNOWN_AT_ONCE):
        raise http.BrokenReply("none of the records that were asked for")
    return records
