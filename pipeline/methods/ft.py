"""Editing by fine-tuning: one layer's feed-forward weights learn the update prompt's label."""

import polars as pl

from medkit_build.methods.models import MAX_TOKENS, open_trainable


class LayerTuning:
    """No weight moves further from its start than `max_change` times its matrix's typical weight."""

    def __init__(
        self,
        model: str,
        base_url: str | None = None,
        layer: int | None = None,
        epochs: int = 10,
        lr: float = 2e-3,
        max_change: float = 0.2,
        rehearse: float = 1,
        max_tokens: int = MAX_TOKENS,
        closed: str = "generate",
    ) -> None:
        self.model = open_trainable(model, base_url, max_tokens, closed)
        self.epochs, self.lr, self.max_change, self.rehearse = epochs, lr, max_change, rehearse
        self.model.network.requires_grad_(False)
        weights = self.model.feed_forward(layer).requires_grad_(True).parameters()
        self.starts = {weight: weight.detach().float().clone() for weight in weights}

    def integrate(self, batch: pl.DataFrame) -> None:
        lessons = batch.select("closed question 1", "answer").rows()
        self.model.train(lessons, self.epochs, self.lr, self.rehearse, self.stay_near)

    def stay_near(self) -> None:
        for weight, start in self.starts.items():
            reach = abs(self.max_change) * start.square().mean().sqrt()
            weight.data.clamp_(start - reach, start + reach)

    def answer(self, prompts: list[str]) -> list[str | None]:
        return self.model.generate(prompts)
