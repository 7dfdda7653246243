"""The model that a method asks: one on a server, or one on this machine."""

from typing import TYPE_CHECKING, Protocol

from ..base.errors import MedkitError
from ..base.progress import log
from ..evaluate.asking.chat import Chat
from ..evaluate.asking.parallel import in_parallel
from . import MAX_TOKENS as MAX_TOKENS
from .heavy import import_heavy

if TYPE_CHECKING:
    from .local import LocalModel

CONCURRENCY = 4


class Model(Protocol):
    def generate(self, prompts: list[str]) -> list[str | None]:
        """The greedy reply to each prompt, or None where a server gave none."""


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


class FrozenModel:
    """A local model whose weights are out of reach, so that no prompt needs asking twice."""

    def __init__(self, model: "LocalModel") -> None:
        self._model, self.revision = model, model.revision
        self._replies: dict[str, str | None] = {}

    def generate(self, prompts: list[str]) -> list[str | None]:
        new = [prompt for prompt in prompts if prompt not in self._replies]
        self._replies.update(zip(new, self._model.generate(new), strict=True))
        return [self._replies[prompt] for prompt in prompts]


def open_model(
    model: str, base_url: str | None = None, max_tokens: int = MAX_TOKENS, closed: str = "generate"
) -> Model:
    if max_tokens < 1:
        raise MedkitError(f"--option max_tokens must be 1 or more, and not {max_tokens}.")
    if not base_url:
        return FrozenModel(open_trainable(model, None, max_tokens, closed))
    if closed != "generate":
        raise MedkitError("A server can only generate. Leave out --option closed, or --base-url.")
    return ServedModel(base_url, model, max_tokens)


def open_trainable(
    model: str,
    base_url: str | None = None,
    max_tokens: int = MAX_TOKENS,
    closed: str = "generate",
    dtype: str | None = None,
) -> "LocalModel":
    """`model` is a name on the Hugging Face Hub, or a folder."""
    if base_url:
        raise MedkitError(
            "This method changes the model's weights, so it cannot use --base-url. "
            "Give --model as a name on the Hugging Face Hub, or as a folder."
        )
    import_heavy("torch")
    import_heavy("transformers")
    from .local import LocalModel

    return LocalModel(model, max_tokens, closed, dtype)
