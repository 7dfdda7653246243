"""Progress and warnings, all on stderr."""

import logging
import sys
import time
from collections import Counter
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
    """Progress as lines with the time left, for a long job with several kinds of work."""

    QUIET_SECONDS = 30

    def __init__(self, **amounts: int) -> None:
        self._amounts = amounts
        self._done: Counter[str] = Counter()
        self._seconds = dict.fromkeys(amounts, 0.0)
        self._reported = time.monotonic()

    @contextmanager
    def timing(self, kind: str, amount: int, doing: str) -> Iterator[None]:
        started = time.monotonic()
        yield
        self._seconds[kind] += time.monotonic() - started
        self._done[kind] += amount
        if time.monotonic() - self._reported > self.QUIET_SECONDS:
            self.report(doing)

    def report(self, doing: str) -> None:
        self._reported = time.monotonic()
        seconds = sum(
            self._seconds[kind] / done * (self._amounts[kind] - done)
            for kind, done in self._done.items()
            if done
        )
        left = f"{seconds:.0f} s" if seconds < 90 else f"{seconds / 60:.0f} min"
        # A kind of work that has not begun yet is missing from the estimate.
        untimed = any(amount and not self._done[kind] for kind, amount in self._amounts.items())
        log.info("%s; %s %s left", doing, "at least" if untimed else "about", left)
