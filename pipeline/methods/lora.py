"""Continual training: one low-rank adapter goes on learning from batch to batch."""

import math
import random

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
    """In each epoch, `rehearse` earlier lessons are drawn for each new one."""

    def __init__(
        self,
        model: str,
        base_url: str | None = None,
        teach: str = "question",
        rank: int = 8,
        epochs: int = 10,
        lr: float = 5e-4,
        rehearse: float = 1,
        max_tokens: int = MAX_TOKENS,
        closed: str = "generate",
    ) -> None:
        require_choice("--option teach", teach, LESSONS)
        self.model = open_trainable(model, base_url, max_tokens, closed)
        self.teach, self.epochs, self.lr, self.rehearse = teach, epochs, lr, rehearse
        self.earlier: list[tuple[str | None, str]] = []
        peft = import_heavy("peft")
        settings = peft.LoraConfig(r=rank, lora_alpha=2 * rank, target_modules="all-linear")
        self.model.network = peft.get_peft_model(self.model.network, settings)

    def integrate(self, batch: pl.DataFrame) -> None:
        prompt, text = LESSONS[self.teach]
        lessons = batch.select(prompt=prompt, text=text).unique(maintain_order=True).rows()
        # An answer that a new lesson revises is rehearsed no more.
        revised = {prompt for prompt, _ in lessons if prompt}
        earlier = [lesson for lesson in self.earlier if lesson[0] not in revised]
        count = min(len(earlier), math.ceil(self.rehearse * len(lessons)))
        self.model.train(lessons, self.epochs, self.lr, lambda: random.sample(earlier, count))
        self.earlier = earlier + lessons

    def answer(self, prompts: list[str]) -> list[str | None]:
        return self.model.generate(prompts)
