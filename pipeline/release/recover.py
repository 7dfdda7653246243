"""Recovering a release's prompt templates from its rows, so that we need not ship them."""

import re
from collections import Counter
from collections.abc import Mapping

import polars as pl

from ..facts import FACT_COLUMNS, NAMED_ENDPOINT, face
from ..prompts.wording import FIELDS, Pieces, Wording, by_endpoint, fill
from ..schema import PUBLISHED_PROBES
from .locality_links import find_partners
from .read import Release

ROWS_TRIED = 24
CANDIDATES_CHECKED = 4
# A template explains most rows. A cell copied through explains one.
MIN_SHARE = 0.5
_NAMED, _UNNAMED = "with an endpoint", "without one"
VARIANTS = {_NAMED: NAMED_ENDPOINT.is_not_null(), _UNNAMED: NAMED_ENDPOINT.is_null()}
# Locality asks the compositional question of another update. The operational one names no endpoint.
_STAND_INS = {
    **{("locality", variant): ("compositional", variant) for variant in VARIANTS},
    ("operational", _UNNAMED): ("operational", _NAMED),
}


def recover_wording(release: Release, fallback: Wording) -> tuple[Wording, list[str]]:
    """The release's wording, and the names of the templates that come from `fallback` instead."""
    found: dict[tuple[str, str], Pieces | None] = {}
    for probe in PUBLISHED_PROBES:
        rows = _partner_rows(release) if probe.about_partner else release.table
        rows = rows.select(*FIELDS, text=probe.question).drop_nulls("text")
        for variant, applies in VARIANTS.items():
            found[probe.name, variant] = recover_template(rows.filter(applies))
    for key, stand_in in _STAND_INS.items():
        found[key] = found[key] or found[stand_in]

    def either(probe: str, variant: str) -> pl.Expr:
        pieces = found[probe, variant]
        return fill(pieces) if pieces else fallback[probe]

    recovered = {
        probe.name: by_endpoint(either(probe.name, _NAMED), either(probe.name, _UNNAMED))
        for probe in PUBLISHED_PROBES
    }
    return {**fallback, **recovered}, [" ".join(key) for key in found if not found[key]]


def recover_template(rows: pl.DataFrame) -> Pieces | None:
    """The template that gives `text` from the fields of the most rows."""
    tried = rows.gather_every(max(1, rows.height // ROWS_TRIED))
    votes = Counter(_guess(row) for row in tried.iter_rows(named=True))
    candidates = [pieces for pieces, _ in votes.most_common(CANDIDATES_CHECKED) if len(pieces) > 1]
    shares = {
        pieces: rows.select((fill(pieces) == pl.col("text")).mean()).item() for pieces in candidates
    }
    best = max(shares, key=shares.__getitem__, default=None)
    return best if best and shares[best] >= MIN_SHARE else None


def _guess(row: Mapping[str, str]) -> tuple[str, ...]:
    """One row's template. It is wrong where a value also occurs in the fixed text."""
    fields = {row[field]: field for field in FIELDS if row[field]}
    values = "|".join(map(re.escape, sorted(fields, key=len, reverse=True)))
    pieces = re.split(rf"(?<!\w)({values})(?!\w)", row["text"])
    return tuple(fields[piece] if n % 2 else piece for n, piece in enumerate(pieces))


def _partner_rows(release: Release) -> pl.DataFrame:
    """Each locality question beside the fields of the update that it asks about."""
    rows = release.updates.select("id", "pmids").hstack(
        release.table.select("locality_question", "locality_ground_truth")
    )
    partners = release.updates.select(*FACT_COLUMNS, locality_id="id")
    asked = rows.join(find_partners(rows, release.updates), "id", maintain_order="left")
    return face(asked.join(partners, "locality_id", maintain_order="left"), pl.col("lead"))
