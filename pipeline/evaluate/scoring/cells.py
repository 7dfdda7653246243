"""Figures as the cells of a table, for `score` and `compare` alike."""

from collections.abc import Mapping
from typing import Any

RUBRIC_NOTE = (
    "The judge's rubric is this project's, so open scores do not compare with the paper's."
)


def summaries_of(scores: Mapping[str, Any]) -> dict[str, Any]:
    """Each probe's figures, and then those of the closed probes together."""
    totals = {"all closed": scores["closed"], "all four right": scores["all_four"]}
    return {**scores["probes"], **{name: summary for name, summary in totals.items() if summary}}


def percent(share: float | None, sign: str = "") -> str:
    return "-" if share is None else f"{share:{sign}z.1%}"


def with_interval(summary: Mapping[str, Any], key: str, sign: str = "", missing: str = "-") -> str:
    if summary[key] is None:
        return missing
    bounds = ", ".join(f"{bound * 100:{sign}z.1f}" for bound in summary[f"{key}_ci"] or ())
    return percent(summary[key], sign) + (f" [{bounds}]" if bounds else "")


def without_empty_columns(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A column is empty if it has no figure, or only counts of zero."""
    empty = ("-", "-/-", "0", "0/0")
    filled = {key for row in rows for key, cell in row.items() if cell not in empty or key == "run"}
    return [{key: cell for key, cell in row.items() if key in filled} for row in rows]


def one_label_text(scores: Mapping[str, Any]) -> str:
    return ", ".join(
        f'{found["share"]:.0%} "{found["label"]}" at {found["side"]}'
        for found in scores["one_label"]
    )
