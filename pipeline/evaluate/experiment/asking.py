"""Putting a plan's probes to a method, step by step."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import polars as pl

from ...base.errors import MedkitError
from ...base.progress import Pace
from ...facts import LABELS
from ...probes import PROBE
from ..asking.calls import Asking, Call, Question, calls, settle
from ..asking.store import Line
from ..messages import Prompt, Reply
from ..task.load import slices
from .identity import Record
from .method import Choice, Method
from .plan import PRE, Plan
from .seeding import forked_generators

# Replies are stored after each call of `answer`, so a kill loses at most this many.
PROMPTS_AT_A_TIME = 64


@dataclass
class Asker:
    choice: Choice
    method: Method
    record: Record
    folder: Path
    plan: Plan

    def by_step(self, replies: pl.DataFrame) -> dict[int, pl.DataFrame]:
        """The rows of `read_replies` that `ask` needs, for each step that lacks a reply."""
        probes = self.plan.probes.select("id", "digest").with_row_index()
        rows = (
            replies.drop("retrieved")
            .filter(pl.col("response").has_nulls().over("step"))
            .sort("step", maintain_order=True)
            .join(probes, "id", maintain_order="left")
        )
        return dict(slices(rows, "step"))

    def ask(
        self, step: int, rows: pl.DataFrame, at_hand: Mapping[str, Line], pace: Pace, title: str
    ) -> list[str]:
        """Store each reply that a step lacks, and return the probes that still have none."""
        unanswered = []
        for number, call in enumerate(self._calls(step, rows)):
            lacking = sum(asking.stored is None for some in call.values() for asking in some)
            with pace.timing("asking", lacking, f"Asking {title}"):
                answer = partial(self._answer, step, number, title)
                unanswered += settle(call, answer, at_hand, whole=not self.record.finished)
        return unanswered

    def disagrees(self, rows: pl.DataFrame, at_hand: Mapping[str, Line]) -> str | None:
        """A probe, of the first or last call of pre, that the untouched method answers otherwise."""
        planned = list(self._calls(0, rows.filter(file=PRE)))
        for number in sorted({0, len(planned) - 1}):
            call = planned[number]
            for question, ours in self._answer(0, number, "the untouched model", [*call]).items():
                theirs = at_hand.get(call[question][0].digest)
                if theirs and theirs.response != ours.response:
                    return call[question][0].id
        return None

    def _calls(self, step: int, rows: pl.DataFrame) -> Iterator[Call]:
        """The prompts are looked up one step at a time, since a long run repeats each many times."""
        probes = self.plan.probes.select("input", "probe", "update_id")[rows["index"]]
        paths = {file: str(self.folder / file) for file in rows["file"].unique()}
        is_oracle, askings = hasattr(self.method, "is_oracle"), []
        rows = rows.select("file", "id", "digest", "response", "cut_off", "prompt_cut").hstack(
            probes
        )
        for file, name, digest, response, cut_off, prompt_cut, text, probe, update in rows.rows():
            question = Question(text, PROBE[probe].closed, update if is_oracle else None)
            line = None
            if response is not None:
                line = Line.of(text, Reply(response, cut_off, prompt_cut), **self._origin(step))
            askings.append((question, Asking(paths[file], name, digest, line)))
        return calls(askings, PROMPTS_AT_A_TIME)

    def _answer(
        self, step: int, number: int, title: str, questions: Sequence[Question]
    ) -> dict[Question, Line]:
        prompts = [Prompt(text, LABELS if closed else ()) for text, closed, _ in questions]
        for prompt, question in zip(prompts, questions, strict=True):
            prompt.about = question.about
        with (
            self.choice.trying(f"answer for {title}", step, number),
            forked_generators(self.method),
        ):
            replies = self.method.answer(list(prompts))
        if not isinstance(replies, list | tuple) or len(replies) != len(questions):
            found = len(replies) if isinstance(replies, list | tuple) else type(replies).__name__
            raise MedkitError(
                f"The method's `answer` must give a list with one reply for each prompt. It got "
                f"{len(questions)} prompts, and gave {found}."
            )
        if odd := [reply for reply in replies if not isinstance(reply, str | None)]:
            raise MedkitError(f"The method's `answer` must give text, not {type(odd[0]).__name__}.")
        origin = self._origin(step)
        return {
            question: Line.of(question.text, Reply.of(reply), **origin)
            for question, reply in zip(questions, replies, strict=True)
            if reply is not None
        }

    def _origin(self, step: int) -> dict[str, object]:
        record = self.record
        return {
            "model": record.model or "",
            "context": record.method if step else "none",
            "server": record.base_url,
            "max_tokens": record.options.get("max_tokens"),
        }
