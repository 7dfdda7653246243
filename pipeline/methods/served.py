"""A model on an OpenAI-compatible server."""

from ..base.progress import log
from ..evaluate.asking.chat import Chat, PromptRefused
from ..evaluate.asking.parallel import in_parallel
from ..evaluate.experiment.method import CutOff

CONCURRENCY = 4


class ServedModel:
    def __init__(self, base_url: str, model: str, max_tokens: int) -> None:
        self._chat = Chat(base_url, model, max_tokens)
        self._has_answered = False

    def generate(self, prompts: list[str]) -> list[str | None]:
        replies: dict[str, str] = {}
        refusals: set[str] = set()

        def ask(prompt: str) -> None:
            try:
                reply = self._chat.ask(prompt)
                replies[prompt] = CutOff(reply.text) if reply.cut_off else reply.text
            except PromptRefused as refusal:
                refusals.add(str(refusal))

        in_parallel(ask, list(dict.fromkeys(prompts)), CONCURRENCY)
        if refusals and not (replies or self._has_answered):
            self._chat.require_any_answer()
        self._has_answered = True
        for refusal in sorted(refusals):
            log.warning("A prompt got no answer: %s", refusal)
        return [replies.get(prompt) for prompt in prompts]
