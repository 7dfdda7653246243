"""The two arms of each row, named as an update will name them."""

import polars as pl

from ...facts import ARMS, NO_MODIFIER
from ...rules.filings import context_ranks
from ...rules.model import Rules
from ...rules.phrases import is_one_of
from ..result import Sieve
from .identity import identify
from .lists import is_list, member_pairs
from .modifiers import with_full_names, with_modifiers, without_markup
from .pool_names import name_arms
from .sides import key, shares, varies
from .spellings import name_transplants, unify_mirrors, unify_spellings

PLACEHOLDER = "a placeholder as a treatment"
_READ = (
    *("source_row", "study", "substudy", "disease", "context", "biomarker", "answer"),
    *(f"{arm}{suffix}" for arm in ARMS for suffix in ("", "_modifier", "_figure")),
    *("endpoint", "endpoint_type", "metric_version", "estimate", "estimate_low", "estimate_high"),
)


def with_arms(rows: pl.DataFrame, rules: Rules, sieve: Sieve) -> pl.DataFrame:
    """Rename the arms, and add `pooled`, `comparison`, and each arm's members and aliases.

    An alias is another name by which an erratum can know the arm. `matchup` is the same for a row
    and its mirror rows under every disease and context, even where those are other comparisons.
    """
    switches = rules.switches
    # The steps below copy their rows often, so the other columns wait here.
    others = rows.drop(_READ)
    rows = rows.select(_READ).with_row_index("place")
    rows = rows.with_columns(pooled=pl.any_horizontal(is_list(arm) for arm in ARMS))
    if switches.split_pooled_arms or switches.merge_pooled_arms:
        rows = member_pairs(rows, sieve)
    rows = _tidy_names(rows, rules, sieve).with_columns(
        *(pl.lit(None, pl.List(pl.String)).alias(f"{arm}_members") for arm in ARMS),
        matchup=key("study", pl.min_horizontal(ARMS), pl.max_horizontal(ARMS)),
    )
    rows = rows.with_columns(comparison=key("matchup", "disease", "context"))
    if rules.settles_arms and rows.height:
        # Most studies have one pair of plain names under one disease and context.
        modified = pl.any_horizontal(
            ~pl.col(f"{arm}_modifier").str.contains(NO_MODIFIER) for arm in ARMS
        )
        rows = rows.with_columns(
            context_rank=context_ranks(rows["context"], rules),
            intricate=varies("comparison", "study") | shares("study", modified),
        )
        parts = rows.partition_by("intricate", as_dict=True, include_key=False)
        rows = pl.concat(
            _settle(part, rules, sieve).select(part.columns) if intricate else part
            for (intricate,), part in parts.items()
        )
    rows = rows.sort("source_row", maintain_order=True)
    return rows.drop("place").hstack(others[rows["place"]])


def _tidy_names(rows: pl.DataFrame, rules: Rules, sieve: Sieve) -> pl.DataFrame:
    """What needs no other name to compare with. HemOnc's own spelling stays as an alias."""
    name = tidy = pl.col("name")
    if rules.switches.modifiers_in_names:
        tidy = without_markup(tidy)
    if rules.switches.merge_spellings:
        tidy = tidy.str.replace_many(rules.misspellings)
    if rules.placeholder_names:
        tidy = pl.when(~is_one_of(name, rules.placeholder_names), name.str.contains(r"\w")).then(
            tidy
        )
    names = rows.select(name=pl.col("regimen").append(pl.col("comparator")).unique())
    names = names.with_columns(tidy=tidy).filter(pl.col("tidy").ne_missing(name))
    placeholder = pl.col(ARMS).is_in(names.filter(pl.col("tidy").is_null())["name"].implode())
    rows = sieve.drop(rows, {PLACEHOLDER: pl.any_horizontal(placeholder)}).with_columns(
        pl.col(ARMS).replace(names["name"], names["tidy"]),
        *(pl.concat_list(arm).alias(f"{arm}_aliases") for arm in ARMS),
    )
    return name_transplants(rows, rules) if rules.switches.merge_spellings else rows


def _settle(rows: pl.DataFrame, rules: Rules, sieve: Sieve) -> pl.DataFrame:
    switches = rules.switches
    if switches.merge_spellings:
        rows = unify_spellings(rows)
    rows = rows.with_columns(pl.col(ARMS).name.suffix("_base"))
    if switches.modifiers_in_names:
        rows = with_modifiers(rows, sieve)
    if switches.merge_spellings:
        rows = unify_mirrors(rows)
    rows = identify(rows, rules).with_columns(
        *(pl.concat_list(f"{arm}_aliases", f"{arm}_base") for arm in ARMS),
        comparison=pl.min_horizontal("regimen_arm", "comparator_arm").cast(pl.UInt64),
    )
    if switches.modifiers_in_names:
        rows = with_full_names(rows)
    return name_arms(rows, sieve) if switches.merge_pooled_arms else rows
