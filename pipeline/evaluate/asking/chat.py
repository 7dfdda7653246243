"""Asking an OpenAI-compatible server."""

import os
import re
import threading
from collections import Counter
from contextlib import AbstractContextManager, nullcontext

from ...base import http
from ...base.errors import MedkitError, redact
from ...base.progress import log
from ..messages import Reply
from ..secrets import quoted, secrets_in
from .completions import PromptLimit, PromptRefused, read_completion

TIMEOUT_SECONDS = 600.0
SIMPLEST_PROMPT = "Say OK."
# After this many refusals and no answer, the request may be wrong, and not the prompts.
MAX_OPENING_REFUSALS = 20
NAMED_REASONS = 5
# Statuses that speak of one prompt, and of the address, the model or the account.
_OF_THE_PROMPT, _OF_THE_SETUP = (400, 413, 422), (401, 404, 405, 429)
_NOT_TAKEN = re.compile(r"unsupported|deprecated|not support|not allowed|only (?:the default|1)")


def server_of(base_url: str) -> str:
    """The same text for each way to write a server's address, without password or query."""
    if re.match(r"[^/]*//[^/@\[]*:(?!\d+[/?])[^@]*[/?#].*@", base_url):
        raise MedkitError("In an address's password, write / as %2F, ? as %3F and # as %23.")
    return redact(http.address(base_url.strip())).rstrip("/").removesuffix("/chat/completions")


class Chat:
    """One model on one server. Any number of threads may share it."""

    def __init__(self, base_url: str, model: str, max_tokens: int) -> None:
        self.server = server_of(base_url)
        path, mark, query = base_url.strip().partition("?")
        path = path.rstrip("/").removesuffix("/chat/completions")
        self._url = f"{path}/chat/completions{mark}{query}"
        self._secrets = {
            part for part in secrets_in(base_url) if part not in http.address(self._url)
        }
        self._settings = {"model": model, "temperature": 0, "max_tokens": max_tokens}
        self._client = http.Client(
            transient=lambda refusal: http.is_transient(refusal) and not _context_is_full(refusal)
        )
        self._prompt_limit = PromptLimit()
        self._one_at_a_time, self._crowded = threading.Lock(), False
        self._has_answered = False
        self._refusals: list[str] = []

    def ask(self, prompt: str) -> Reply | None:
        """None if this prompt gets no answer. Raises MedkitError if none would."""
        try:
            reply = self._ask(prompt)
        except PromptRefused as refusal:
            self._refusals.append(str(refusal))
            if len(self._refusals) == MAX_OPENING_REFUSALS and not self._has_answered:
                self._require_any_answer()
            return None
        self._has_answered = True
        return reply

    def why_refused(self) -> str:
        """The commonest reasons since the last call, in the server's own words."""
        reasons, self._refusals = Counter(sorted(self._refusals)), []
        return " ".join(reason for reason, _ in reasons.most_common(NAMED_REASONS))

    def _ask(self, prompt: str) -> Reply:
        try:
            return self._complete(prompt)
        except (http.Refused, http.Outage) as error:
            words = quoted(error, self._secrets)
            if error.status in _OF_THE_PROMPT or (
                error.status not in _OF_THE_SETUP and self._works()
            ):
                raise PromptRefused(words) from error
            raise MedkitError(
                f"{words} Check the server, its address (it usually ends in /v1), the model's name "
                "and OPENAI_API_KEY, then run the command again. Finished work is kept."
            ) from error

    def _require_any_answer(self) -> None:
        try:
            self._ask(SIMPLEST_PROMPT)
        except PromptRefused as refusal:
            raise MedkitError(
                f"No prompt gets an answer. {refusal} Check the model's name and the token limit."
            ) from refusal

    def _works(self) -> bool:
        """Tells a prompt that the server cannot handle from a server that handles none."""
        try:
            self._complete(SIMPLEST_PROMPT)
        except MedkitError as error:
            return isinstance(error, PromptRefused)
        return True

    def _complete(self, prompt: str) -> Reply:
        """Send a prompt, and go on sending it while a refusal has a remedy."""
        while True:
            settings, alone = self._settings, self._crowded
            turn: AbstractContextManager[object] = self._one_at_a_time if alone else nullcontext()
            try:
                with turn:
                    return self._send(prompt, settings)
            except http.Refused as refusal:
                if _context_is_full(refusal) and not alone:
                    if not self._crowded:
                        log.warning("The server's context is full, so requests go one at a time.")
                    self._crowded = True
                elif accepted := _accepted(settings, refusal.reason.lower()):
                    self._settings = accepted
                else:
                    raise

    def _send(self, prompt: str, settings: dict[str, object]) -> Reply:
        key = os.environ.get("OPENAI_API_KEY", "").strip()
        reply, tokens = self._client.fetch(
            "POST",
            self._url,
            read_completion,
            timeout=TIMEOUT_SECONDS,
            headers={"Authorization": f"Bearer {key}"} if key else {},
            json=settings | {"messages": [{"role": "user", "content": prompt}]},
        )
        if tokens:
            self._prompt_limit.check(prompt, tokens, reply)
        return reply


def _context_is_full(refusal: http.Refused) -> bool:
    """llama.cpp shares one context among the requests under way, and fails them all together."""
    return refusal.status == 500 and "context size" in refusal.reason.lower()


def _accepted(settings: dict[str, object], reason: str) -> dict[str, object] | None:
    """Other settings to try. Many reasoning models take no max_tokens or temperature."""
    if not _NOT_TAKEN.search(reason):
        return None
    changed = dict(settings)
    if "max_completion_tokens" in reason and "max_tokens" in changed:
        changed["max_completion_tokens"] = changed.pop("max_tokens")
    elif "temperature" in reason and "temperature" in changed:
        log.warning("This model takes no temperature, so its answers may vary from run to run.")
        del changed["temperature"]
    return changed if changed != settings else None
