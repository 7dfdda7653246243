"""A model on an OpenAI-compatible server."""

from ..base.progress import log
from ..evaluate.asking.chat import Chat
from ..evaluate.asking.parallel import in_parallel

CONCURRENCY = 4


class ServedModel:
    def __init__(self, base_url: str, model: str, max_tokens: int) -> None:
        self._chat = Chat(base_url, model, max_tokens)

    def generate(self, prompts: list[str]) -> list[str | None]:
        replies: dict[str, str | None] = dict.fromkeys(prompts)

        def ask(prompt: str) -> None:
            replies[prompt] = self._chat.ask(prompt)

        in_parallel(ask, list(replies), CONCURRENCY)
        refused = [prompt for prompt, reply in replies.items() if reply is None]
        for reason in sorted({self._chat.refusals[prompt] for prompt in refused}):
            log.warning("A prompt got no answer: %s", reason)
        return [replies[prompt] for prompt in prompts]
