"""Editing by fine-tuning: one layer's feed-forward weights learn the update prompt's label."""

import polars as pl

from medkit_build.methods.models import MAX_TOKENS, open_trainable


class LayerTuning:
    """`layer` counts from 0. By default it is the middle one."""

    def __init__(
        self,
        model: str,
        base_url: str | None = None,
        layer: int | None = None,
        epochs: int = 25,
        lr: float = 5e-4,
        max_tokens: int = MAX_TOKENS,
    ) -> None:
        self.model = open_trainable(model, base_url, max_tokens)
        self.epochs, self.lr = epochs, lr
        self.model.network.requires_grad_(False)
        self.model.feed_forward(layer).requires_grad_(True)

    def integrate(self, batch: pl.DataFrame) -> None:
        lessons = batch.select("closed question 1", "answer").rows()
        self.model.train(lessons, self.epochs, self.lr)

    def answer(self, prompts: list[str]) -> list[str | None]:
        return self.model.generate(prompts)
