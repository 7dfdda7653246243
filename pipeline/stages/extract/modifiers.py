"""Doses and schedules. HemOnc keeps them beside the name, and often on one mirror row only."""

import polars as pl

from ...facts import ARMS, NO_MODIFIER
from ..result import Sieve
from .sides import both_ways, key, of_mirror, shares, varies

UNCLEAR_MODIFIER = "does not say which of the study's doses or schedules it means"
_modifier = pl.col("modifier")


def with_modifiers(rows: pl.DataFrame, sieve: Sieve) -> pl.DataFrame:
    """Give each arm its modifier, and put it in the name where the study has several forms of it."""
    arms = both_ways(rows, modifier="{arm}_modifier")
    arms = arms.with_columns(
        pl.when(~_modifier.str.contains(NO_MODIFIER)).then(_modifier),
        treatment=key("study", "member"),
    )
    arms = _settle(_spell_alike(arms))
    unclear = arms.select(pl.col("unclear") | of_mirror(pl.col("unclear"))).head(rows.height)
    for arm, own in zip(ARMS, (arms.head(rows.height), arms.tail(rows.height)), strict=True):
        rows = rows.with_columns(
            own["full_name"].alias(arm), own["modifier"].alias(f"{arm}_modifier")
        )
    labelled = pl.col("answer").is_not_null()
    return sieve.drop(rows, {UNCLEAR_MODIFIER: labelled & unclear["unclear"]})


def with_full_names(rows: pl.DataFrame) -> pl.DataFrame:
    """Also name the modifiers where both arms have one and they differ, throughout a matchup."""
    both = rows.select(
        "matchup", ours="regimen_modifier", theirs="comparator_modifier"
    ).drop_nulls()
    differ = both.filter(_spelling(pl.col("ours")) != _spelling(pl.col("theirs")))
    shown = pl.col("matchup").is_in(differ["matchup"].implode())
    return rows.with_columns(
        pl.when(shown)
        .then(_full_name(pl.col(f"{arm}_base"), pl.col(f"{arm}_modifier")))
        .otherwise(arm)
        .alias(arm)
        for arm in ARMS
    )


def _full_name(name: pl.Expr, modifier: pl.Expr) -> pl.Expr:
    """A name that has the modifier's words, as "ADE (high-dose)" may, does not say them twice."""
    whole, part = (
        pl.format(" {} ", text.str.to_lowercase().str.replace_all(r"[()]", ""))
        for text in (name, modifier)
    )
    said = whole.str.contains(part, literal=True)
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
        r"(?-u)(\d|\b)(d|w|m|y)(?:ays?|ks?|eeks?|os?|onths?|rs?|ears?)\b", "$1$2"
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
    side = key("meeting", "turned")
    own_arm = shares("meeting", shares(side, bare) & shares(side, ~bare))
    arms = arms.with_columns(own_arm=own_arm, several=varies("modifier", "meeting"))
    lacking = bare & ~pl.col("own_arm")
    arms = arms.with_columns(
        modifier=pl.when(lacking, several=False)
        .then(_modifier.min().over("meeting"))
        .otherwise(_modifier),
        unclear=lacking & pl.col("several"),
    )
    # A modifier such as "x 3, then Gefitinib" names a part of the treatment.
    telling = pl.col("own_arm") | against_itself | _modifier.str.contains(", then [^,]*[A-Z]")
    several_forms = varies("modifier", "treatment") | shares("treatment", telling)
    arms = arms.with_columns(several_forms=several_forms)
    return arms.with_columns(
        modifier=pl.when("several_forms")
        .then(_modifier)
        .otherwise(_modifier.min().over("treatment")),
        full_name=pl.when("several_forms")
        .then(_full_name(pl.col("member"), _modifier))
        .otherwise("member"),
    )
