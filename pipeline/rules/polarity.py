"""Whether more or less of an endpoint is better, by the kinds in polarity.toml."""

import polars as pl

from .model import Rules
from .phrases import any_of, first_that_holds, has_word

MORE_IS_BETTER, LESS_IS_BETTER = "more is better", "less is better"


def with_polarity(frame: pl.DataFrame, rules: Rules) -> pl.DataFrame:
    """From subject, endpoint, endpoint_class and claim: polarity, endpoint_kind, ratio_of."""
    claim = pl.col("claim")
    texts = _read(pl.concat([frame["subject"], frame["endpoint"]]).unique().drop_nulls(), rules)

    def of(column: str, name: str) -> pl.Expr:
        return pl.col(column).replace_strict(texts["text"], texts[name], default=None)

    # The claim's own subject is fuller than HemOnc's endpoint, which may be just "time".
    kind = pl.coalesce(of("subject", "kind"), of("endpoint", "kind"))

    def trait(name: str, dtype: type[pl.DataType] = pl.Boolean) -> pl.Expr:
        values = dict(enumerate(getattr(entry, name) for entry in rules.kinds))
        return pl.col("kind").replace_strict(values, default=None, return_dtype=dtype)

    curve = pl.col("endpoint_class").str.to_lowercase().is_in(rules.survival_classes)
    duration = claim.is_in(["longer", "shorter"])
    wait = (
        of("subject", "wait")
        | (of("endpoint", "wait") & (duration | of("subject", "kind").is_null()))
        | claim.is_in(["sooner", "later"])
        | (duration & trait("moment"))
    ).fill_null(False) & trait("survival").ne_missing(True)
    # HemOnc's class and a claim of duration together vouch for an unknown abbreviation.
    unlisted_curve = pl.col("kind").is_null() & curve & duration & ~pl.col("wait")
    good = pl.col("good")
    return (
        frame.with_columns(kind=kind)
        .with_columns(wait=wait)
        .with_columns(
            good=pl.when(unlisted_curve).then(True).otherwise(trait("value", pl.String) == "good"),
            survival=unlisted_curve.fill_null(False) | trait("survival"),
        )
        .with_columns(
            polarity=first_that_holds(
                [(good != pl.col("wait"), MORE_IS_BETTER), (good == pl.col("wait"), LESS_IS_BETTER)]
            ),
            endpoint_kind=pl.when("wait").then(pl.lit("time to: ")).otherwise(pl.lit(""))
            + trait("name", pl.String),
            # What an effect estimate above 1 means more of.
            ratio_of=first_that_holds(
                [
                    (~good, "harm"),
                    (pl.col("wait"), "benefit"),
                    (pl.col("survival") | curve, "survival"),
                    (good, "rate"),
                ]
            ),
        )
        .drop("kind", "wait", "good", "survival")
    )


def _read(texts: pl.Series, rules: Rules) -> pl.DataFrame:
    """Each text's kind, and whether it is a wait: by its head if that has a kind, else by all."""
    text = pl.col("text")
    whole = text.str.replace_all("(?i)with or without", "with")
    head = whole.str.replace(rf"(?: {any_of(rules.qualifiers)}(?: |$)| \(|;).*", "")
    parts = pl.DataFrame({"text": texts}).select(text, head=head, whole=whole).unpivot(index="text")
    index = first_that_holds(
        (has_word(pl.col("value"), kind.words), number) for number, kind in enumerate(rules.kinds)
    )
    return (
        parts.with_columns(kind=index, wait=has_word(pl.col("value"), rules.waits))
        .filter(pl.col("kind").is_not_null() | (pl.col("variable") == "whole"))
        .sort("variable", "text")
        .unique("text", keep="first")
    )
