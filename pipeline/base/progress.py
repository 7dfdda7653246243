"""Progress and warnings, all on stderr."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

log = logging.getLogger("medkit_build")


@contextmanager
def progress_bar(task: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances a bar. Off a terminal, the bar is one log line."""
    if not sys.stderr.isatty():
        log.info("%s", task)
        yield lambda _: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True)) as bars:
        bar = bars.add_task(escape(task), total=total)
        yield lambda amount: bars.advance(bar, amount)
