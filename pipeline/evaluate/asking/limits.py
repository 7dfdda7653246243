"""A server's limit on the length of a prompt."""

import threading

from ...base.progress import log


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
