"""Both rule sets on the whole of HemOnc 2026-03-12."""

import hashlib

import pytest
from support import part

from medkit_build import Selection, iter_batches

FACTS_AND_DRAWS = (
    *("id", "date", "pmids", "condition", "context", "endpoint", "endpoint_type"),
    *("regimen", "comparator", "answer", "conflicting_edit", "locality_id"),
)


def test_paper_comes_close_to_the_published_card(whole):
    """The copy lacks the authors' lookups, so it cannot equal the card."""
    figures = whole.manifest["statistics"]
    counts = {"updates": 6196, "pmids": 5666, "treatments": 3334}
    shares = {"superior_percent": 27.9, "inferior_percent": 28.7, "no_difference_percent": 43.4}
    exact = {"endpoints": 318, "first_date": "1960-03-15", "last_date": "2026-02-01"}
    assert {name: figures[name] for name in counts} == pytest.approx(counts, abs=8)
    assert {name: figures[name] for name in shares} == pytest.approx(shares, abs=0.11)
    assert {name: figures[name] for name in exact} == exact


@pytest.mark.parametrize(("by", "count"), [("weekly", 48), ("monthly", 14)])
def test_paper_has_the_published_batches(whole, by, count):
    batches = iter_batches(whole.folder, by, selection=Selection(since="2025-01-01"))
    assert len(list(batches)) == count


def test_no_fact_id_direction_or_partner_of_paper_has_changed(whole):
    """The digest is that of a build by version 1.1.0. It must never be updated."""
    text = part(whole, "updates").select(FACTS_AND_DRAWS).write_csv()
    assert (
        hashlib.sha256(text.encode()).hexdigest()
        == "bb596c5bf4fa661d90b9edd240012d9af88e65940808ecdad3cbf80439405e3a"
    )
