"""The model that a method asks: one on a server, or one on this machine."""

from typing import TYPE_CHECKING, Protocol

from ..base.errors import MedkitError
from .heavy import import_heavy
from .served import ServedModel

if TYPE_CHECKING:
    from .local import LocalModel

MAX_TOKENS = 256


class Model(Protocol):
    def generate(self, prompts: list[str]) -> list[str | None]:
        """The greedy reply to each prompt, or None where a server gave none."""


def open_model(model: str, base_url: str | None = None, max_tokens: int = MAX_TOKENS) -> Model:
    if max_tokens < 1:
        raise MedkitError(f"--option max_tokens must be 1 or more, and not {max_tokens}.")
    if base_url:
        return ServedModel(base_url, model, max_tokens)
    return open_trainable(model, max_tokens=max_tokens)


def open_trainable(
    model: str, base_url: str | None = None, max_tokens: int = MAX_TOKENS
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

    return LocalModel(model, max_tokens)
