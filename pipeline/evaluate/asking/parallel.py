"""Working through requests, a bounded number at a time."""

import threading
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from ...base.errors import MedkitError
from ...base.progress import log, progress_bar

MAX_CONCURRENCY = 256

Item = TypeVar("Item")


def in_parallel(
    work: Callable[[Item], object], items: Sequence[Item], concurrency: int, task: str = ""
) -> None:
    """After an error or Ctrl-C nothing new starts, and what is under way finishes.

    With a `task`, a bar of that name shows the progress.
    """
    if not 1 <= concurrency <= MAX_CONCURRENCY:
        raise MedkitError(f"--concurrency takes 1 to {MAX_CONCURRENCY}, and not {concurrency}.")
    waiting = iter(items)
    errors: list[BaseException] = []

    def drain() -> None:
        while not errors and (item := next(waiting, None)) is not None:
            try:
                work(item)
            except Exception as error:
                errors.append(error)
            advance(1)

    # An executor's threads would keep the process alive after a second Ctrl-C.
    threads = [threading.Thread(target=drain, daemon=True) for _ in range(concurrency)]
    with progress_bar(task, len(items)) as advance:
        try:
            for thread in threads:
                thread.start()
            _wait(threads)
        except KeyboardInterrupt as interrupt:
            errors.insert(0, interrupt)
            log.info("Waiting for the requests under way. Ctrl-C again gives them up.")
            _wait(threads)
    if errors:
        raise errors[0]


def _wait(threads: Sequence[threading.Thread]) -> None:
    # Polars' signal handler keeps Ctrl-C from ending a join, so this polls.
    while any(thread.is_alive() for thread in threads):
        time.sleep(0.005)
