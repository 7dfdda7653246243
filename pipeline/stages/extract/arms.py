"""The two arms of each row, named as an update will name them."""

import polars as pl

from ...facts import ARMS
from ...rules.model import Rules
from ...rules.phrases import is_one_of
from ..result import Sieve
from .lists import is_list, member_pairs
from .modifiers import with_full_names, with_modifiers
from .pool_names import name_arms
from .pools import pool_pairs

PLACEHOLDER = "a placeholder as a treatment"
_NO_NAMES = pl.lit(None, pl.List(pl.String))
# The same for a row and its mirror rows, under every condition.
_MATCHUP = pl.format("{} | {}", pl.min_horizontal(ARMS), pl.max_horizontal(ARMS))


def with_arms(rows: pl.DataFrame, rules: Rules, sieve: Sieve) -> pl.DataFrame:
    """Rename the arms, and add `pooled`, `matchup`, and each arm's members and aliases.

    An alias is another name by which an erratum can know the arm.
    """
    switches = rules.switches
    rows = rows.with_columns(pooled=pl.any_horizontal(is_list(arm) for arm in ARMS))
    if switches.split_pooled_arms or switches.merge_pooled_arms:
        rows = member_pairs(rows, sieve)
    if rules.placeholder_names:
        names = pl.col(ARMS)
        placeholder = is_one_of(names, rules.placeholder_names) | ~names.str.contains(r"\w")
        rows = sieve.drop(rows, {PLACEHOLDER: pl.any_horizontal(placeholder)})
    rows = rows.with_columns(pl.col(ARMS).name.suffix("_base"))
    if switches.modifiers_in_names:
        rows = with_modifiers(rows, sieve)
    if switches.merge_pooled_arms:
        return name_arms(rows, pool_pairs(rows), switches.modifiers_in_names, sieve)
    if switches.modifiers_in_names:
        rows = with_full_names(rows, over=None)
    return rows.with_columns(
        *(pl.concat_list(f"{arm}_base").alias(f"{arm}_aliases") for arm in ARMS),
        *(_NO_NAMES.alias(f"{arm}_members") for arm in ARMS),
        matchup=_MATCHUP,
    ).drop("regimen_base", "comparator_base")
