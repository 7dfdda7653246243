"""Retrieval by words: the evidence that BM25 ranks best stands before each prompt."""

import polars as pl

from medkit_build.methods.models import MAX_TOKENS, open_model
from medkit_build.methods.search import WordSearch


class Bm25Retrieval:
    def __init__(
        self,
        model: str,
        base_url: str | None = None,
        top_k: int = 3,
        max_tokens: int = MAX_TOKENS,
        closed: str = "generate",
    ) -> None:
        self.evidence = WordSearch(top_k)
        self.model = open_model(model, base_url, max_tokens, closed)

    def prepare(self, earlier: pl.DataFrame) -> None:
        self.evidence.add(earlier["evidence"])

    def integrate(self, batch: pl.DataFrame) -> None:
        self.evidence.add(batch["evidence"])

    def answer(self, prompts: list[str]) -> list[str | None]:
        return self.model.generate(self.evidence.put_before(prompts))
