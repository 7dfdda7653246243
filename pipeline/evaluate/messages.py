"""What goes to a model and what comes back. Both are text, and plain `str` serves for either."""

from collections.abc import Iterable
from typing import Self


class Prompt(str):
    """A probe's text, after any evidence, with its parts at hand."""

    bare: str  # the probe's own text
    choices: tuple[str, ...]  # the labels that a closed probe allows; none for an open one
    evidence: tuple[str, ...]  # best first
    about: str | None = None  # the update's id, which only an oracle is told

    def __new__(cls, bare: str, choices: Iterable[str] = (), evidence: Iterable[str] = ()) -> Self:
        texts = tuple(evidence)
        prompt = super().__new__(
            cls, "Evidence:\n" + "\n\n".join([*texts, bare]) if texts else bare
        )
        prompt.bare, prompt.choices, prompt.evidence = str(bare), tuple(choices), texts
        return prompt

    @classmethod
    def of(cls, text: str) -> "Prompt":
        return text if isinstance(text, Prompt) else cls(text)

    def with_evidence(self, evidence: Iterable[str]) -> "Prompt":
        """The same probe after other evidence, such as `prompt.evidence[:-1]`."""
        return Prompt(self.bare, self.choices, evidence)


class Reply(str):
    """A model's reply, with what went wrong on the way."""

    cut_off: bool  # the token limit ended it
    prompt_cut: bool  # the model did not see all of its prompt

    def __new__(cls, text: str, cut_off: bool = False, prompt_cut: bool = False) -> Self:
        reply = super().__new__(cls, text)
        reply.cut_off, reply.prompt_cut = cut_off, prompt_cut
        return reply

    @classmethod
    def of(cls, text: str) -> "Reply":
        return text if isinstance(text, Reply) else cls(text)
