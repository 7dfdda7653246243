"""The two arms of each row, named as an update will name them."""

import polars as pl

from ...facts import ARMS
from ...rules.filings import context_ranks
from ...rules.model import Rules
from ...rules.phrases import is_one_of
from ..result import Sieve
from .identity import identify
from .lists import is_list, member_pairs
from .modifiers import with_full_names, with_modifiers, without_markup
from .pool_names import name_arms
from .spellings import unify_mirrors, unify_spellings

PLACEHOLDER = "a placeholder as a treatment"
_NO_NAMES = pl.lit(None, pl.List(pl.String))


def with_arms(rows: pl.DataFrame, rules: Rules, sieve: Sieve) -> pl.DataFrame:
    """Rename the arms, and add `pooled`, `comparison`, and each arm's members and aliases.

    An alias is another name by which an erratum can know the arm. `matchup` is the same for a row
    and its mirror rows under every disease and context, even where those are other comparisons.
    """
    switches = rules.switches
    rows = rows.with_columns(pooled=pl.any_horizontal(is_list(arm) for arm in ARMS))
    if switches.split_pooled_arms or switches.merge_pooled_arms:
        rows = member_pairs(rows, sieve)
    if rules.placeholder_names:
        names = pl.concat(rows.select(ARMS).get_columns()).unique().to_frame("name")["name"]
        names = names.filter(
            pl.select(
                is_one_of(pl.lit(names), rules.placeholder_names)
                | ~pl.lit(names).str.contains(r"\w")
            ).to_series()
        )
        rows = sieve.drop(
            rows, {PLACEHOLDER: pl.any_horizontal(pl.col(ARMS).is_in(names.implode()))}
        )
    rows = rows.with_columns(pl.col(ARMS).name.suffix("_spelling"))
    if switches.modifiers_in_names:
        rows = rows.with_columns(without_markup(pl.col(ARMS)))
    if switches.merge_spellings:
        rows = unify_spellings(rows, rules)
    rows = rows.with_columns(pl.col(ARMS).name.suffix("_base"))
    if switches.modifiers_in_names:
        rows = with_modifiers(rows, sieve)
    if switches.merge_spellings:
        rows = unify_mirrors(rows)

    if rules.merges_rows:
        rows = rows.hstack(identify(rows, rules)).with_columns(
            matchup=pl.min_horizontal("pool", "mirror_pool"),
            context_rank=context_ranks(rows["context"], rules),
        )
    else:
        pair = pl.struct("study", a=pl.min_horizontal(ARMS), b=pl.max_horizontal(ARMS))
        rows = rows.with_columns(matchup=pair.rank("dense"))
    if switches.modifiers_in_names:
        rows = with_full_names(rows)
    if switches.merge_pooled_arms:
        rows = name_arms(rows, sieve)
    else:
        rows = rows.with_columns(
            *(
                pl.concat_list(f"{arm}_base", f"{arm}_spelling").alias(f"{arm}_aliases")
                for arm in ARMS
            ),
            *(_NO_NAMES.alias(f"{arm}_members") for arm in ARMS),
        )
    comparison = (
        pl.min_horizontal("comparison", "mirror_comparison") if rules.merges_rows else "matchup"
    )
    return rows.with_columns(comparison=comparison).select(
        pl.exclude("^.*(_base|_spelling|pool)$", "mirror_comparison")
    )
