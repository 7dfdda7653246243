"""Known errors in the source, overruled by name."""

from collections.abc import Sequence

import polars as pl

from ...facts import ARMS, NO_DIFFERENCE, inverse
from ...rules.model import Erratum, RuleSet
from ..result import Sieve

RECALLED = " (from a model's recall, not checked against the paper)"
AMBIGUOUS = "its erratum names a treatment that fits both arms"
_FIELDS = ("study", "regimen", "comparator", "condition", "context", "endpoint", "answer", "basis")


def apply_errata(
    rows: pl.DataFrame, rule_set: RuleSet, sieve: Sieve
) -> tuple[pl.DataFrame, list[str]]:
    """Drop or relabel the rows that an erratum fits. Also gives a note on each unused one."""
    rows = rows.with_row_index("row")
    fits = _first_fits(rows, rule_set.rules.errata)
    applied = set(fits["entry"])
    notes = [_unmatched(e) for n, e in enumerate(rule_set.own_errata) if n not in applied]

    overruled = pl.col("erratum").is_not_null()
    rows = rows.join(fits.drop("entry"), "row", "left", maintain_order="left")
    reason = (
        pl.when(overruled, pl.col("given_answer").is_null())
        .then(pl.format("erratum: {}", "erratum"))
        .when("ambiguous")
        .then(pl.lit(AMBIGUOUS))
    )
    changed = pl.col("given_answer") != pl.col("answer")
    rows = sieve.drop_where(rows, reason).with_columns(
        pl.when(~changed.fill_null(False)).then(pl.col("no_difference_kind", "trend_answer")),
        answer=pl.coalesce("given_answer", "answer"),
        rule=pl.when(overruled).then(pl.lit("erratum")).otherwise("rule"),
    )
    return rows.drop(
        "row", "given_answer", "ambiguous", "regimen_aliases", "comparator_aliases"
    ), notes


def _first_fits(rows: pl.DataFrame, errata: Sequence[Erratum]) -> pl.DataFrame:
    """For each row that some erratum fits, the first such `entry` and what it says of the row."""
    entries = pl.DataFrame(
        [(*(getattr(e, field) for field in _FIELDS), _reason(e)) for e in errata],
        dict.fromkeys([*(f"given_{field}" for field in _FIELDS), "erratum"], pl.String),
        orient="row",
    ).with_columns(pl.all().str.strip_chars())
    candidates = rows.join(
        entries.with_row_index("entry"),
        left_on=pl.col("study").str.to_lowercase(),
        right_on=pl.col("given_study").str.to_lowercase(),
    ).with_columns(
        pl.concat_list(pl.col(f"{arm}_aliases").fill_null([]), arm, f"source_{arm}").alias(
            f"{arm}_aliases"
        )
        for arm in ARMS
    )

    def fits(field: str, *columns: str) -> pl.Expr:
        given = pl.col(f"given_{field}").str.to_lowercase()
        same = pl.any_horizontal(pl.col(column).str.to_lowercase() == given for column in columns)
        return given.is_null() | same

    forward, mirrored = pl.col("forward"), pl.col("mirrored")
    # HemOnc tells two doses apart by letter case alone, as in Rd and RD.
    by_case = forward & mirrored & (_names(*ARMS, exact=True) != _names(*ARMS[::-1], exact=True))
    same_way = pl.when(by_case).then(_names(*ARMS, exact=True)).otherwise(forward)
    answer = pl.col("given_answer")
    return (
        candidates.with_columns(forward=_names(*ARMS), mirrored=_names(*ARMS[::-1]))
        .filter(
            forward | mirrored,
            fits("condition", "disease"),
            fits("context", "context"),
            fits("endpoint", "endpoint", "source_endpoint"),
        )
        .sort("entry", "row")
        .unique("row", keep="first")
        .select(
            "row",
            "entry",
            "erratum",
            erratum_basis="given_basis",
            given_answer=pl.when(same_way).then(answer).otherwise(inverse(answer)),
            ambiguous=forward & mirrored & ~by_case & (answer != NO_DIFFERENCE),
        )
    )


def _names(first: str, second: str, exact: bool = False) -> pl.Expr:
    """Whether the erratum's regimen names the row's arm `first`, and its comparator `second`."""

    def names(field: str, arm: str) -> pl.Expr:
        given, aliases = pl.col(f"given_{field}"), pl.col(f"{arm}_aliases")
        if not exact:
            given = given.str.to_lowercase()
            aliases = aliases.list.eval(pl.element().str.to_lowercase())
        return given.is_null() | aliases.list.contains(given)

    return names("regimen", first) & names("comparator", second)


def _reason(erratum: Erratum) -> str:
    return erratum.reason + (RECALLED if erratum.basis == "recall" else "")


def _unmatched(erratum: Erratum) -> str:
    return (
        f"The erratum for {erratum.study} ({erratum.reason}) matches no row, or only rows that an "
        "earlier one takes. Check its spelling and place; HemOnc may also have renamed the row."
    )
