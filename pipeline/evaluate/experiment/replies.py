"""The replies in an experiment's folder, and what is still to be asked."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import polars as pl

from ...base.errors import MedkitError
from ..asking.answers import Answer, AnswerFile
from ..asking.provenance import prompt_hash
from .method import CutOff
from .plan import PRE, Plan
from .record import RECORD, Record, read_record


class Replies:
    def __init__(self, folder: Path, plan: Plan, record: Record) -> None:
        self._plan, self._record = plan, record
        self._probes = plan.probes.select("id", "input", "digest").rows_by_key(
            "id", named=True, unique=True
        )
        self._files = {name: AnswerFile(folder / name) for name in plan.askings["file"].unique()}
        for file in self._files.values():
            file.mend()

    def pending(self) -> pl.DataFrame:
        """The rows of the plan's askings that have no reply yet."""
        stored = pl.DataFrame(
            [(name, probe) for name, file in self._files.items() for probe in file.answers],
            schema={"file": pl.String, "id": pl.String},
            orient="row",
        )
        return self._plan.askings.join(stored, ["file", "id"], "anti", maintain_order="left")

    def prompt(self, probe: str) -> str:
        return str(self._probes[probe]["input"])

    def given_at(self, step: int) -> dict[str, str]:
        """The replies that an interrupted run already got at a step, by their prompts."""
        askings = self._plan.askings.filter(step=step).select("file", "id").rows()
        stored = (self._files[name].answers.get(probe) for name, probe in askings)
        return {
            self.prompt(answer.id): CutOff(answer.response) if answer.cut_off else answer.response
            for answer in stored
            if answer
        }

    def add(self, askings: Sequence[tuple[str, str]], by_prompt: Mapping[str, str]) -> None:
        """Store each asking, a file and a probe's id, whose prompt has a reply."""
        added: dict[str, list[Answer]] = {}
        for name, probe in askings:
            prompt = self.prompt(probe)
            if (reply := by_prompt.get(prompt)) is not None:
                answer = Answer(
                    id=probe,
                    response=reply.encode(errors="replace").decode(),
                    model=self._record.model or "",
                    context="none" if name == PRE else self._record.method,
                    prompt_sha256=prompt_hash(prompt),
                    digest=self._probes[probe]["digest"],
                    cut_off=isinstance(reply, CutOff),
                )
                added.setdefault(name, []).append(answer)
        for name, answers in added.items():
            self._files[name].add(answers)

    def reuse(self, answers: Sequence[Answer]) -> None:
        wanted = set(self.pending().filter(file=PRE)["id"])
        self._files[PRE].add(answer for answer in answers if answer.id in wanted)


def read_reusable(source: Path, plan: Plan, record: Record) -> list[Answer]:
    """The untouched model's answers, from another experiment's folder or a file of `run`."""
    path = source / PRE if source.is_dir() else source
    if not path.is_file():
        raise MedkitError(
            f"--pre takes an experiment's folder or its {PRE}, and {path} is missing."
        )
    if (path.parent / RECORD).exists():
        limit = read_record(path.parent).options.get("max_tokens")
        if limit != record.options.get("max_tokens"):
            raise MedkitError(f"{path} was asked with another max_tokens. Leave --pre out.")
    digests = dict(plan.probes.select("id", "digest").rows())
    answers = [answer for answer in AnswerFile(path).answers.values() if answer.id in digests]
    if not answers:
        raise MedkitError(f"{path} answers none of the selected probes. Leave --pre out.")
    for answer in answers:
        if (answer.model, answer.context) != (record.model or "", "none"):
            raise MedkitError(
                f"{path} has answers of {answer.model or 'an unnamed model'} with context "
                f"{answer.context}, and not of this model untouched. Leave --pre out."
            )
        if answer.digest != digests[answer.id]:
            raise MedkitError(
                f"{path} answers another question for {answer.id}, or has no digest to show "
                "which. Leave --pre out."
            )
    return answers
