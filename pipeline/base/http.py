"""HTTP with timeouts, pacing, size limits, and the one policy on when a request is sent again."""

import random
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import requests
from requests.utils import get_environ_proxies, select_proxy
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from .about import NAME, VERSION
from .errors import MedkitError, ServerError, redact
from .progress import log, progress_bar

TIMEOUT_SECONDS = 60.0
MAX_REPLY_BYTES = 128 * 2**20
CHUNK_BYTES = 2**16
MAX_FAILURES = 5
# Long enough for a per-minute limit to start afresh twice.
PATIENCE_SECONDS = 150.0
FIRST_WAIT_SECONDS, LONGEST_GUESSED_WAIT_SECONDS = 0.5, 20.0

_SECONDS_IN = {"h": 3600.0, "m": 60.0, "s": 1.0, "ms": 0.001}
_SPAN = r"(\d+(?:\.\d+)?) ?(ms|h|m|s)[a-z]*"
_NAMED_WAIT = re.compile(rf"(?i)(?:retry_?delay|(?:retry|again) (?:in|after))\W+((?:{_SPAN} ?)+)")

Result = TypeVar("Result")


class BrokenReply(Exception):
    """A reply that may be whole on the next try."""


class Refused(ServerError):
    """The server answered with another status than 200."""

    def __init__(self, url: str, status: int, page: str, retry_after: str = "") -> None:
        self.status, self.reason = status, short_line(page)
        self.wait = _named_wait(retry_after, page)
        # An empty account has the same status as a limit that passes.
        self.rate_limited = status == 429 and "insufficient_quota" not in page
        super().__init__(f"{address(url)} answered {status}: {self.reason}.")


class Outage(ServerError):
    """Every try failed. `status` is that of the last reply, if the server refused."""

    def __init__(self, url: str, cause: str, status: int | None) -> None:
        self.status = status
        lasting = " This limit or quota does not pass within minutes." if status == 429 else ""
        super().__init__(f"{address(url)} failed on every try; last, {cause}.{lasting}")


def is_transient(refusal: Refused) -> bool:
    return refusal.status == 408 or refusal.status >= 500


class Client:
    """Any number of threads may share one. `interval` spaces its requests, retries included."""

    def __init__(
        self, interval: float = 0.0, transient: Callable[[Refused], bool] = is_transient
    ) -> None:
        self._interval, self._transient = interval, transient
        self._thread = threading.local()
        self._next_slot, self._answers = 0.0, 0

    def fetch(
        self, method: str, url: str, read: Callable[[requests.Response], Result], **request: Any
    ) -> Result:
        """Request and `read` a reply. An adapter would retry only up to the headers.

        A failure may come a few times, and a rate limit for minutes.
        """
        failures, waited, guess = 0, 0.0, FIRST_WAIT_SECONDS
        while True:
            answers, refusal = self._answers, None
            try:
                with self._send(method, url, **request) as reply:
                    result = read(reply)
                self._answers += 1
                return result
            except Refused as error:
                if not (error.rate_limited or self._transient(error)):
                    raise
                refusal, cause = error, f"status {error.status}: {error.reason}"
            except BrokenReply as error:
                cause = str(error)
            except requests.RequestException as error:
                kind = type(error).__name__
                cause = f"the connection{by_proxy(url)} failed or broke off ({kind})"
            seconds = max(guess, refusal.wait if refusal else 0)
            failures += not (refusal and refusal.rate_limited)
            if failures > MAX_FAILURES or waited + seconds > PATIENCE_SECONDS:
                raise Outage(url, cause, refusal.status if refusal else None)
            # Not the server's own words, which may quote a key from the address.
            log.info("Trying %s again in %.0f s: %s", address(url), seconds, cause.split(": ")[0])
            pause(seconds)
            guess = min(2 * guess, LONGEST_GUESSED_WAIT_SECONDS)
            # A limit that lets other threads through will pass.
            waited = waited + seconds if self._answers == answers else 0

    def _send(self, method: str, url: str, **request: Any) -> requests.Response:
        if not hasattr(self._thread, "session"):
            self._thread.session = requests.Session()
            # Harvard Dataverse refuses the default agent of requests.
            self._thread.session.headers["User-Agent"] = f"{NAME}/{VERSION}"
        request = {"stream": True, "timeout": TIMEOUT_SECONDS} | request
        time.sleep(max(0.0, self._next_slot - time.monotonic()))
        try:
            response: requests.Response = self._thread.session.request(method, url, **request)
        except ValueError as error:
            raise MedkitError(
                f"Cannot send a request to {address(url)}{by_proxy(url)} ({type(error).__name__}). "
                "Give full http(s) addresses, and a key in ASCII without line breaks."
            ) from None
        finally:
            self._next_slot = time.monotonic() + self._interval
        if response.status_code != 200:
            with response:
                page = next(response.iter_content(CHUNK_BYTES), b"").decode(errors="replace")
            words = page if short_line(page) else response.reason
            raise Refused(url, response.status_code, words, response.headers.get("Retry-After", ""))
        return response


def pause(seconds: float) -> None:
    # Threads that failed together must not all come back together.
    time.sleep(seconds * random.uniform(1, 1.25))


def _named_wait(retry_after: str, page: str) -> float:
    """The seconds that a server asks for, in its header or else in its own words."""
    with suppress(InvalidHeader):
        return Retry().parse_retry_after(retry_after)
    named = _NAMED_WAIT.search(page)
    spans = re.findall(_SPAN, named[1].lower()) if named else []
    return sum(float(amount) * _SECONDS_IN[unit] for amount, unit in spans)


def _chunks(response: requests.Response, limit: int) -> Iterator[bytes]:
    too_large = MedkitError(
        f"The reply from {address(response.url)} is over the limit of {limit >> 20} MiB. "
        "Check that the address is right."
    )
    if (response.raw.length_remaining or 0) > limit:
        raise too_large
    received = 0
    for chunk in response.iter_content(CHUNK_BYTES):
        received += len(chunk)
        if received > limit:
            raise too_large
        yield chunk


def body(response: requests.Response) -> bytes:
    return b"".join(_chunks(response, MAX_REPLY_BYTES))


def json_as(kind: type[Result]) -> Callable[[requests.Response], Result]:
    def read(response: requests.Response) -> Result:
        try:
            return msgspec.json.decode(body(response), type=kind)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise BrokenReply(f"not the expected JSON: {error}") from error

    return read


def download(url: str, path: Path, name: str, limit: int) -> None:
    def save(response: requests.Response) -> None:
        # A compressed reply declares its size on the wire, not the file's.
        size = None if "Content-Encoding" in response.headers else response.raw.length_remaining
        with path.open("wb") as file, progress_bar(f"Downloading {name}", size) as advance:
            for chunk in _chunks(response, limit):
                advance(file.write(chunk))

    Client().fetch("GET", url, save)


def address(url: str) -> str:
    """A URL fit for a message: without password or query."""
    # Not urlsplit, which raises on the malformed addresses that messages are about.
    return re.sub(r"(?s)(?:(?<=//)|^)[^/?#]*@|[?#].*", "", url)


def short_line(page: str) -> str:
    """What an error page says, as one short line."""
    return " ".join(re.sub(r"<[^<>]*>", " ", redact(page)).split())[:400].rstrip(".")


def by_proxy(url: str) -> str:
    """A proxy from the environment is easily forgotten, so a failure names it."""
    with suppress(ValueError):  # A malformed address has none.
        if proxy := select_proxy(url, get_environ_proxies(url)):
            return f" through the proxy {address(proxy)}"
    return ""
