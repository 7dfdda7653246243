"""A server's limit on the length of a prompt."""

import threading

from ..messages import Reply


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
