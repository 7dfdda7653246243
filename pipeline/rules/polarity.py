"""Whether more or less of an endpoint is better, by the kinds in polarity.toml."""

import polars as pl

from .model import Rules
from .phrases import any_of, first_that_holds, has_word

MORE_IS_BETTER, LESS_IS_BETTER = "more is better", "less is better"


def with_polarity(frame: pl.DataFrame, rules: Rules) -> pl.DataFrame:
    """From subject, endpoint, endpoint_class and claim: polarity, endpoint_kind, ratio_of."""
    claim, subject = pl.col("claim"), pl.col("subject")
    kinds = _kinds(pl.concat([frame["subject"], frame["endpoint"]]).unique().drop_nulls(), rules)
    lookup = {"old": kinds["text"], "new": kinds["kind"], "default": None}
    # The claim's own subject is fuller than HemOnc's endpoint, which may be just "time".
    kind = pl.coalesce(pl.col(name).replace_strict(**lookup) for name in ("subject", "endpoint"))  # type: ignore[arg-type]

    def trait(name: str, dtype: type[pl.DataType] = pl.Boolean) -> pl.Expr:
        values = dict(enumerate(getattr(entry, name) for entry in rules.kinds))
        return pl.col("kind").replace_strict(values, default=None, return_dtype=dtype)

    curve = pl.col("endpoint_class").str.to_lowercase().is_in(rules.survival_classes)
    duration = claim.is_in(["longer", "shorter"])
    wait = (
        has_word(pl.coalesce(subject, "endpoint"), rules.waits)
        | (pl.col("endpoint").is_not_null() & has_word(pl.col("endpoint"), rules.waits))
        | (claim.is_in(["sooner", "later"]) & ~trait("survival"))
        | (duration & trait("moment"))
    ).fill_null(False)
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


def _kinds(texts: pl.Series, rules: Rules) -> pl.DataFrame:
    """The index of each text's kind: by its head where that has one, else by all of it."""
    text = pl.col("text")
    whole = text.str.replace_all("(?i)with or without", "with")
    head = whole.str.replace(rf"(?: {any_of(rules.qualifiers)}(?: |$)| \(|;).*", "")
    parts = pl.DataFrame({"text": texts}).select(text, head=head, whole=whole).unpivot(index="text")
    index = first_that_holds(
        (has_word(pl.col("value"), kind.words), number) for number, kind in enumerate(rules.kinds)
    )
    return (
        parts.with_columns(kind=index)
        .drop_nulls("kind")
        .sort("variable", "text")
        .unique("text", keep="first")
    )
