"""Progress and warnings, all on stderr."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

log = logging.getLogger("medkit_build")


@contextmanager
def progress_bar(task: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances a bar. Off a terminal, the bar is one log line."""
    if not (task and sys.stderr.isatty()):
        if task:
            log.info("%s", task)
        yield lambda _: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True)) as bars:
        bar = bars.add_task(escape(task), total=total)
        yield lambda amount: bars.advance(bar, amount)


class Pace:
    """Progress as lines with the time left, for a long job whose parts print in between."""

    QUIET_SECONDS = 30

    def __init__(self, total: int) -> None:
        self._total, self._done = total, 0
        self._started = self._reported = time.monotonic()

    def advance(self, amount: int, doing: str) -> None:
        self._done += amount
        if time.monotonic() - self._reported > self.QUIET_SECONDS:
            self.report(doing)

    def report(self, doing: str) -> None:
        self._reported = time.monotonic()
        if not self._done:
            log.info("%s", doing)
            return
        seconds = (self._reported - self._started) / self._done * (self._total - self._done)
        left = f"{seconds:.0f} s" if seconds < 90 else f"{seconds / 60:.0f} min"
        log.info("%s: %d%% done, about %s left", doing, 100 * self._done // self._total, left)
