"""Doses and schedules. HemOnc keeps them beside the name, and often on one mirror row only."""

import polars as pl

from ...facts import ARMS, NO_MODIFIER
from ..result import Sieve
from .sides import both_ways, key, of_mirror

UNCLEAR_MODIFIER = "does not say which of the study's doses or schedules it means"
_modifier = pl.col("modifier")


def with_modifiers(rows: pl.DataFrame, sieve: Sieve) -> pl.DataFrame:
    """Give each arm its modifier, and put it in the name where the study has several forms of it."""
    arms = both_ways(rows, modifier="{arm}_modifier").with_columns(
        pl.when(~_modifier.str.contains(NO_MODIFIER)).then(_modifier),
        treatment=key("study", "member"),
    )
    arms = _settle(_spell_alike(arms))
    for number, arm in enumerate(ARMS):
        own = arms.slice(number * rows.height, rows.height)
        rows = rows.with_columns(
            own["full_name"].alias(arm), own["modifier"].alias(f"{arm}_modifier")
        )
    unclear = arms["unclear"].head(rows.height) | arms["unclear"].tail(rows.height)
    return sieve.drop(rows, {UNCLEAR_MODIFIER: pl.lit(unclear) & pl.col("answer").is_not_null()})


def with_full_names(rows: pl.DataFrame) -> pl.DataFrame:
    """Also name the modifiers where both arms have one and they differ, throughout a matchup."""
    differ = _spelling(pl.col("regimen_modifier")) != _spelling(pl.col("comparator_modifier"))
    shown = pl.col("matchup").is_in(rows.filter(differ)["matchup"].implode())
    return rows.with_columns(
        pl.when(shown)
        .then(_full_name(pl.col(f"{arm}_base"), pl.col(f"{arm}_modifier")))
        .otherwise(arm)
        .alias(arm)
        for arm in ARMS
    )


def _full_name(name: pl.Expr, modifier: pl.Expr) -> pl.Expr:
    said = name.str.to_lowercase().str.contains(
        pl.format("({})", modifier.str.to_lowercase()), literal=True
    )
    return pl.when(~said).then(pl.format("{} ({})", name, modifier)).otherwise(name)


def without_markup(text: pl.Expr) -> pl.Expr:
    return (
        text.str.replace_all(r"(?i)<sup>", "^")
        .str.replace_all(r"(?i)<br\s*/?>|&nbsp;|&#160;", " ")
        .str.replace_all(r"</?[A-Za-z][^<>]*>|''+", "")
        .str.replace_many({"&lt;": "<", "&gt;": ">", "&amp;": "&", "&quot;": '"'})
        .str.replace_all(r"\s\s+", " ")
        .str.strip_chars()
    )


def _spelling(modifier: pl.Expr) -> pl.Expr:
    """The same for "high dose" and "High-dose", or for "x 12 mos" and "x1 y"."""
    text = modifier.str.to_lowercase().str.replace_many(["+", "_"], ["and", " "])
    text = text.str.replace_all(
        r"(\d|\b)(d|w|m|y)(?:ays?|ks?|eeks?|os?|onths?|rs?|ears?)\b", "$1$2"
    )
    years = {f"x{12 * number}m": f"x{number}y" for number in range(1, 11)}
    return text.str.replace_all(r"[\s-]", "").str.replace_many(years)


def _spell_alike(arms: pl.DataFrame) -> pl.DataFrame:
    """One spelling for each modifier of a treatment."""
    tidy = without_markup(_modifier).str.replace_all('"|, then none', "").str.replace_all("_", "-")
    spellings = (
        arms.select("treatment", "modifier")
        .drop_nulls()
        .unique()
        .with_columns(tidy=pl.when(tidy != "").then(tidy))
        .with_columns(pl.col("tidy").max().over("treatment", _spelling(pl.col("tidy"))))
    )
    joined = arms.join(spellings, ["treatment", "modifier"], "left", maintain_order="left")
    return joined.with_columns(modifier="tidy").drop("tidy")


def _settle(arms: pl.DataFrame) -> pl.DataFrame:
    """Fill in modifiers from the study's other rows, and add `full_name` and `unclear`."""
    bare = _modifier.is_null()
    against_itself = pl.col("member") == pl.col("opponent")
    arms = arms.with_columns(
        meeting=key("treatment", "opponent", pl.when(against_itself).then(of_mirror(_modifier)))
    )
    # A mirror row may lack the modifier. A bare name beside it on the same side is another arm.
    own_arm = (bare.any() & ~bare.all()).over("meeting", "turned").any().over("meeting")
    arms = arms.with_columns(
        own_arm=own_arm, given=_modifier.drop_nulls().n_unique().over("meeting")
    )
    lacking = bare & ~pl.col("own_arm")
    arms = arms.with_columns(
        pl.when(lacking, given=1)
        .then(_modifier.min().over("meeting"))
        .otherwise(_modifier)
        .alias("modifier"),
        unclear=lacking & (pl.col("given") > 1),
    )
    several_forms = (_modifier.drop_nulls().n_unique() > 1) | (
        pl.col("own_arm") | against_itself
    ).any()
    arms = arms.with_columns(several_forms=several_forms.over("treatment"))
    return arms.with_columns(
        modifier=pl.when("several_forms")
        .then(_modifier)
        .otherwise(_modifier.min().over("treatment")),
        full_name=pl.when("several_forms")
        .then(_full_name(pl.col("member"), _modifier))
        .otherwise("member"),
    )
