"""A comparison as text for a terminal, a paper or a spreadsheet."""

import re
from collections.abc import Callable, Mapping, Sequence

from ...evaluate.comparison.wording import Comparison, notes, result_rows, retention_rows, seed_rows
from ...evaluate.scoring.wording import summaries_of
from ..console import table

Rows = Sequence[Mapping[str, str]]

_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "[": "{[}",  # After a row's end, a bracket would be read as a length.
    **{character: f"\\{character}" for character in "&%$#_{}"},
}


def _tables(comparison: Comparison) -> list[Rows]:
    tables = (result_rows(comparison), retention_rows(comparison), seed_rows(comparison))
    return [rows for rows in tables if rows]


def _terminal(comparison: Comparison) -> str:
    return "\n\n".join([*map(table, _tables(comparison)), "\n".join(notes(comparison))])


def _markdown(comparison: Comparison) -> str:
    def line(cells: Sequence[str]) -> str:
        escaped = (re.sub(r"[\\|*`<&]|\](?=\()", r"\\\g<0>", " ".join(c.split())) for c in cells)
        return f"| {' | '.join(escaped)} |"

    def whole(rows: Rows) -> str:
        heading = [line(list(rows[0])), "|---" * len(rows[0]) + "|"]
        return "\n".join([*heading, *(line(list(row.values())) for row in rows)])

    return "\n\n".join([*map(whole, _tables(comparison)), "\n".join(notes(comparison))])


def _latex(comparison: Comparison) -> str:
    def line(cells: Sequence[str]) -> str:
        escaped = (" ".join(cell.split()).translate(str.maketrans(_LATEX)) for cell in cells)
        return " & ".join(escaped) + r" \\"

    def whole(rows: Rows) -> str:
        return "\n".join(
            [
                rf"\begin{{tabular}}{{ll{'r' * (len(rows[0]) - 2)}}}",
                r"\hline",
                line(list(rows[0])),
                r"\hline",
                *(line(list(row.values())) for row in rows),
                r"\hline",
                r"\end{tabular}",
            ]
        )

    remarks = "\n".join(f"% {' '.join(note.split())}" for note in notes(comparison))
    return "\n\n".join([*map(whole, _tables(comparison)), remarks])


def _csv(comparison: Comparison) -> str:
    """One row for each run and probe, with every figure as a fraction in a column of its own."""
    import polars as pl

    from ...base.spreadsheets import as_text

    rows = []
    for run in comparison["runs"]:
        for probe, summary in summaries_of(run).items():
            row = {"run": run["name"], "probe": probe, "method": run["method"], "seed": run["seed"]}
            row["unanswered_in_run"] = run["unanswered"]
            for key, value in summary.items():
                if key.endswith("_ci"):
                    name = key.removesuffix("_ci")
                    row[f"{name}_low"], row[f"{name}_high"] = value or (None, None)
                else:
                    row[key] = value
            rows.append(row)
    frame = pl.DataFrame(rows, infer_schema_length=None)
    return as_text(frame).write_csv(float_precision=4).rstrip("\n")


FORMATS: dict[str, Callable[[Comparison], str]] = {
    "table": _terminal,
    "markdown": _markdown,
    "csv": _csv,
    "latex": _latex,
}


def comparison_text(comparison: Comparison, form: str) -> str:
    return FORMATS[form](comparison)
