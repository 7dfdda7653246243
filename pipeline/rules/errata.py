"""Known errors in the source, overruled by name."""

from collections.abc import Sequence

import polars as pl

from ..facts import inverse
from .model import Erratum
from .phrases import first_that_holds


def _is(column: str, value: str | None) -> pl.Expr:
    if value is None:
        return pl.lit(True)
    return pl.col(column).str.to_lowercase().eq_missing(value.strip().lower())


def _matches(erratum: Erratum) -> pl.Expr:
    forward = _is("regimen", erratum.regimen) & _is("comparator", erratum.comparator)
    mirrored = _is("comparator", erratum.regimen) & _is("regimen", erratum.comparator)
    return pl.all_horizontal(
        forward | mirrored,
        _is("study", erratum.study),
        _is("disease", erratum.condition),
        _is("context", erratum.context),
        _is("endpoint", erratum.endpoint),
    )


def with_errata(frame: pl.DataFrame, errata: Sequence[Erratum]) -> pl.DataFrame:
    """Add the first fitting `entry`, its reason `erratum`, and `erratum_answer`, null for a drop."""
    entries = pl.DataFrame(
        [(n, e.reason, e.answer, (e.regimen or "").strip().lower()) for n, e in enumerate(errata)],
        {"entry": pl.Int64, "erratum": pl.String, "given": pl.String, "arm": pl.String},
        orient="row",
    )
    entry = first_that_holds((_matches(erratum), n) for n, erratum in enumerate(errata))
    same_way = pl.col("regimen").str.to_lowercase() == pl.col("arm")
    return (
        frame.with_columns(entry=entry.cast(pl.Int64))
        .join(entries, "entry", "left", maintain_order="left")
        .with_columns(
            erratum_answer=pl.when(same_way).then("given").otherwise(inverse(pl.col("given")))
        )
        .drop("given", "arm")
    )
