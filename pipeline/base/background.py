"""Writing on a second thread, while the first goes on computing."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Self


class Background:
    """Runs jobs in order. Leaving the block waits for them, and raises the first one's error."""

    def __init__(self) -> None:
        self._worker = ThreadPoolExecutor(1)
        self._jobs: list[Future[None]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        # A failed job comes before the block's own error, which may only be its consequence.
        self.finish()

    def start(self, job: Callable[[], None]) -> None:
        self._jobs.append(self._worker.submit(job))

    def wait(self) -> None:
        for job in self._jobs:
            job.result()

    def finish(self) -> None:
        try:
            self.wait()
        finally:
            self._worker.shutdown(cancel_futures=True)
