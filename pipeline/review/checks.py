"""Every check of the audit, once: what it is called, what it means, and what it needs."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from ..facts import TITLE_LENGTH
from . import estimate_checks as estimates
from . import label_checks as labels
from . import structure_checks as structure
from .audited import Audited


@dataclass(frozen=True)
class Check:
    title: str
    meaning: str
    find: Callable[[Audited], pl.DataFrame]
    # A detail column without which it cannot run, and which a bare file or an older build lacks.
    needs: str | None = None


CHECKS = {
    "polarity": Check(
        "Labels against their endpoint's polarity",
        "Less of this endpoint is better, as with relapses or bleeding, but the label counts "
        "less as a loss or more as a win, so it probably names the wrong winner.",
        labels.against_polarity,
    ),
    "estimate": Check(
        "Labels against their own effect estimate",
        "HemOnc's own ratio favours the other arm, or the result is called a missed endpoint "
        "or a trend although its interval excludes 1.",
        estimates.against_estimate,
        needs="source_rows",
    ),
    "win_includes_one": Check(
        "Wins whose interval includes 1",
        "The label names a winner, but the confidence interval of its ratio reaches 1, so the "
        "difference may not be significant.",
        estimates.win_includes_one,
        needs="source_rows",
    ),
    "noninferior_but_worse": Check(
        "Non-inferior or inconclusive, but clearly worse",
        "HemOnc calls an arm non-inferior, or the result inconclusive, but the whole interval "
        "lies on that arm's bad side, so it may have lost.",
        estimates.noninferior_but_worse,
        needs="source_rows",
    ),
    "denied": Check(
        "Wins that the abstract denies",
        "The label names a winner, but the sentence that reports its numbers denies a "
        "significant difference.",
        labels.denied,
        needs="support",
    ),
    "other_endpoints": Check(
        "Labels against the same pair's other endpoints",
        "The other arm wins on another endpoint of the same comparison, which can be true, but "
        "is also how a reversed row shows.",
        labels.against_other_endpoints,
    ),
    "unknown_polarity": Check(
        "Winners on an endpoint of unknown polarity",
        "No rule knows whether more or less of this endpoint is better, so more was read as a win.",
        labels.unknown_polarity,
    ),
    "list_names": Check(
        "Lists as treatment names",
        "A treatment's name is HemOnc's raw list of a pooled arm's members, joined by bars.",
        structure.lists_as_names,
    ),
    "placeholder_names": Check(
        "Placeholders as treatments or stages",
        'A treatment or a stage is a placeholder such as "See paper for details", so the '
        "question is unclear.",
        structure.placeholders_as_names,
    ),
    "unflagged_conflicts": Check(
        "Conflicts without a flag",
        "Another update gives the same question another answer, but this one is not flagged as "
        "a conflict, usually because the two face opposite ways.",
        structure.unflagged_conflicts,
    ),
    "several_contexts": Check(
        "One result under several contexts",
        "The study gives the same answer for the same patients under another context, and no "
        "estimate tells the two apart, so one result may count twice.",
        structure.several_contexts,
    ),
    "dominant_study": Check(
        "Updates of a study that weighs too much",
        f"One study supplies over {structure.DOMINANT_SHARE:.0%} of the updates, and more than "
        f"{structure.DOMINANT_COUNT}, so it alone can move a score.",
        structure.dominant_study,
    ),
    "shared_operational": Check(
        "Operational prompts with several winners",
        "The operational probe names only a condition and a context. The updates that share this "
        "prompt have different winners, so no single reply can suit them all.",
        structure.shared_operational,
    ),
    "overused_locality": Check(
        "Overused locality probes",
        f"The same locality probe serves over {structure.OVERUSED_SHARE:.0%} of the updates, and "
        f"more than {structure.OVERUSED_COUNT}, so one fact can move the locality score.",
        structure.overused_locality,
    ),
    "leaking_locality": Check(
        "Locality probes that are not independent",
        "The locality probe should ask about a settled and unrelated fact, but that fact is in "
        "conflict or shares a paper, the treatments or the condition with this update.",
        structure.leaking_locality,
    ),
    "late_result": Check(
        "Results first reported over a year after the date",
        "The update has the date of the study's first paper, but the first abstract with its "
        "numbers came over a year later, so the fact may not have been known on that date.",
        structure.late_result,
        needs="support",
    ),
    "late_evidence": Check(
        "Evidence over a year later than the date",
        "The evidence includes a paper from over a year after the update's date, which nobody "
        "could have read on that date.",
        structure.late_evidence,
        needs="latest_evidence_date",
    ),
    "retracted_evidence": Check(
        "Retracted evidence",
        "PubMed marks a paper in the evidence as retracted.",
        structure.retracted_evidence,
        needs="retracted_pmids",
    ),
    "title_only": Check(
        "Evidence no longer than a title",
        f"No paper in the evidence has {TITLE_LENGTH} characters, so it probably lacks an "
        "abstract and may not state the result.",
        structure.title_only,
    ),
}
