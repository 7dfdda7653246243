"""One arm under two names. HemOnc names a regimen after its page, and a comparator in free text."""

import polars as pl

from ...facts import ARMS, NO_MODIFIER, inverse
from ...rules.estimates import RATIO_TOLERANCE, distance_from_one
from ...rules.model import Rules
from ...rules.phrases import first_that_holds, has_word, is_one_of, matching
from .sides import ABBREVIATION, FILLER, WORD, both_ways, key, varies, with_words

# Each two of an arm's rows without a mirror are tried. Real arms have a few dozen at most.
MAX_LONE_ROWS = 200
_BRACKET = r" \([^()]*\)"
_NAME = ("study", "name")
_name, _other = pl.col("name"), pl.col("other")
_TRANSPLANT = ", then ([a-z]+ HSCT)"
_WITH_TRANSPLANT = pl.format("{}, then {}", "name", "follows")


def name_transplants(rows: pl.DataFrame, rules: Rules) -> pl.DataFrame:
    """A regimen that is also filed as a conditioning regimen says what follows it.

    So does one of the known `conditionings` where it meets a transplant, or else it would seem to
    be the arm without one.
    """
    follows = first_that_holds(
        (matching(rows, "disease", has_word(pl.col("disease"), [procedure])), text)
        for procedure, text in rules.transplants.items()
    )
    names = rows.select("study", name="regimen", follows=follows.cast(pl.String)).drop_nulls()
    names = names.remove(_name.str.contains("HSCT")).group_by(_NAME).min()
    names = names.select(*_NAME, to=_WITH_TRANSPLANT)
    rows = _rename(rows, names)
    transplanted = rows.select("study", *ARMS).filter(
        pl.any_horizontal(pl.col(ARMS).str.contains("HSCT"))
    )
    names = (
        both_ways(transplanted)
        .select("study", name="member", follows=pl.col("opponent").str.extract(_TRANSPLANT))
        .filter(is_one_of(_name, rules.conditionings), ~_name.str.contains("HSCT"))
        .drop_nulls()
    )
    return _rename(rows, names.group_by(_NAME).min().select(*_NAME, to=_WITH_TRANSPLANT))


def unify_spellings(rows: pl.DataFrame) -> pl.DataFrame:
    """Give one name to those that differ in a slip, a joining word or a variant in brackets."""
    ours, theirs = (
        pl.col(f"{arm}_modifier").str.replace(NO_MODIFIER, "").fill_null("") for arm in ARMS
    )
    sides = both_ways(rows.with_columns(told_apart=ours != theirs), "told_apart")
    names = sides.select(name=pl.col("member").unique())
    bracketed = names.filter(_name.str.contains("(", literal=True))
    forms = pl.concat(
        [
            names.with_columns(form=_name, whole=True),
            bracketed.with_columns(form=_name.str.replace_all(_BRACKET, ""), whole=False),
            bracketed.with_columns(form=_name.str.extract(f"{ABBREVIATION}$"), whole=False),
        ]
    ).drop_nulls()
    forms = forms.with_columns(form=_skeleton(forms["form"]))
    forms = (
        sides.group_by("study", name="member")
        .agg(free_text=pl.col("turned").all())
        .join(forms.filter(pl.col("form").is_duplicated()), "name")
    )
    alike = forms.join(forms.rename({"name": "other"}), ["study", "form"])
    alike = alike.filter(pl.col("whole") | pl.col("whole_right"))
    return _rename(rows, _best_names(alike, sides.remove("told_apart")))


