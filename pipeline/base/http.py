"""HTTP with timeouts, pacing, size limits and retries that also cover a broken body."""

import io
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, TypeVar

import msgspec
import requests
from requests.utils import get_environ_proxies, select_proxy

from . import retry
from .about import NAME, VERSION
from .errors import MedkitError, redact
from .progress import log

TIMEOUT_SECONDS = 60.0
MAX_REPLY_BYTES = 128 * 2**20
MAX_ERROR_BYTES = 2**16
CHUNK_BYTES = 2**16

Result = TypeVar("Result")


class BrokenReply(Exception):
    """A reply that may be whole on the next try."""


class Refused(MedkitError):
    """The server answered with another status than 200."""

    def __init__(self, url: str, status: int, page: str, retry_after: str = "") -> None:
        self.status, self.reason = status, short_line(page)
        self.wait = retry.named_wait(retry_after, page)
        # An empty account has the same status as a limit that passes.
        self.rate_limited = self.status == 429 and "insufficient_quota" not in page
        super().__init__(f"{address(url)} answered {self.status}: {self.reason}.")


class Outage(MedkitError):
    """Every try failed. `status` is that of the last reply, if the server refused."""

    def __init__(self, url: str, cause: str, refusal: Refused | None) -> None:
        self.status = refusal.status if refusal else None
        lasting = " This limit or quota does not pass within minutes." if self.status == 429 else ""
        super().__init__(f"{address(url)} failed on every try; last, {cause}.{lasting}")


def address(url: str) -> str:
    """A URL fit for a message: without password or query."""
    # Not urlsplit, which raises on the malformed addresses that messages are about.
    return re.sub(r"(?s)(?:(?<=//)|^)[^/?#]*@|[?#].*", "", url)


def chunks(response: requests.Response, limit: int) -> Iterator[bytes]:
    too_large = MedkitError(
        f"The reply from {address(response.url)} is over the limit of {limit >> 20} MiB. "
        "Check that the address is right."
    )
    if (declared_size(response) or 0) > limit:
        raise too_large
    received = 0
    for chunk in response.iter_content(CHUNK_BYTES):
        received += len(chunk)
        if received > limit:
            raise too_large
        yield chunk


def declared_size(response: requests.Response) -> int | None:
    length = response.headers.get("Content-Length", "")
    return int(length) if length.isdecimal() else None


def body(response: requests.Response) -> bytes:
    buffer = io.BytesIO()
    buffer.writelines(chunks(response, MAX_REPLY_BYTES))
    return buffer.getvalue()


def json_as(kind: type[Result]) -> Callable[[requests.Response], Result]:
    def read(response: requests.Response) -> Result:
        try:
            return msgspec.json.decode(body(response), type=kind)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise BrokenReply(f"not the expected JSON: {error}") from error

    return read


def short_line(page: str) -> str:
    """What an error page says, as one short line."""
    return " ".join(re.sub(r"<[^<>]*>", " ", redact(page)).split())[:400].rstrip(".")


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
        self,
        method: str,
        url: str,
        read: Callable[[requests.Response], Result],
        timeout: float | None = None,
        **request: Any,
    ) -> Result:
        """Request and `read` a reply. An adapter would retry only up to the headers."""
        tries = retry.Tries()
        while True:
            answers, refusal = self._answers, None
            try:
                with self._send(
                    method, url, timeout=timeout or TIMEOUT_SECONDS, **request
                ) as reply:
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
                cause = (
                    f"the connection{by_proxy(url)} failed or broke off ({type(error).__name__})"
                )
            limited = refusal is not None and refusal.rate_limited
            seconds = tries.next_wait(limited, refusal.wait if refusal else None)
            if seconds is None:
                raise Outage(url, cause, refusal)
            # Not the server's own words, which may quote a key from the address.
            log.info("Trying %s again in %.0f s: %s", address(url), seconds, cause.split(": ")[0])
            retry.pause(seconds)
            if self._answers != answers:  # A limit that lets other threads through will pass.
                tries.waited = 0

    def _send(self, method: str, url: str, **request: Any) -> requests.Response:
        if not hasattr(self._thread, "session"):
            self._thread.session = requests.Session()
            # Harvard Dataverse refuses the default agent of requests.
            self._thread.session.headers["User-Agent"] = f"{NAME}/{VERSION}"
        time.sleep(max(0.0, self._next_slot - time.monotonic()))
        try:
            response: requests.Response = self._thread.session.request(
                method, url, stream=True, **request
            )
        except ValueError as error:
            raise MedkitError(
                f"Cannot send a request to {address(url)}{by_proxy(url)} ({type(error).__name__}). "
                "Give full http(s) addresses, and a key in ASCII without line breaks."
            ) from None
        finally:
            self._next_slot = time.monotonic() + self._interval
        if response.status_code != 200:
            with response:
                page = next(response.iter_content(MAX_ERROR_BYTES), b"").decode(errors="replace")
            words = page if short_line(page) else response.reason
            raise Refused(url, response.status_code, words, response.headers.get("Retry-After", ""))
        return response


def by_proxy(url: str) -> str:
    """A proxy from the environment is easily forgotten, so a failure names it."""
    with suppress(ValueError):  # A malformed address has none.
        if proxy := select_proxy(url, get_environ_proxies(url)):
            return f" through the proxy {address(proxy)}"
    return ""
