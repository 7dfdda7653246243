"""The ceiling for retrieval: a search that always finds a taught update's own text."""

import polars as pl

from medkit_build.base.choices import require_choice
from medkit_build.evaluate.messages import Prompt
from medkit_build.methods.models import MAX_TOKENS, open_model
from medkit_build.methods.search import WordSearch

SHOWN = {"evidence": "evidence", "statement": "ground truth"}


class Oracle:
    """A control gets the best text by words, so that what any text does to a model is no net gain."""

    is_oracle = True  # Only so is a method told which update a prompt is `about`.

    def __init__(
        self,
        model: str,
        base_url: str | None = None,
        show: str = "evidence",
        max_tokens: int = MAX_TOKENS,
        closed: str = "generate",
    ) -> None:
        require_choice("--option show", show, SHOWN)
        self.column, self.search = SHOWN[show], WordSearch(top_k=1)
        self.texts: dict[str | None, str] = {}
        self.model = open_model(model, base_url, max_tokens, closed)

    def integrate(self, batch: pl.DataFrame) -> None:
        self.texts.update(batch.select("id", self.column).rows())
        self.search.add(batch[self.column])

    def answer(self, prompts: list[str]) -> list[str | None]:
        shown = self.search.put_before(prompts)
        for position, prompt in enumerate(map(Prompt.of, prompts)):
            if prompt.about in self.texts:
                shown[position] = prompt.with_evidence([self.texts[prompt.about]])
        return self.model.generate(shown)
