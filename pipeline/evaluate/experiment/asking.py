"""Putting a plan's probes to a method, step by step, and storing its replies."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import polars as pl

from ...base.errors import MedkitError
from ...base.progress import Pace
from ...facts import LABELS
from ...probes import PROBE
from ..asking.store import Line, append
from ..messages import Prompt, Reply
from .identity import Record
from .method import Choice, Method
from .plan import CONTROL_PRE, PRE, Plan, slices
from .seeding import forked_generators

# Replies are stored after each call of `answer`, so a kill loses at most this many.
PROMPTS_AT_A_TIME = 64


class Question(NamedTuple):
    """At one step, each is put to the method once, however many probes and files share it."""

    text: str
    closed: bool
    about: str | None  # the update's id, which only an oracle is told


class Asking(NamedTuple):
    file: str
    id: str
    digest: str
    question: Question
    stored: Reply | None


@dataclass
class Asker:
    choice: Choice
    method: Method
    record: Record
    folder: Path
    plan: Plan

    def by_step(self, replies: pl.DataFrame) -> dict[int, pl.DataFrame]:
        """The rows of `read_replies` that `ask` needs, for each step that lacks a reply."""
        rows = (
            replies.drop("retrieved")
            .filter(pl.col("response").has_nulls().over("step"))
            .sort("step", maintain_order=True)
            .join(
                self.plan.probes.select("id", "digest").with_row_index(),
                "id",
                maintain_order="left",
            )
        )
        return dict(slices(rows, "step"))

    def ask(
        self, step: int, rows: pl.DataFrame, at_hand: Mapping[str, Reply], pace: Pace, title: str
    ) -> list[str]:
        """Store each reply that a step lacks, and return the probes that still have none.

        `at_hand` has replies from another run, by their probes' digests.
        """
        askings = self._askings(rows)
        given = {a.question: at_hand[a.digest] for a in askings if a.digest in at_hand}
        given |= {a.question: a.stored for a in askings if a.stored is not None}
        for number, (questions, served) in enumerate(_calls(askings)):
            wanted = [question for question in questions if question not in given]
            # A call that a kill tore is made again whole, so that it draws what it drew then.
            if wanted and not self.record.finished and any(a.stored is not None for a in served):
                wanted = questions
            open_askings = [asking for asking in served if asking.stored is None]
            with pace.timing("asking", len(open_askings), f"Asking {title}"):
                for question, reply in self._answer(wanted, step, number, title).items():
                    given.setdefault(question, reply)
                self._store(open_askings, given)
        return [asking.id for asking in askings if asking.question not in given]

    def disagrees(self, rows: pl.DataFrame, at_hand: Mapping[str, Reply]) -> str | None:
        """A probe, of the first or last call of pre, that the untouched method answers otherwise."""
        calls = list(_calls(self._askings(rows.filter(file=PRE))))
        for number in sorted({0, len(calls) - 1}):
            questions, served = calls[number]
            replies = self._answer(questions, 0, number, "the untouched model")
            for asking in served:
                ours, theirs = replies.get(asking.question), at_hand.get(asking.digest)
                if ours is not None and theirs is not None and ours != theirs:
                    return asking.id
        return None

    def _askings(self, rows: pl.DataFrame) -> list[Asking]:
        """The prompts are looked up one step at a time, since a long run repeats each many times."""
        probes = self.plan.probes.select("input", "probe", "update_id")[rows["index"]]
        is_oracle, askings = hasattr(self.method, "is_oracle"), []
        for row, (text, probe, update) in zip(rows.to_dicts(), probes.rows(), strict=True):
            question = Question(text, PROBE[probe].closed, update if is_oracle else None)
            stored = row["response"]
            if stored is not None:
                stored = Reply(stored, row["cut_off"], row["prompt_cut"])
            askings.append(Asking(row["file"], row["id"], row["digest"], question, stored))
        return askings

    def _answer(
        self, questions: Sequence[Question], step: int, number: int, title: str
    ) -> dict[Question, Reply]:
        if not questions:
            return {}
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
        pairs = zip(questions, replies, strict=True)
        return {question: Reply.of(reply) for question, reply in pairs if reply is not None}

    def _store(self, askings: Sequence[Asking], given: Mapping[Question, Reply]) -> None:
        model = self.record.of_model()
        origin = {key: model.get(key) for key in ("model", "server", "max_tokens")}
        answered = (asking for asking in askings if asking.question in given)
        for file, some in groupby(answered, lambda asking: asking.file):
            context = "none" if file in (PRE, CONTROL_PRE) else self.record.method
            lines = (
                Line.of(probe, digest, question.text, given[question], context=context, **origin)
                for _, probe, digest, question, _ in some
            )
            append(self.folder / file, lines)


def _calls(askings: Sequence[Asking]) -> Iterator[tuple[list[Question], list[Asking]]]:
    """The questions of each call, and the askings that it settles. Only the plan decides them."""
    seen: set[Question] = set()
    for _, of_file in groupby(askings, lambda asking: asking.file):
        questions: list[Question] = []
        served: list[Asking] = []
        for asking in of_file:
            if asking.question not in seen:
                if len(questions) == PROMPTS_AT_A_TIME:
                    yield questions, served
                    questions, served = [], []
                seen.add(asking.question)
                questions.append(asking.question)
            served.append(asking)
        yield questions, served
