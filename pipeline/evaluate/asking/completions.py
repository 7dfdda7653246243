"""What an OpenAI-compatible server sends back, in the shapes that real servers give it."""

from typing import Any

import msgspec
import requests

from ...base import http

# Endings that leave no answer, though another try may give one.
_FAILED = ("error", "abort", "aborted", "cancelled", "insufficient_system_resource")
_FILTERED = ("content_filter", "safety", "recitation", "prohibited_content", "blocklist")
_OUT_OF_TOKENS = ("length", "max_tokens", "model_length")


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

    @property
    def choice(self) -> Choice:
        return self.choices[0] if self.choices else Choice()

    @property
    def text(self) -> str:
        return self.choice.message.text if self.choice.message else ""

    @property
    def ending(self) -> str:
        return (self.choice.finish_reason or "").lower()

    @property
    def filtered(self) -> bool:
        return self.ending.startswith(_FILTERED)

    @property
    def cut_off(self) -> bool:
        return self.ending in _OUT_OF_TOKENS


def read_completion(response: requests.Response) -> Completion:
    """A finished generation. Some servers report a failed one under status 200."""
    completion = http.json_as(Completion)(response)
    if error := completion.error or completion.choice.error:
        words = msgspec.json.encode(error).decode()
        if isinstance(error, dict) and str(error.get("code")) == "429":
            raise http.Refused(response.url, 429, words)
        raise http.BrokenReply(f"the generation failed: {http.short_line(words)}")
    if completion.ending in _FAILED:
        raise http.BrokenReply(f"the generation ended with finish_reason {completion.ending!r}")
    if not completion.choices:
        raise http.BrokenReply("the reply holds no generation")
    return completion
