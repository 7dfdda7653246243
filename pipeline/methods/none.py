"""The control: a model that is taught nothing."""

import polars as pl

from medkit_build.methods.models import MAX_TOKENS, open_model


class Untouched:
    def __init__(
        self,
        model: str,
        base_url: str | None = None,
        max_tokens: int = MAX_TOKENS,
        closed: str = "generate",
    ) -> None:
        self.model = open_model(model, base_url, max_tokens, closed)

    def integrate(self, batch: pl.DataFrame) -> None:
        pass

    def answer(self, prompts: list[str]) -> list[str | None]:
        return self.model.generate(prompts)
