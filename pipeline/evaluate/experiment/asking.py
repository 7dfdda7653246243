"""Getting the replies that a folder lacks: from the method, or for pre from another run."""

from collections.abc import Iterator
from itertools import groupby, islice
from pathlib import Path
from typing import Any

import polars as pl

from ...base.errors import MedkitError
from ...base.progress import Pace
from ..asking.store import Line, append, read_lines
from ..messages import Reply
from ..task.load import CLOSED, slices
from .folder import RECORD, read_record, read_replies
from .identity import Record, differences
from .method import Learner, Question
from .plan import CONTROL_PRE, PRE, Plan

# Replies are stored after each call of `answer`, so a kill loses at most this many.
PROMPTS_AT_A_TIME = 64
UNTOUCHED = "the untouched model"

# The questions of one call, each with its askings: several probes and files may share it.
Call = dict[Question, list[dict[str, Any]]]


class Asker:
    def __init__(self, learner: Learner, record: Record, folder: Path, plan: Plan) -> None:
        self._learner, self._record, self._folder = learner, record, folder
        self._reused: dict[str, Reply] = {}  # by their probes' digests
        # The prompts are looked up one step at a time, since a long run repeats each many times.
        self._prompts = plan.probes.select("input", "update_id", closed=CLOSED)
        probes = plan.probes.select("id", "digest").with_row_index()
        askings = (
            read_replies(folder, plan, resuming=True)
            .filter(pl.col("response").has_nulls().over("step"))
            .sort("step", maintain_order=True)
            .join(probes, "id", maintain_order="left")
        )
        self.steps = dict(slices(askings.drop("retrieved"), "step"))  # those that lack a reply
        self.lacking = askings["response"].null_count()
        self.unanswered: list[str] = []

    def ask(self, step: int, title: str, pace: Pace) -> None:
        """Store each reply that a step lacks, and note the probes that still have none."""
        if step not in self.steps:
            return
        for number, call in enumerate(self._calls(self.steps[step])):
            lacking = sum(row["response"] is None for rows in call.values() for row in rows)
            with pace.timing("asking", lacking, f"Asking {title}"):
                self._store(call, self._replies(call, title, step, number), step)

    def reuse(self, source: Path) -> None:
        """Take pre from an experiment's folder or a file of `run`, if this run would give the same."""
        path, ours = source / PRE if source.is_dir() else source, self._record

        def refusal(problem: str) -> MedkitError:
            return MedkitError(f"{path} {problem}. Leave --pre out.")

        if not path.is_file():
            raise refusal("is missing, and --pre takes an experiment's folder or a file of `run`")
        askings = self.steps[0].filter(file=PRE)
        digests = dict(askings.select("id", "digest").rows())
        lines = [line for line in read_lines(path) if line.id in digests]
        if not lines:
            raise refusal("answers none of the selected probes")
        if odd := [line.id for line in lines if line.digest != digests[line.id]]:
            raise refusal(f"answers another question for {odd[0]}, or has no digest to show which")
        stated = [line.origin for line in lines]
        same = ours.begins_as_its_model and all("server" in origin for origin in stated)
        if path.name == PRE and (path.parent / RECORD).exists():
            theirs = read_record(path.parent)
            stated.append(theirs.of_model())
            same = (theirs.of_method(), theirs.seed) == (ours.of_method(), ours.seed) or (
                theirs.begins_as_its_model and ours.begins_as_its_model
            )
            if (controls := path.parent / CONTROL_PRE).exists():
                lines += read_lines(controls)
        untouched = ours.of_model() | {"context": "none"}
        for origin in stated:
            if changed := differences(origin, untouched):
                raise refusal(f"is not of this model untouched: it has another {changed[0]}")
        self._reused = {line.digest: line.reply for line in lines}
        # Only asking can show what a user's own code, or a change of its options, does.
        if not same and (probe := self._answered_otherwise(askings)):
            raise refusal(f"is not of this model untouched, which answers {probe} otherwise")

    def _answered_otherwise(self, askings: pl.DataFrame) -> str | None:
        """A probe, of the first or last call of pre, whose reused reply the method does not give."""
        calls = list(self._calls(askings))
        for number in sorted({0, len(calls) - 1}):
            for question, ours in self._learner.answer(calls[number], UNTOUCHED, 0, number).items():
                probe = calls[number][question][0]
                if self._reused.get(probe["digest"], ours) != ours:
                    return str(probe["id"])
        return None

    def _calls(self, askings: pl.DataFrame) -> Iterator[Call]:
        """What is stored has no say in them, so a resumed run makes the calls of a whole one."""
        is_oracle = hasattr(self._learner.method, "is_oracle")
        by_question: Call = {}
        for row in askings.hstack(self._prompts[askings["index"]]).iter_rows(named=True):
            question = Question(
                row["input"], row["closed"], row["update_id"] if is_oracle else None
            )
            by_question.setdefault(question, []).append(row)
        for _, of_file in groupby(by_question.items(), lambda item: item[1][0]["file"]):
            while call := dict(islice(of_file, PROMPTS_AT_A_TIME)):
                yield call

    def _replies(self, call: Call, title: str, step: int, number: int) -> dict[Question, Reply]:
        """Those that the folder or `reuse` has, and the method's for the rest."""
        stored, reused = {}, {}
        for question, askings in call.items():
            for row in askings:
                if row["response"] is not None:
                    stored[question] = Reply(row["response"], row["cut_off"], row["prompt_cut"])
                elif step == 0 and row["digest"] in self._reused:
                    reused[question] = self._reused[row["digest"]]
        known = reused | stored
        if not (wanted := [question for question in call if question not in known]):
            return known
        # A call that a kill tore is made again with all its questions, so that it draws as it did.
        torn = stored and not self._record.finished
        return self._learner.answer(call if torn else wanted, title, step, number) | known

    def _store(self, call: Call, replies: dict[Question, Reply], step: int) -> None:
        origin = {
            "model": self._record.model or "",
            "context": self._record.method if step else "none",
            "server": self._record.base_url,
            "max_tokens": self._record.options.get("max_tokens"),
        }
        files: dict[str, list[Line]] = {}
        for question, askings in call.items():
            for row in askings:
                if question not in replies:
                    self.unanswered.append(row["id"])
                elif row["response"] is None:
                    line = Line.of(row, question.text, replies[question], **origin)
                    files.setdefault(row["file"], []).append(line)
        for name, lines in files.items():
            append(self._folder / name, lines)
