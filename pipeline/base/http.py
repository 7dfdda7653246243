"""HTTP with timeouts, pacing, size limits and retries that also cover a broken body."""

import io
import random
import re
import time
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import msgspec
import requests
from urllib3.exceptions import InvalidHeader, MaxRetryError
from urllib3.util import Retry

from .about import NAME, VERSION
from .errors import MedkitError, redact
from .progress import log

RETRY = Retry(total=5, backoff_factor=0.5, retry_after_max=120)
TIMEOUT_SECONDS = 60.0
MAX_REPLY_BYTES = 128 * 2**20
MAX_ERROR_BYTES = 2**16
CHUNK_BYTES = 2**16

Result = TypeVar("Result")


class BrokenReply(Exception):
    """A reply that may be whole on the next try."""


class Outage(MedkitError):
    """Every try failed."""

    status: int | None = None  # of the last reply, if there was one


class Refused(MedkitError):
    """The server said no, so the same request would not help now."""

    def __init__(self, url: str, status: int, page: str, retry_after: str | None = None) -> None:
        self.status, self.page, self.retry_after = status, page, retry_after
        self.reason = short_line(page)
        super().__init__(f"{address(url)} answered {status}: {self.reason}.")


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


def _refusal(url: str, response: requests.Response) -> Refused:
    page = next(response.iter_content(MAX_ERROR_BYTES), b"").decode(errors="replace")
    return Refused(
        url,
        response.status_code,
        page if short_line(page) else response.reason,
        response.headers.get("Retry-After"),
    )


class Client:
    """A session for one thread. `interval` spaces all of its requests, retries included.

    A refusal that `caller_retries` accepts is raised at once, whatever its status.
    """

    def __init__(
        self,
        interval: float = 0.0,
        transient_400: str | None = None,
        caller_retries: Callable[[Refused], bool] = lambda _: False,
    ) -> None:
        self._session = requests.Session()
        # Harvard Dataverse refuses the default agent of requests.
        self._session.headers["User-Agent"] = f"{NAME}/{VERSION}"
        self._interval, self._transient_400, self._next_slot = interval, transient_400, 0.0
        self._caller_retries = caller_retries

    def fetch(
        self,
        method: str,
        url: str,
        read: Callable[[requests.Response], Result],
        timeout: float | None = None,
        **request: Any,
    ) -> Result:
        """Request and `read` a reply. An adapter would retry only up to the headers."""
        retry = RETRY
        while True:
            time.sleep(max(0.0, self._next_slot - time.monotonic()))
            response = None
            try:
                response = self._session.request(
                    method, url, stream=True, timeout=timeout or TIMEOUT_SECONDS, **request
                )
                self._next_slot = time.monotonic() + self._interval
                with response:
                    self._check_status(url, response)
                    return read(response)
            except BrokenReply as error:
                cause = str(error)
            except (requests.RequestException, UnicodeEncodeError) as error:
                if isinstance(error, ValueError):
                    raise MedkitError(
                        f"Cannot send a request to {address(url)} ({type(error).__name__}). "
                        "Give a full http(s) address, and a key in ASCII without line breaks."
                    ) from None
                self._next_slot = time.monotonic() + self._interval
                cause = f"the connection failed or broke off ({type(error).__name__})"
            retry = _back_off(retry, url, cause, response)

    def _check_status(self, url: str, response: requests.Response) -> None:
        status = response.status_code
        if status == 200:
            return
        refusal = _refusal(url, response)
        if self._caller_retries(refusal):
            raise refusal
        reason = refusal.reason
        transient = status == 400 and self._transient_400 and re.search(self._transient_400, reason)
        if transient or status in (408, 429) or status >= 500:
            raise BrokenReply(f"status {status}: {reason}")
        raise refusal


def _back_off(retry: Retry, url: str, cause: str, response: requests.Response | None) -> Retry:
    try:
        retry = retry.increment()
    except MaxRetryError:
        outage = Outage(f"{address(url)} failed on every try; last, {cause}.")
        outage.status = None if response is None else response.status_code
        raise outage from None
    log.info("Retrying %s: %s", address(url), redact(cause))
    try:
        retry.sleep(None if response is None else response.raw)
    except InvalidHeader:  # an unreadable Retry-After
        retry.sleep()
    # Threads that failed together must not all come back together.
    time.sleep(random.uniform(0, retry.get_backoff_time() / 4))
    return retry