def unify_mirrors(rows: pl.DataFrame) -> pl.DataFrame:
    """Where "A against B" and "B against C" each lack a mirror row, they are each other's.

    That takes one answer, no two estimates, and one of A and C to have all the other's words.
    """
    sides = both_ways(
        rows,
        "endpoint",
        "estimate",
        base="{arm}_base",
        modifier="{arm}_modifier",
        answer=(pl.col("answer"), inverse(pl.col("answer"))),
    )
    meeting = key("study", "opponent")
    lone = (
        sides.remove(varies("turned", key("study", "member", "opponent")))
        .filter(varies("turned", meeting), pl.len().over(meeting) <= MAX_LONE_ROWS)
        .with_columns(ratio=distance_from_one(pl.col("estimate"), pl.col("turned")))
        .pipe(with_words, words=("member", "base"))
    )
    ours, theirs = pl.col("words"), pl.col("words_right")
    nested = ours.list.set_intersection(theirs).list.len() == pl.min_horizontal(
        ours.list.len(), theirs.list.len()
    )
    agree = pl.col("answer") == pl.col("answer_right")
    two_results = (pl.col("endpoint") == pl.col("endpoint_right")) & (
        ~agree | ((pl.col("ratio") - pl.col("ratio_right")).abs() > RATIO_TOLERANCE)
    )
    alike = (
        lone.rename({"member": "name"})
        .join(lone.rename({"member": "other"}), ["study", "opponent"])
        .filter(pl.col("turned") != pl.col("turned_right"), nested)
        .filter((agree & ~two_results.any()).over("study", "name", "other"))
        .remove(varies("other", key(*_NAME)) | varies("name", key("study", "other")))
    )
    names = _best_names(alike.with_columns(free_text="turned"), sides)
    parts = lone.select("study", "base", "modifier", to="member").sort(pl.all())
    return _rename(rows, names.join(parts.unique(["study", "to"], keep="first"), ["study", "to"]))


def _skeleton(name: pl.Series) -> pl.Series:
    """The same for "Mitapivat monotherapy" and "Mitapavit". Short words keep their case, as in Rd."""
    plain = name.str.replace_all(FILLER, "")
    parts = plain.str.extract_all(f"{WORD}|/")
    word = parts.explode().unique()
    word = word.filter(word.str.contains("^[A-Za-z][a-z]{6,}$"))
    lower = word.str.to_lowercase()
    letters = lower.str.head(3) + lower.str.split("").list.unique().list.sort().list.join("")
    return parts.list.eval(pl.element().replace(word, letters)).list.join(" ")


def _best_names(alike: pl.DataFrame, meetings: pl.DataFrame) -> pl.DataFrame:
    """Each name goes `to` the fullest that is like it, unless two that would share one ever meet."""
    names = alike.select("study", "name", "free_text").unique()
    candidates = pl.concat([alike.select(*_NAME, "other"), names.select(*_NAME, other=_name)])
    fullness = _other.str.replace_all(_BRACKET, "").str.count_matches(WORD).cast(int)
    brackets = _other.str.count_matches("(", literal=True)
    names = (
        candidates.join(names.rename({"name": "other"}), ["study", "other"])
        .sort(-fullness, brackets, "free_text", -_other.str.len_chars().cast(int), _other)
        .unique(_NAME, keep="first")
        .select(*_NAME, to=_other)
    )
    compared = (
        names.join(meetings, left_on=["study", "name"], right_on=["study", "member"])
        .filter(_name != pl.col("opponent"))
        .join(names, left_on=["study", "opponent", "to"], right_on=["study", "name", "to"])
    )
    return names.join(compared, ["study", "to"], "anti").filter(_name != pl.col("to"))


def _rename(rows: pl.DataFrame, names: pl.DataFrame) -> pl.DataFrame:
    """Replace each study's `name` by `to`, with its `base` and `modifier` where they are given."""
    suffixes = {"to": "", "base": "_base", "modifier": "_modifier"}
    studies = rows.select("study", *ARMS).with_row_index("row").join(names, "study", "semi")
    for arm in ARMS:
        found = studies.join(names, left_on=["study", arm], right_on=_NAME).sort("row")
        rows = rows.with_columns(
            rows[arm + suffix].scatter(found["row"], found[column])
            for column, suffix in suffixes.items()
            if column in names.columns
        )
    return rows
