"""What must hold of each stage's table. A check is a claim, and the rows that would refute it."""

import polars as pl

from ..base.errors import MedkitError
from ..facts import INFERIOR, LABELS, SUPERIOR
from ..probes import OWN_PROBES, PROBE, SWAPPED_LABEL


def _blank(name: str) -> pl.Expr:
    return ~pl.col(name).str.contains(r"\S").fill_null(False)


_answer, _partner = pl.col("answer"), pl.col("locality_id")
_UNIQUE = {"unique keys": pl.col("id").is_duplicated()}
_LABELLED = {"allowed labels": ~_answer.is_in(LABELS).fill_null(False)}

CHECKS = {
    "extract": {"unique keys": pl.struct("source_row", "part").is_duplicated(), **_LABELLED},
    "canonicalize": {
        **_UNIQUE,
        **_LABELLED,
        "two treatments": pl.col("regimen") == pl.col("comparator"),
    },
    "evidence": {**_UNIQUE, "no update without evidence": _blank("pmids")},
    "match": _UNIQUE,
    "probes": {
        **_UNIQUE,
        "no empty prompt": pl.any_horizontal(_blank(probe.question) for probe in OWN_PROBES),
        # It is spelt out here, so that a fault in `inverse` cannot pass its own check.
        "the relational answer is the inverse": pl.col(SWAPPED_LABEL).ne_missing(
            _answer.replace([SUPERIOR, INFERIOR], [INFERIOR, SUPERIOR])
        ),
    },
    "conflicts": {**_UNIQUE, "every update has a flag": pl.col("conflicting_edit").is_null()},
    "locality": {
        **_UNIQUE,
        "no empty prompt": _partner.is_not_null() & _blank(PROBE["locality"].question),
        "partners exist": ~_partner.is_in(pl.col("id").implode()),
    },
    # Its table lists each record when it is read, and again when it is used or rejected.
    "rejects": {"used plus rejected equals read": pl.len().over("source_row") != 2},
}


def check(stage: str, table: pl.DataFrame) -> None:
    key = pl.col("id" if "id" in table.columns else "source_row")
    offenders = table.select(
        key.filter(offends).first().alias(claim) for claim, offends in CHECKS[stage].items()
    )
    for claim, offender in offenders.row(0, named=True).items():
        if offender is not None:
            raise MedkitError(
                f"Stage {stage} fails its check '{claim}' at {offender}. If you gave your own "
                "rules or templates, look there; otherwise please report this."
            )
