"""What an OpenAI-compatible server sends back, in the shapes that real servers give it."""

import threading
from typing import Any

import msgspec
import requests

from ...base import http
from ...base.errors import MedkitError, redact
from ..messages import Reply

# Endings that leave no answer, though another try may give one.
_FAILED = ("error", "abort", "aborted", "cancelled", "insufficient_system_resource")
_FILTERED = ("content_filter", "safety", "recitation", "prohibited_content", "blocklist")
_OUT_OF_TOKENS = ("length", "max_tokens", "model_length")


class PromptRefused(MedkitError):
    """The server gives no answer to this prompt, as when it is too long. Others may be fine."""


class Part(msgspec.Struct):
    type: str = "text"
    text: Any = None


class Message(msgspec.Struct):
    content: str | list[Part] | None = None
    refusal: str | None = None

    @property
    def text(self) -> str:
        """Without the parts, and the fields beside `content`, that hold reasoning."""
        content = self.content
        if isinstance(content, list):
            spoken = (part for part in content if part.type in ("text", "output_text"))
            content = "".join(part.text for part in spoken if isinstance(part.text, str))
        return content or self.refusal or ""


class Choice(msgspec.Struct):
    message: Message | None = None
    finish_reason: str | None = None
    error: Any = None


class Usage(msgspec.Struct):
    prompt_tokens: int | None = None


class Completion(msgspec.Struct):
    choices: list[Choice] | None = None
    usage: Usage | None = None
    error: Any = None


def read_completion(response: requests.Response) -> tuple[Reply, int | None]:
    """The reply, and the tokens of its prompt. Some servers report a failure under status 200."""
    completion = http.json_as(Completion)(response)
    choice = completion.choices[0] if completion.choices else Choice()
    ending = (choice.finish_reason or "").lower()
    if error := completion.error or choice.error:
        words = msgspec.json.encode(error).decode()
        if isinstance(error, dict) and str(error.get("code")) == "429":
            raise http.Refused(response.url, 429, words)
        raise http.BrokenReply(f"the generation failed: {http.short_line(words)}")
    if ending in _FAILED:
        raise http.BrokenReply(f"the generation ended with finish_reason {ending!r}")
    if not completion.choices:
        raise http.BrokenReply("the reply holds no generation")
    if ending.startswith(_FILTERED):
        raise PromptRefused(f"The server withheld the reply ({ending}).")
    reply = Reply(redact(choice.message.text if choice.message else ""), ending in _OUT_OF_TOKENS)
    if not reply.strip():
        raise PromptRefused(
            "The model used up its tokens before it began to answer. Raise --max-tokens."
            if reply.cut_off
            else "The model's reply was empty."
        )
    return reply, completion.usage.prompt_tokens if completion.usage else None


class PromptLimit:
    """Marks the replies of a server that cuts prompts to its context and reports no error.

    No tokenizer gives fewer tokens than words. A smaller cut shows as a ceiling: prompts of very
    different lengths that all count the most tokens yet seen. The first of those is marked late.
    """

    SMALLEST_CONTEXT = 500

    def __init__(self) -> None:
        self._most_tokens = self.SMALLEST_CONTEXT
        self._with_most: list[tuple[int, Reply]] = []  # each with its prompt's length
        self._lock = threading.Lock()

    def check(self, prompt: str, tokens: int, reply: Reply) -> None:
        reply.prompt_cut = tokens < len(prompt.split())
        with self._lock:
            if tokens > self._most_tokens:
                self._most_tokens, self._with_most = tokens, []
            if tokens == self._most_tokens:
                self._with_most.append((len(prompt), reply))
                length, first = self._with_most[0]
                if first.prompt_cut or abs(len(prompt) - length) > len(prompt) / 8:
                    for _, cut in self._with_most:
                        cut.prompt_cut = True
                    del self._with_most[1:]
