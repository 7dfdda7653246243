"""What both command lines share: output, and one message for a failure."""

import atexit
import gc
import json
import logging
import os
import re
import sys
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..base.errors import MedkitError, file_errors, redact
from ..base.progress import log

if TYPE_CHECKING:
    import polars as pl

DIFFERENT, FAILED, INTERRUPTED = 1, 2, 130

ReleaseArgument = Annotated[
    str, typer.Argument(metavar="RELEASE", help="A build folder, a 25-column file, or `published`.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print everything, as JSON.")]


def make_app(summary: str, **settings: Any) -> typer.Typer:
    # Plain help, because importing rich would double the time that it takes.
    return typer.Typer(
        help=summary,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        **settings,
    )


def one_of(choices: Iterable[str]) -> str:
    """An option's choices as `--help` shows them."""
    return "|".join(choices)


def _harmless(text: str) -> str:
    """Source text must not steer the terminal."""
    return re.sub("[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd", text)


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        level = f"{record.levelname.title()}: " if record.levelno > logging.INFO else ""
        return _harmless(redact(level + record.getMessage()))


def _tune_for_a_short_run() -> None:
    """Process-wide settings, so the Python API leaves them alone."""
    # Polars reads this on import. Returning freed memory sooner lowers the peak by a tenth.
    os.environ.setdefault(
        "_RJEM_MALLOC_CONF", "narenas:1,dirty_decay_ms:60,muzzy_decay_ms:0,tcache_max:1024"
    )
    # Scanning the imported modules for cycles, while loading and at exit, costs 0.2 s.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def run(app: typer.Typer) -> None:
    _tune_for_a_short_run()
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter())
    log.handlers, log.propagate = [handler], False
    log.setLevel(logging.INFO)
    try:
        with file_errors():
            app()
    except MedkitError as error:
        log.error("%s", error)
        sys.exit(FAILED)
    except SystemExit as stop:
        if stop.code == INTERRUPTED:  # Typer takes the Ctrl-C, and says nothing.
            log.error("Interrupted by Ctrl-C.")
        raise


def show(text: str) -> None:
    typer.echo(_harmless(text))


def show_json(value: object) -> None:
    typer.echo(json.dumps(value, indent=2, default=str))


def table(rows: "pl.DataFrame | Iterable[Mapping[str, Any]]") -> str:
    import polars as pl

    frame = rows if isinstance(rows, pl.DataFrame) else pl.DataFrame(list(rows), strict=False)
    with pl.Config(
        tbl_formatting="NOTHING",
        tbl_hide_column_data_types=True,
        tbl_hide_dataframe_shape=True,
        tbl_cell_numeric_alignment="RIGHT",
        tbl_rows=-1,
        tbl_cols=-1,
        tbl_width_chars=-1,
        fmt_str_lengths=10**6,
        fmt_table_cell_list_len=-1,
    ):
        return "\n".join(line.rstrip() for line in str(frame).splitlines())
