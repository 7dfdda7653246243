"""medkit-eval compare, and its figures as text for a terminal, a paper or a spreadsheet."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

import medkit_build as api

from ...base.choices import require_choice
from ...base.progress import log
from ...evaluate.comparison import WIDE_FIGURES, tables
from ...evaluate.comparison.tables import Comparison, Rows
from ...evaluate.scoring.cells import summaries_of
from ..console import JsonOption, one_of, show, show_json, table
from .options import Concurrency, JudgeModel, JudgeUrl

FORMATS = ("table", "markdown", "csv", "latex")

_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    # After a row's end, these two would be read as part of it.
    "[": "{[}",
    "*": "{*}",
    **{character: f"\\{character}" for character in "&%$#_{}"},
}
# An underscore inside a word, and a bracket that no link follows, are text already.
_MARKDOWN = re.compile(r"[\\|*`<&~$]|\](?=[(:])|(?<![^\W_])_|_(?![^\W_])")


def compare(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Experiments' folders.")],
    name: Annotated[
        list[str] | None,
        typer.Option(
            "--name", metavar="NAME", help="A run's short name. Give one for each folder."
        ),
    ] = None,
    format: Annotated[
        str, typer.Option(metavar=one_of(FORMATS), help="The table's form.")
    ] = "table",
    wide: Annotated[
        bool, typer.Option("--wide", help="Methods in rows and probes in columns, over seeds.")
    ] = False,
    cells: Annotated[
        str | None,
        typer.Option(metavar=one_of(WIDE_FIGURES), help="What --wide shows. [default: net]"),
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Also write a page with the figures.")
    ] = None,
    figures: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write the figures as SVG files.")
    ] = None,
    judge_url: JudgeUrl = None,
    judge_model: JudgeModel = None,
    concurrency: Concurrency = 4,
    json: JsonOption = False,
) -> None:
    """Set experiments side by side, on the same probes."""
    require_choice("--format", format, FORMATS)
    figure = cells or ("net" if wide else None)
    require_choice("--cells", figure or "net", WIDE_FIGURES)
    comparison = api.compare_experiments(
        folders,
        names=name or (),
        judge_url=judge_url,
        judge_model=judge_model,
        concurrency=concurrency,
        report=report,
        figures=figures,
    )
    show_json(comparison) if json else show(comparison_text(comparison, format, figure))


def comparison_text(comparison: Comparison, form: str, wide: str | None = None) -> str:
    """`wide` is the figure of a table with methods in rows and probes in columns."""
    if form == "csv":
        for remark in _remarks(comparison):
            log.warning("%s", remark)
        return _csv(_wide_records(comparison, wide) if wide else _records(comparison))
    parts, legend = [], []
    if not wide:
        parts = [tables.result_rows(comparison), tables.retention_rows(comparison)]
        headings = {heading for rows in parts for row in rows for heading in row}
        legend = [f"{name}: {text}." for name, text in tables.MEANINGS.items() if name in headings]
        legend.append(tables.INTERVALS)
    if wide or comparison["seeds"]:
        parts.append(tables.wide_rows(comparison, wide or "net"))
        name = (wide or "net").replace("net", "net gain")
        legend.append(f"A method's row has its {name} in points, as mean ± sd over its seeds.")
    draw, note = {
        "table": (table, str),
        "markdown": (_markdown, lambda text: f"- {_markdown_text(text)}"),
        "latex": (_latex, lambda text: f"% {' '.join(text.split())}"),
    }[form]
    blocks = [draw(rows) for rows in parts if rows]
    blocks += ["\n".join(map(note, lines)) for lines in (legend, _remarks(comparison))]
    return "\n\n".join(filter(None, blocks))


def _remarks(comparison: Comparison) -> Iterator[str]:
    names = [run["name"] for run in comparison["runs"]]
    for caution, numbers in tables.cautions(comparison, names[0]).items():
        whose = ["all runs"] if 1 < len(numbers) == len(names) else [names[n] for n in numbers]
        yield f"In {', '.join(whose)}: {caution}."
    yield from tables.notes(comparison)


def _markdown_text(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", " ".join(text.split()))


def _markdown(rows: Rows) -> str:
    lines = [list(rows[0]), *(list(row.values()) for row in rows)]
    heading, *body = (f"| {' | '.join(map(_markdown_text, cells))} |" for cells in lines)
    return "\n".join([heading, "|---" * len(rows[0]) + "|", *body])


def _latex_text(text: str) -> str:
    return " ".join(text.split()).translate(str.maketrans(_LATEX)).replace("--", "-{}-")


def _latex(rows: Rows) -> str:
    lines = [list(rows[0]), *(list(row.values()) for row in rows)]
    heading, *body = (" & ".join(map(_latex_text, cells)) + r" \\" for cells in lines)
    begin, rule = rf"\begin{{tabular}}{{ll{'r' * (len(rows[0]) - 2)}}}", r"\hline"
    return "\n".join([begin, rule, heading, rule, *body, rule, r"\end{tabular}"])


def _records(comparison: Comparison) -> Iterator[dict[str, Any]]:
    """One for each run and probe, with every figure as a fraction in a column of its own."""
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
            yield row


def _wide_records(comparison: Comparison, figure: str) -> Iterator[dict[str, Any]]:
    for name, runs in tables.methods(comparison):
        record = {"method": name, "seeds": len(runs)}
        for heading, column in tables.wide_columns(comparison, figure).items():
            spread = tables.spread(runs, *column) or {}
            record |= {heading: spread.get("mean"), f"{heading} sd": spread.get("sd")}
        yield record


def _csv(records: Iterable[dict[str, Any]]) -> str:
    import polars as pl

    from ...base.spreadsheets import as_text

    frame = pl.DataFrame(list(records), infer_schema_length=None)
    return as_text(frame).write_csv(float_precision=4).rstrip("\n")
