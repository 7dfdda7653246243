"""Known errors in the source, overruled by name."""

from collections.abc import Sequence
from operator import attrgetter

import polars as pl

from ...facts import ARMS, NO_DIFFERENCE, UNDETERMINED, inverse, plain_spaces, with_pair
from ...rules.model import Erratum, Rules, RuleSet
from ..result import Sieve
from .sides import key, shares

AMBIGUOUS = "its erratum names a treatment that fits both arms"
_PLACE = ("study", *ARMS, "condition", "biomarker", "context", "endpoint")
_FIELDS = (*_PLACE, "scope", "answer", "basis")
_ALIASES = {arm: f"{arm}_aliases" for arm in ARMS}
# The rows, and a note on each of the user's errata that found nothing to correct.
Corrected = tuple[pl.DataFrame, list[str]]


def with_errata_columns(results: pl.DataFrame, rules: Rules) -> pl.DataFrame:
    """Add the columns that errata fill, and `case_counts`.

    Errata ignore letter case, except in a study whose name or arms it alone tells apart. Rd and RD
    are the two arms of ECOG E4A03, and PROTECT and ProtecT are two trials.
    """
    study, name = pl.col("study"), pl.col("name")
    named = results.select("study", *ARMS).filter(_is_named_by(rules.errata))
    names = named.unpivot(index="study", value_name="name").drop("variable")
    names = names.with_columns(name.str.split("|")).explode("name").unique()
    arms = names.filter(key(study, name.str.to_lowercase()).is_duplicated())
    studies = names.select(study.unique()).filter(study.str.to_lowercase().is_duplicated())
    twins = pl.concat([arms["study"], studies["study"]])
    empty = dict.fromkeys(("erratum_effect", "erratum", "erratum_basis"), pl.lit(None, pl.String))
    return results.with_columns(case_counts=study.is_in(twins.implode()), **empty)


def _loose(text: pl.Expr) -> pl.Expr:
    return plain_spaces(text).str.strip_chars().str.to_lowercase()


def _is_named_by(errata: Sequence[Erratum]) -> pl.Expr:
    """Few studies have an erratum, so the others are set aside first."""
    studies = pl.Series([erratum.study for erratum in errata], dtype=pl.String)
    return _loose(pl.col("study")).is_in(_loose(pl.lit(studies)).implode())


def _folded(column: str) -> pl.Expr:
    text = plain_spaces(pl.col(column)).str.strip_chars()
    return pl.when("case_counts").then(text).otherwise(text.str.to_lowercase())


def _beside(rows: pl.DataFrame, entries: pl.DataFrame) -> pl.DataFrame:
    """Each row with each of the entries whose `given_study` is its study."""
    joined = rows.join(
        entries, left_on=_loose(pl.col("study")), right_on=_loose(pl.col("given_study"))
    )
    return joined.filter(_folded("study") == _folded("given_study"))


def list_members(rows: pl.DataFrame, rule_set: RuleSet) -> Corrected:
    """Write each arm whose `members` an erratum names as HemOnc writes a pooled one: "A|B"."""
    rules, own = rule_set.rules, rule_set.own_errata
    errata = rules.errata if rules.switches.merge_pooled_arms else own
    if not any(erratum.members for erratum in errata):
        return rows, []
    named = pl.DataFrame(
        [(n, e.study, name) for n, e in enumerate(errata) for name in e.members],
        {"entry": pl.Int64, "given_study": pl.String, "member": pl.String},
        orient="row",
    )
    cell = ("study", "name", "modifier")
    name, modifier, member = map(_folded, ("name", "modifier", "member"))
    cells = pl.concat(
        rows.select("study", "case_counts", name=arm, modifier=f"{arm}_modifier") for arm in ARMS
    )
    found = (
        _beside(cells, named)
        .filter((member == name) | (member == pl.format("{} ({})", name, modifier)))
        .sort("entry", *cell)
        .unique(cell, keep="first", maintain_order=True)
    )
    joined = pl.col("name", "modifier").fill_null("none").str.join("|").over("entry")
    lists = found.select(*cell, joined.name.suffix("s"), effect=pl.lit("pooled"))
    for arm in ARMS:
        own_cell = {"study": "study", "name": arm, "modifier": f"{arm}_modifier"}
        listed = rows.select(**own_cell).join(
            lists, cell, "left", nulls_equal=True, maintain_order="left"
        )
        new = {arm: "names", f"{arm}_modifier": "modifiers", "erratum_effect": "effect"}
        rows = rows.with_columns(pl.coalesce(listed[new[old]], old).alias(old) for old in new)
    missing = named.join(found, ["entry", "member"], "anti", maintain_order="left")
    return rows, [
        f'The erratum for {trial} names the member "{text}", but no row has it as a whole arm.'
        for entry, trial, text in missing.rows()
        if entry < len(own)
    ]


def apply_errata(rows: pl.DataFrame, rule_set: RuleSet, sieve: Sieve) -> Corrected:
    """Apply the errata for HemOnc's rows, which may know an arm by any of its names."""
    errata = [e for e in rule_set.rules.errata if e.scope == "rows" and not e.members]
    if not errata:
        return rows, []
    own = [e for e in rule_set.own_errata if e in errata]
    aliases = {
        name: pl.concat_list(pl.col(name).fill_null([]), arm, f"source_{arm}")
        for arm, name in _ALIASES.items()
    }
    return _overrule(rows, _first_fits(rows, aliases, errata, len(own)), own, sieve)


