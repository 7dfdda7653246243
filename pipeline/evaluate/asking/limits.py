"""A server's limits: on requests in a minute, and on the length of a prompt."""

import random
import re
import threading
import time

from urllib3.exceptions import InvalidHeader

from ...base import http
from ...base.errors import MedkitError
from ...base.progress import log

# Long enough for a per-minute limit to start afresh twice.
PATIENCE_SECONDS = 150.0
FIRST_WAIT_SECONDS, LONGEST_GUESSED_WAIT_SECONDS = 1.0, 20.0

_SECONDS_IN = {"h": 3600.0, "m": 60.0, "s": 1.0, "ms": 0.001}
_SPAN = r"(\d+(?:\.\d+)?) ?(ms|h|m|s)[a-z]*"
_NAMED_WAIT = re.compile(rf"(?i)(?:retry_?delay|(?:retry|again) (?:in|after))\W+((?:{_SPAN} ?)+)")


class RateLimit:
    """Outwaits status 429, for all the threads that ask one server."""

    def __init__(self) -> None:
        self._last_answer = self._quiet_until = time.monotonic()

    def note_answer(self) -> None:
        self._last_answer = time.monotonic()

    def wait(self, refusal: http.Refused, tries: int, since: float) -> None:
        """Sleep before the next try. A limit that lets no thread through for long is an error."""
        guess = min(FIRST_WAIT_SECONDS * 2 ** min(tries, 10), LONGEST_GUESSED_WAIT_SECONDS)
        seconds = _named_wait(refusal) or guess
        now = time.monotonic()
        waited = now - max(since, self._last_answer)
        if waited + seconds > PATIENCE_SECONDS or "insufficient_quota" in refusal.page:
            raise MedkitError(
                f"{refusal} This limit does not pass within minutes. Check the account's quota, "
                "and run the command again later. Finished work is kept."
            ) from refusal
        if now >= self._quiet_until:
            log.info("Waiting %.0f s for the server's rate limit: %s", seconds, refusal.reason)
            self._quiet_until = now + seconds
        # The jitter keeps the threads from all coming back together.
        time.sleep(seconds * random.uniform(1, 1.25))


def _named_wait(refusal: http.Refused) -> float | None:
    """The wait that the server asks for, in its header or else in its own words."""
    try:
        return http.RETRY.parse_retry_after(refusal.retry_after or "")
    except InvalidHeader:
        named = _NAMED_WAIT.search(refusal.page)
    spans = re.findall(_SPAN, named[1].lower()) if named else []
    return sum(float(amount) * _SECONDS_IN[unit] for amount, unit in spans) or None


class PromptLimit:
    """Warns, once, of a server that cuts prompts to its context and reports no error."""

    SMALLEST_CONTEXT = 500

    def __init__(self) -> None:
        self._most_tokens, self._their_characters, self._warned = 0, 0, False
        self._lock = threading.Lock()

    def check(self, prompt: str, tokens: int) -> None:
        words = len(prompt.split())
        with self._lock:
            # No tokenizer gives fewer tokens than words. A smaller cut shows as a ceiling:
            # prompts of very different lengths that all count the most tokens yet seen.
            at_ceiling = (
                tokens == self._most_tokens >= self.SMALLEST_CONTEXT
                and abs(len(prompt) - self._their_characters) > len(prompt) / 8
            )
            if tokens > self._most_tokens:
                self._most_tokens, self._their_characters = tokens, len(prompt)
            if (tokens < words or at_ceiling) and not self._warned:
                self._warned = True
                log.warning(
                    "The server seems to have cut a prompt: it counted %d tokens for %d words. "
                    "Give it a longer context (for Ollama, OLLAMA_CONTEXT_LENGTH), or show less "
                    "evidence, and ask again into a new file.",
                    tokens,
                    words,
                )
