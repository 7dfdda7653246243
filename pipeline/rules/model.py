"""Rule sets as typed data, and their loader."""

from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from ..base.errors import MedkitError
from ..base.files import sha256
from ..base.manifest import RulesEntry
from ..base.settings import convert, read_toml

BUILT_IN = ("paper", "corrected")
_SHARED = ("grammar", "polarity", "groups", "filings", "stages")

NoDifference = Literal["missed endpoint", "non-inferior", "equivalent", "similar"]
Difference = Literal["better", "worse", "sooner", "later", "longer", "shorter", "more", "less"]
Meaning = Literal[NoDifference, Difference]
Label = Literal["superior", "inferior", "no difference"]
Text = Annotated[str, Meta(pattern=r"\w")]


class Strict(Struct, forbid_unknown_fields=True, frozen=True):
    """A misspelt key is an error, never a rule that silently does nothing."""


class Switches(Strict, frozen=True):
    use_outcome_lookup: bool
    use_grammar: bool
    split_pooled_arms: bool
    one_update_per_pair: bool
    keep_agreeing_duplicates: bool
    trends_are_no_difference: bool
    reject_reversed_wording: bool
    latest_report_stands: bool
    biomarker_in_condition: bool
    modifiers_in_names: bool
    merge_pooled_arms: bool
    merge_contexts: bool
    tidy_stages: bool
    merge_spellings: bool
    merge_repeats: bool
    reject_doubtful_numbers: bool
    endpoints_from_text: bool

    def __post_init__(self) -> None:
        if self.split_pooled_arms and self.merge_pooled_arms:
            raise ValueError("`split_pooled_arms` and `merge_pooled_arms` cannot both be true")


class Opening(Strict, frozen=True):
    answer: Label
    words: list[Text]
    after: tuple[str, ...] = ("",)


class Hedge(Strict, frozen=True):
    strength: Text
    words: list[Text]


class Claim(Strict, frozen=True):
    means: Meaning
    words: list[Text]


class Kind(Strict, frozen=True):
    name: Text
    value: Literal["good", "bad"]
    words: list[Text]
    moment: bool = False
    survival: bool = False


class Group(Strict, frozen=True):
    name: Text
    words: tuple[Text, ...] = ()
    diseases: tuple[Text, ...] = ()


class Misfit(Strict, frozen=True):
    """Endpoints that cannot be measured in these contexts, so their rows are rejected."""

    endpoints: list[Text]
    contexts: list[Text]
    reason: Text


class StageMisfit(Strict, frozen=True):
    """Stages that no patient has in these contexts, so the condition leaves them out."""

    stages: list[Text]
    contexts: list[Text]


class Erratum(Strict, frozen=True):
    """A correction, by name, of something in HemOnc that no rule can see.

    It applies to whatever has all of the given values in a study, facing either way.
    """

    study: Text
    reason: Text
    answer: Label | None = None  # of `regimen` against the other arm
    drop: bool = False
    members: tuple[Text, ...] = ()  # treatments that were one arm throughout the study
    # "rows" are HemOnc's, before they are merged. The other two go by an update's names.
    scope: Literal["rows", "endpoint", "comparison"] = "rows"
    basis: Literal["numbers", "abstract", "recall"] | None = None
    regimen: Text | None = None
    comparator: Text | None = None
    condition: Text | None = None
    biomarker: Text | None = None
    context: Text | None = None
    endpoint: Text | None = None

    def __post_init__(self) -> None:
        arms = (self.regimen, self.comparator)
        limits = (*arms, self.condition, self.biomarker, self.context, self.endpoint)
        faults = {
            "needs just one of `answer`, `drop = true` and `members`": (
                sum(map(bool, (self.answer, self.drop, self.members))) != 1
            ),
            "needs the `regimen` that its answer is of": self.answer and not self.regimen,
            "needs two or more `members`": len(set(self.members)) == 1,
            "names `members` for the whole study, so nothing can narrow it": (
                self.members and any(limits)
            ),
            "needs `regimen` and `comparator` for its scope": self.scope != "rows"
            and not all(arms),
            "is for a whole comparison, so it takes no `endpoint` or `answer`": (
                self.scope == "comparison" and (self.endpoint or self.answer)
            ),
        }
        for fault, holds in faults.items():
            if holds:
                raise ValueError(f"the erratum for {self.study} {fault}")


