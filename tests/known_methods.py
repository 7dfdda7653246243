"""Methods whose scores follow from their code, for tests of the protocol."""

import os
import random
from pathlib import Path


class Parrot:
    """Knows each taught prompt word for word, for as many batches as `span` says."""

    def __init__(self, span: int = 10**6):
        self.span, self.batches, self.asked, self.earlier = span, [], [], None
        self.lessons = []

    def prepare(self, earlier):
        self.earlier = earlier
        self.asked_before_prepare = len(self.asked)

    def integrate(self, batch):
        self.batches.append(batch)
        self.lessons.append(dict(batch.select("closed question 1", "answer").rows()))

    def answer(self, prompts):
        self.asked += [(len(self.batches), prompt) for prompt in prompts]
        known = {}
        for lessons in self.lessons[-self.span :]:
            known |= lessons
        return [known.get(prompt, "the the the") for prompt in prompts]


class Swot(Parrot):
    """Also learns by heart what `prepare` gives it."""

    def prepare(self, earlier):
        self.integrate(earlier)


class Constant:
    def __init__(self, label: str = "superior", later: str = ""):
        self.label, self.later = label, later

    def integrate(self, batch):
        self.label = self.later or self.label

    def answer(self, prompts):
        return [self.label] * len(prompts)


class Gambler:
    """Draws its labels. It logs its prompts, and dies as its folder's files say."""

    def __init__(self, seed):
        self.label, self.step = "superior", 0

    def integrate(self, batch):
        self.step += 1
        if Path(f"raise-{self.step}").exists():
            raise ZeroDivisionError("no luck")
        self.label = random.choice(["superior", "inferior", "no difference"])

    def answer(self, prompts):
        if Path(f"kill-{self.step}").exists():
            os._exit(9)
        with Path("asked.txt").open("a") as log:
            log.writelines(f"{self.step} {prompt!r}\n" for prompt in prompts)
        return [random.choice([self.label] * 9 + ["inferior"]) for _ in prompts]
