"""Reading HemOnc's outcome texts: by fixed openings, and by grammar."""

import polars as pl

from ..facts import INFERIOR, NO_DIFFERENCE, SUPERIOR
from .model import Opening, Rules
from .phrases import EDGE, any_of, first_that_holds
from .polarity import LESS_IS_BETTER, with_polarity

NO_DIFFERENCE_KINDS = ("missed endpoint", "non-inferior", "equivalent", "similar")
UPWARD, DOWNWARD = ("more", "longer", "later"), ("less", "shorter", "sooner")

# The first line holds the claim. The others hold numbers, which make nearly every text unique.
_FIRST_LINE = pl.col("efficacy").str.strip_prefix("<br/>").str.split("<br/>").list.first()
_HEADLINE = (
    pl.col("text")
    .str.replace_all(r"(?i)<\s*/?br\s*/?>", "\n")
    .str.replace_all(r"(?i)(x ?10)<sup>", "$1^")
    .str.replace_all(r"(?i)<sup>\d(?:, ?\d)*</sup>", "")  # footnote marks
    .str.replace_all(r"</?[A-Za-z][^<>]*>|\*+|''+", "")
    .str.replace_all(r"&nbsp;|&#160;|[^\S\n]", " ")
    .str.replace_all("[\u2010-\u2015]", "-")
    .str.extract(r"(\S.*)")
    .str.replace_all("  +", " ")
)
_ENDPOINT_TYPE_NOTE = r"(?i)\([^()]*(?:end ?po[int]+g?|outcome)s?\)"


def opening_answer(openings: tuple[Opening, ...]) -> pl.Expr:
    """The label of the first opening that the efficacy text starts with."""

    def starts(opening: Opening) -> pl.Expr:
        phrases = (f"{lead} {word}" for lead in opening.after for word in opening.words)
        return pl.col("efficacy").str.contains(rf"(?i)^{any_of(phrases, loose=False)}\b")

    return first_that_holds((starts(o), o.answer) for o in openings).cast(pl.String)


def with_reading(frame: pl.DataFrame, rules: Rules) -> pl.DataFrame:
    """Add hedge, claim, polarity, the endpoint as `worded`, and `reading`: the grammar's label."""
    keys = ["text", "endpoint", "endpoint_class"]
    frame = frame.with_columns(text=_FIRST_LINE)
    texts = frame.select(keys).unique().with_columns(headline=_HEADLINE)
    readings = with_polarity(_parse(texts, rules), rules)

    claim = pl.col("claim")
    wins = claim.is_in(UPWARD) != pl.col("polarity").eq_missing(LESS_IS_BETTER)
    readings = readings.with_columns(
        reading=first_that_holds(
            [
                (claim.is_in(NO_DIFFERENCE_KINDS), NO_DIFFERENCE),
                (claim == "better", SUPERIOR),
                (claim == "worse", INFERIOR),
                (wins, SUPERIOR),
                (~wins, INFERIOR),
            ]
        )
    )
    joined = frame.join(readings, keys, "left", nulls_equal=True, maintain_order="left")
    return joined.drop("text", "headline", "subject")


def _parse(texts: pl.DataFrame, rules: Rules) -> pl.DataFrame:
    headline, rest = pl.col("headline"), pl.col("rest")
    hedges = any_of(word for hedge in rules.hedges for word in hedge.words)
    claims = any_of(word for claim in rules.claims for word in claim.words)

    def opens(text: pl.Expr, words: list[str]) -> pl.Expr:
        # The hyphen keeps "Lower-GI bleeding: 3%" from being a claim.
        return text.str.contains(rf"(?i)^{any_of(words)}(?:$|[^[:word:]-])")

    claim = first_that_holds((opens(rest, c.words), c.means) for c in rules.claims)
    subject = rest.str.replace(f"(?i)^{claims}{EDGE}", "").str.replace_all(_ENDPOINT_TYPE_NOTE, "")
    subject = subject.str.strip_chars().str.replace(r"^(?:in|(?:\S+ )*endpoints? of) ", "")
    return (
        texts.with_columns(
            hedge=first_that_holds((opens(headline, h.words), h.strength) for h in rules.hedges),
            rest=headline.str.replace(f"(?i)^(?:{hedges} )?(?:{any_of(rules.fillers)} )*", ""),
        )
        .with_columns(claim=pl.when(~opens(rest, rules.lookalikes)).then(claim))
        .with_columns(worded=pl.when(pl.col("claim").is_not_null()).then(subject))
        .with_columns(subject=pl.when(pl.col("claim").is_in(UPWARD + DOWNWARD)).then("worded"))
        .drop("rest")
    )
