"""The one policy on when a request is sent again: after a failure, and under a rate limit."""

import random
import re
import time
from dataclasses import dataclass, field

from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

MAX_FAILURES = 5
# Long enough for a per-minute limit to start afresh twice.
PATIENCE_SECONDS = 150.0
FIRST_WAIT_SECONDS, LONGEST_GUESSED_WAIT_SECONDS = 0.5, 20.0

_SECONDS_IN = {"h": 3600.0, "m": 60.0, "s": 1.0, "ms": 0.001}
_SPAN = r"(\d+(?:\.\d+)?) ?(ms|h|m|s)[a-z]*"
_NAMED_WAIT = re.compile(rf"(?i)(?:retry_?delay|(?:retry|again) (?:in|after))\W+((?:{_SPAN} ?)+)")


@dataclass
class Tries:
    """The tries of one request. A failure may come a few times, and a rate limit for minutes."""

    failures: int = 0
    next_guess: float = field(default_factory=lambda: FIRST_WAIT_SECONDS)
    waited: float = 0.0

    def next_wait(self, rate_limited: bool, asked_for: float | None) -> float | None:
        """The seconds until the next try, or None where it is time to give up."""
        seconds = max(asked_for or 0, self.next_guess)
        self.next_guess = min(2 * self.next_guess, LONGEST_GUESSED_WAIT_SECONDS)
        self.failures += not rate_limited
        self.waited += seconds
        if self.failures > MAX_FAILURES or self.waited > PATIENCE_SECONDS:
            return None
        return seconds


def pause(seconds: float) -> None:
    # Threads that failed together must not all come back together.
    time.sleep(seconds * random.uniform(1, 1.25))


def named_wait(retry_after: str, page: str) -> float | None:
    """The wait that a server asks for, in its header or else in its own words."""
    try:
        return Retry().parse_retry_after(retry_after)
    except InvalidHeader:
        named = _NAMED_WAIT.search(page)
    spans = re.findall(_SPAN, named[1].lower()) if named else []
    return sum(float(amount) * _SECONDS_IN[unit] for amount, unit in spans) or None