def apply_errata_to_updates(rows: pl.DataFrame, rules: Rules, sieve: Sieve) -> Corrected:
    """Apply the other errata after the merging, so that no repeat takes an update's place."""
    errata = [e for e in rules.errata if e.scope != "rows"]
    if not errata:
        return rows, []
    aliases = {name: pl.concat_list(arm) for arm, name in _ALIASES.items()}
    names = aliases | {"source_endpoint": pl.col("endpoint_key")}
    rows, notes = _overrule(rows, _first_fits(rows, names, errata, len(errata)), errata, sieve)
    earlier = pl.col("earlier_answer")
    return with_pair(rows.with_columns(pl.when(earlier != pl.col("answer")).then(earlier))), notes


def _overrule(
    rows: pl.DataFrame, fits: pl.DataFrame, own: list[Erratum], sieve: Sieve
) -> Corrected:
    overruled = pl.col("entry").is_not_null()
    rows = rows.with_row_index("row").join(fits, "row", "left", maintain_order="left")
    reason = (
        pl.when(overruled, pl.col("given_answer").is_null())
        .then(pl.format("erratum: {}", "given_reason"))
        .when("ambiguous")
        .then(pl.lit(AMBIGUOUS))
    )
    changed = pl.col("given_answer") != pl.col("answer")
    pair = key("study", "disease", pl.min_horizontal(ARMS), pl.max_horizontal(ARMS))
    rows = rows.with_columns(
        erratum_effect=pl.when(overruled)
        .then(pl.lit("label"))
        .when(shares(pair, reason.is_not_null()))
        .then(pl.lit("other result dropped"))
        .otherwise("erratum_effect")
    )
    rows = sieve.drop_where(rows, reason).with_columns(
        pl.when(~changed.fill_null(False)).then(pl.col("no_difference_kind", "trend_answer")),
        answer=pl.coalesce("given_answer", "answer"),
        rule=pl.when(overruled).then(pl.lit("erratum")).otherwise("rule"),
        erratum=pl.coalesce("given_reason", "erratum"),
        erratum_basis=pl.when(overruled).then("given_basis").otherwise("erratum_basis"),
    )
    applied = set(fits["entry"])
    return rows.drop(fits.columns), [
        f"The erratum for {erratum.study} ({erratum.reason}) matches no row, or only rows that an "
        "earlier one takes. Check its spelling and place; HemOnc may also have renamed the row."
        for entry, erratum in enumerate(own)
        if entry not in applied
    ]


def _first_fits(
    rows: pl.DataFrame, names: dict[str, pl.Expr], errata: list[Erratum], own: int
) -> pl.DataFrame:
    """For each row that some erratum fits, the first such `entry` and what it says of the row.

    `names` are the other names that a row goes by. The first `own` errata are the user's.
    """
    entries = pl.DataFrame(
        [(*attrgetter(*_FIELDS)(e), _reason(e, n < own)) for n, e in enumerate(errata)],
        {f"given_{field}": pl.String for field in (*_FIELDS, "reason")},
        orient="row",
    ).with_columns(pl.all().str.strip_chars())
    unnamed = pl.when(given_scope="endpoint").then(pl.lit(UNDETERMINED))
    entries = entries.with_row_index("entry").with_columns(
        pl.col("given_endpoint").fill_null(unnamed)
    )

    def fits(field: str, *columns: str) -> pl.Expr:
        given = _loose(pl.col(f"given_{field}"))
        same = pl.any_horizontal(_loose(pl.col(column)) == given for column in columns)
        return given.is_null() | same

    forward, mirrored = pl.col("forward"), pl.col("mirrored")
    answer = pl.col("given_answer")
    named = rows.with_row_index("row").filter(_is_named_by(errata)).with_columns(**names)
    return (
        _beside(named, entries)
        .with_columns(
            pl.col("biomarker").fill_null("none"),
            forward=_names(*ARMS),
            mirrored=_names(*ARMS[::-1]),
        )
        .filter(
            forward | mirrored,
            fits("condition", "disease"),
            fits("biomarker", "biomarker"),
            fits("context", "context"),
            fits("endpoint", "endpoint", "source_endpoint"),
        )
        .sort("entry", "row")
        .unique("row", keep="first")
        .select(
            "row",
            "entry",
            "given_reason",
            "given_basis",
            given_answer=pl.when(forward).then(answer).otherwise(inverse(answer)),
            ambiguous=forward & mirrored & (answer != NO_DIFFERENCE),
        )
    )


def _names(first: str, second: str) -> pl.Expr:
    """Whether the erratum's regimen names the row's arm `first`, and its comparator `second`."""

    def names(field: str, arm: str) -> pl.Expr:
        given = _folded(f"given_{field}")
        aliases = pl.col(f"{arm}_aliases").list.eval(plain_spaces(pl.element()))
        lowered = aliases.list.eval(pl.element().str.to_lowercase())
        folded = pl.when("case_counts").then(aliases).otherwise(lowered)
        return given.is_null() | folded.list.contains(given)

    return names("regimen", first) & names("comparator", second)


def _reason(erratum: Erratum, is_own: bool) -> str:
    if erratum.basis != "recall":
        return erratum.reason
    whose = "" if is_own else "a model's "
    return f"{erratum.reason} (from {whose}recall, not checked against the paper)"
