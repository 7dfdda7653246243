"""A warning, not a method: it reads no prompt, and repeats the latest batch's commonest label.

It gains on post minus pre, since a batch's updates often share their answer. Its net gain is zero.
"""

import polars as pl


class LastLabel:
    def __init__(self) -> None:
        self.label = "no difference"

    def integrate(self, batch: pl.DataFrame) -> None:
        self.label = batch["answer"].mode().sort()[0]

    def answer(self, prompts: list[str]) -> list[str]:
        return [self.label] * len(prompts)
