"""Asking an OpenAI-compatible server, several prompts at a time."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, TypeVar

import msgspec

from ..errors import MedkitError, redact
from ..progress import progress_bar
from ..sources import http

TIMEOUT_SECONDS = 600.0
MAX_CONCURRENCY = 256

Item = TypeVar("Item")


class Message(msgspec.Struct):
    content: str | None = None
    refusal: str | None = None


class Choice(msgspec.Struct):
    message: Message


class Completion(msgspec.Struct):
    choices: Annotated[list[Choice], msgspec.Meta(min_length=1)]


class PromptRefused(MedkitError):
    """The server will not take this prompt, as when it is too long. Others may be fine."""


class Chat:
    def __init__(self, base_url: str, model: str, max_tokens: int) -> None:
        self.model = model
        self._url = base_url.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
        self._settings = {"model": model, "temperature": 0, "max_tokens": max_tokens}
        self._thread = threading.local()

    def ask(self, prompt: str) -> str:
        if not hasattr(self._thread, "client"):
            self._thread.client = http.Client()
        client: http.Client = self._thread.client
        key = os.environ.get("OPENAI_API_KEY", "").strip()
        try:
            completion = client.fetch(
                "POST",
                self._url,
                http.json_as(Completion),
                timeout=TIMEOUT_SECONDS,
                headers={"Authorization": f"Bearer {key}"} if key else {},
                json=self._settings | {"messages": [{"role": "user", "content": prompt}]},
            )
        except (http.Refused, http.Outage) as error:
            if isinstance(error, http.Refused) and error.status in (400, 413, 422):
                raise PromptRefused(str(error)) from error
            raise MedkitError(
                f"{error} Check the address (it usually ends in /v1), the model's name and "
                "OPENAI_API_KEY, then run the command again. Finished work is kept."
            ) from error
        message = completion.choices[0].message
        return redact(message.content or message.refusal or "")


def in_parallel(
    work: Callable[[Item], None], items: Sequence[Item], concurrency: int, task: str
) -> None:
    """After an error or Ctrl-C nothing new starts, and what is under way finishes."""
    if not 1 <= concurrency <= MAX_CONCURRENCY:
        raise MedkitError(f"--concurrency takes 1 to {MAX_CONCURRENCY}, and not {concurrency}.")
    stop = threading.Event()
    with progress_bar(task, len(items)) as advance, ThreadPoolExecutor(concurrency) as pool:

        def guarded(item: Item) -> None:
            if stop.is_set():
                return
            try:
                work(item)
            except BaseException:
                stop.set()
                raise
            advance(1)

        try:
            list(pool.map(guarded, items))
        finally:
            stop.set()
