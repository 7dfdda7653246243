"""Editing without weights: the nearest of the stored ground truths stands before each prompt."""

import polars as pl

from medkit_build.methods.models import MAX_TOKENS, open_model
from medkit_build.methods.search import MeaningSearch, WordSearch


class FactMemory:
    """Nearness is by words, or by the embeddings of `encoder` if one is named."""

    def __init__(
        self,
        model: str,
        base_url: str | None = None,
        encoder: str | None = None,
        top_k: int = 1,
        max_tokens: int = MAX_TOKENS,
        closed: str = "generate",
    ) -> None:
        self.facts = MeaningSearch(encoder, top_k) if encoder else WordSearch(top_k)
        self.model = open_model(model, base_url, max_tokens, closed)

    def integrate(self, batch: pl.DataFrame) -> None:
        self.facts.add(batch["ground truth"])

    def answer(self, prompts: list[str]) -> list[str | None]:
        return self.model.generate(self.facts.put_before(prompts))
