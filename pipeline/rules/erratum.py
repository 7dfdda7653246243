"""An erratum: a correction, by name, of something in HemOnc that no rule can see."""

from typing import Literal

from .strict import Label, Strict, Text


class Erratum(Strict, frozen=True):
    """Applies to whatever has all of the given values in a study, facing either way."""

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
