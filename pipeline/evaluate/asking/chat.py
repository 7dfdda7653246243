"""Asking an OpenAI-compatible server."""

import os
import threading
from typing import Annotated

import msgspec

from ...base import http
from ...base.errors import MedkitError, redact
from ...base.progress import log
from .replies import visible

TIMEOUT_SECONDS = 600.0


class Message(msgspec.Struct):
    content: str | None = None
    refusal: str | None = None


class Choice(msgspec.Struct):
    message: Message
    finish_reason: str | None = None


class Completion(msgspec.Struct):
    choices: Annotated[list[Choice], msgspec.Meta(min_length=1)]


class PromptRefused(MedkitError):
    """The server gives no answer to this prompt, as when it is too long. Others may be fine."""


class Chat:
    def __init__(self, base_url: str, model: str, max_tokens: int) -> None:
        self._url = base_url.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
        self._settings = {"model": model, "temperature": 0, "max_tokens": max_tokens}
        self._thread = threading.local()

    def ask(self, prompt: str) -> str:
        try:
            choice = self._complete(prompt)
        except (http.Refused, http.Outage) as error:
            if error.status in (400, 413, 422) or (error.status == 500 and self._works()):
                raise PromptRefused(str(error)) from error
            raise MedkitError(
                f"{error} Check the server, its address (it usually ends in /v1), the model's name "
                "and OPENAI_API_KEY, then run the command again. Finished work is kept."
            ) from error
        reply = choice.message.content or choice.message.refusal or ""
        if choice.finish_reason == "length" and not visible(reply):
            raise PromptRefused("The model used up its tokens before it began to answer.")
        return redact(reply)

    def _works(self) -> bool:
        """Tells a prompt that the server cannot handle from a server that handles none."""
        try:
            self._complete("Say OK.")
        except (http.Refused, http.Outage):
            return False
        return True

    def _complete(self, prompt: str) -> Choice:
        if not hasattr(self._thread, "client"):
            self._thread.client = http.Client()
        client: http.Client = self._thread.client
        key, settings = os.environ.get("OPENAI_API_KEY", "").strip(), self._settings
        try:
            return client.fetch(
                "POST",
                self._url,
                http.json_as(Completion),
                timeout=TIMEOUT_SECONDS,
                headers={"Authorization": f"Bearer {key}"} if key else {},
                json=settings | {"messages": [{"role": "user", "content": prompt}]},
            ).choices[0]
        except http.Refused as error:
            self._settings = _accepted(settings, error.reason.lower()) or self._settings
            if self._settings is settings:
                raise
            return self._complete(prompt)


def _accepted(settings: dict[str, object], reason: str) -> dict[str, object] | None:
    """Other settings to try. OpenAI's reasoning models take no max_tokens or temperature."""
    if "unsupported" not in reason:
        return None
    changed = dict(settings)
    if "max_completion_tokens" in reason and "max_tokens" in changed:
        changed["max_completion_tokens"] = changed.pop("max_tokens")
    elif "temperature" in reason and "temperature" in changed:
        log.warning("This model takes no temperature, so its answers may vary from run to run.")
        del changed["temperature"]
    return changed if changed != settings else None
