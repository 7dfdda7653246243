"""Continual training: one low-rank adapter goes on learning from batch to batch."""

import polars as pl

from medkit_build.base.choices import require_choice
from medkit_build.methods.heavy import import_heavy
from medkit_build.methods.models import MAX_TOKENS, open_trainable

# For each choice of `teach`: the prompt, if there is one, and the text to learn.
LESSONS = {
    "question": (pl.col("closed question 1"), pl.col("answer")),
    "statement": (pl.lit(None), pl.col("ground truth")),
    "evidence": (pl.lit(None), pl.col("evidence")),
}


class LoraTraining:
    def __init__(
        self,
        model: str,
        base_url: str | None = None,
        teach: str = "question",
        rank: int = 8,
        epochs: int = 10,
        lr: float = 1e-3,
        rehearse: float = 1,
        max_tokens: int = MAX_TOKENS,
        closed: str = "generate",
    ) -> None:
        require_choice("--option teach", teach, LESSONS)
        self.model = open_trainable(model, base_url, max_tokens, closed)
        self.teach, self.epochs, self.lr, self.rehearse = teach, epochs, lr, rehearse
        peft = import_heavy("peft")
        settings = peft.LoraConfig(r=rank, lora_alpha=2 * rank, target_modules="all-linear")
        self.model.network = peft.get_peft_model(self.model.network, settings)

    def integrate(self, batch: pl.DataFrame) -> None:
        prompt, text = LESSONS[self.teach]
        lessons = batch.select(prompt=prompt, text=text).unique(maintain_order=True).rows()
        self.model.train(lessons, self.epochs, self.lr, self.rehearse)

    def answer(self, prompts: list[str]) -> list[str | None]:
        return self.model.generate(prompts)