class Rules(Strict, frozen=True):
    endpoint_types: list[Text]
    endpoints: list[Text]
    switches: Switches
    fillers: list[Text]
    lookalikes: list[Text]
    hedges: list[Hedge]
    claims: list[Claim]
    waits: list[Text]
    qualifiers: list[Text]
    survival_classes: list[Text]
    kinds: list[Kind]
    groups: list[Group]
    openings: tuple[Opening, ...] = ()
    placeholder_names: tuple[Text, ...] = ()
    placeholder_stages: tuple[Text, ...] = ()
    placeholder_endpoints: tuple[Text, ...] = ()
    endpoint_names: dict[Text, Text] = field(default_factory=dict)
    stage_names: dict[Text, str] = field(default_factory=dict)
    contexts: tuple[Text, ...] = ()
    procedures: tuple[Text, ...] = ()
    general_contexts: tuple[Text, ...] = ()
    diseases: dict[Text, list[Text]] = field(default_factory=dict)
    disease_suffixes: tuple[Text, ...] = ()
    umbrella_names: tuple[Text, ...] = ()
    misspellings: dict[Text, Text] = field(default_factory=dict)
    transplants: dict[Text, Text] = field(default_factory=dict)
    conditionings: tuple[Text, ...] = ()
    misfits: tuple[Misfit, ...] = ()
    stage_misfits: tuple[StageMisfit, ...] = ()
    errata: tuple[Erratum, ...] = ()

    @property
    def settles_arms(self) -> bool:
        """Whether any rule looks beyond a row's own two names, disease and context."""
        on = self.switches
        naming = on.merge_spellings or on.modifiers_in_names or on.merge_pooled_arms
        return naming or on.merge_contexts or on.merge_repeats or bool(self.procedures)


class RuleSet(Struct, frozen=True):
    rules: Rules
    name: str
    extends: str | None = None
    sha256: str | None = None
    own_errata: tuple[Erratum, ...] = ()
    own: dict[str, Any] = field(default_factory=dict)  # what the user's file says

    @property
    def manifest_entry(self) -> RulesEntry:
        return {"name": self.name, "extends": self.extends, "sha256": self.sha256}


def load_rules(spec: str | Path) -> RuleSet:
    """A built-in set by name, or a user's file that extends one."""
    if spec in BUILT_IN:
        return _built_in(str(spec))
    path = Path(spec)
    if not path.is_file():
        raise MedkitError(f"--rules takes paper, corrected or a TOML file, and {spec} is none.")
    own = read_toml(path)
    base = own.pop("extends", None)
    if base not in BUILT_IN:
        raise MedkitError(
            f'{path} must start with extends = "paper" or extends = "corrected". '
            f"It has {base or 'no such key'}, and the keys: {', '.join(own) or 'none'}."
        )
    if isinstance(switches := own.get("switches"), dict) and switches.get("split_pooled_arms"):
        switches.setdefault("merge_pooled_arms", False)
    rules = convert(path, _merge(own, _tables_of(base)), Rules)
    own_errata = rules.errata[: len(own.get("errata", ()))]
    return RuleSet(rules, path.stem, base, sha256(path), own_errata, own)


@cache
def _built_in(name: str) -> RuleSet:
    return RuleSet(convert(Path(name), _tables_of(name), Rules), name)


@cache
def _read(name: str) -> dict[str, Any]:
    return read_toml(Path(__file__).with_name(f"{name}.toml"))


def _tables_of(name: str) -> dict[str, Any]:
    parts = (name, *_SHARED, *(["errata"] if name == "corrected" else []))
    return {key: value for part in parts for key, value in _read(part).items()}


def _merge(own: Any, base: Any) -> Any:
    """The user's entries go first, and the first entry that fits always wins."""
    if isinstance(own, dict) and isinstance(base, dict):
        merged = {key: _merge(value, base.get(key)) for key, value in own.items()}
        return merged | {key: value for key, value in base.items() if key not in own}
    if isinstance(own, list) and isinstance(base, list):
        return own + base
    return own
