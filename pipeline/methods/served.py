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
        if reasons := self._chat.why_refused():
            log.warning("Some prompts got no answer. %s", reasons)
        return [replies[prompt] for prompt in prompts]
