"""How a model's chat template opens and ends a reply, read from what the template writes."""

import re
from datetime import date
from typing import Any

import polars as pl

from ..evaluate.scoring.reasoning import without_reasoning

# Templates ignore the names that they do not know.
_NO_THINKING = {"enable_thinking": False, "thinking": False, "thinking_budget": 0}
# A template takes no function as an argument, so a macro stands in for its clock.
_STOPPED_CLOCK = "{{% macro strftime_now(format) %}}{{{{ format{} }}}}{{% endmacro %}}".format(
    "".join(
        f"|replace('%{code}', '{date(2025, 1, 1):%{code}}')" for code in "aAbBcdDeFHIjmMpSTxXyYzZ"
    )
    + "|replace('%-d', '1')|replace('%-m', '1')"
)
_QUESTION, _ANSWER, _NEXT = "QuestionMark", "AnswerMark", "FollowingMark"
_LAST_TAG = re.compile(r"([<\[◁]\|?)([\w:|]+[>\]▷])(\s*)\Z")


class Turns:
    def __init__(self, tokenizer: Any, goes_on: bool) -> None:
        """`goes_on` says whether a reply continues its prompt's text, as in a decoder."""
        self._tokenizer = tokenizer
        self._goes_on = goes_on
        self._header = ""  # what the template's own header lacks before an answer can start
        self._gap = " " if goes_on and not tokenizer.chat_template else ""
        self.end: str = tokenizer.eos_token or ""
        self.opening = ""  # goes before each reply, if the prompt has opened reasoning
        if tokenizer.chat_template:
            self._read_header()
            self._read_end()

    def text(self, prompt: str) -> str:
        if not self._tokenizer.chat_template:
            return str(prompt)
        return self._render(prompt) + self._header

    def encode(self, prompt: str) -> list[int]:
        return self._tokens(self.text(prompt), not self._tokenizer.chat_template)

    def encode_reply(self, reply: str) -> list[int]:
        """Many tokenizers split a word differently at the start of a text, so it gets a header."""
        header = self.text(_QUESTION) if self._goes_on else ""
        gap = "" if reply.startswith(self._gap) else self._gap
        before, both = self._tokens(header), self._tokens(header + gap + reply)
        return both[len(before) :] if both[: len(before)] == before else self._tokens(reply)

    def _tokens(self, text: str, add_special_tokens: bool = False) -> list[int]:
        encoded = self._tokenizer(text, add_special_tokens=add_special_tokens, verbose=False)
        return list(encoded["input_ids"])

    def _render(self, *turns: str) -> str:
        """Turns alternate. After one of the user's comes the header of the reply."""
        messages = [
            {"role": "assistant" if number % 2 else "user", "content": str(turn)}
            for number, turn in enumerate(turns)
        ]
        return str(
            self._tokenizer.apply_chat_template(
                messages,
                chat_template=_STOPPED_CLOCK + self._tokenizer.get_chat_template(),
                tokenize=False,
                add_generation_prompt=len(turns) % 2 == 1,
                **_NO_THINKING,
            )
        )

    def _read_header(self) -> None:
        asked = self._render(_QUESTION).rpartition(_QUESTION)[2]
        answered, found, _ = self._render(_QUESTION, _ANSWER).partition(_ANSWER)
        answered = answered.rpartition(_QUESTION)[2]
        if found and answered.startswith(asked):
            # A finished turn shows how to skip the reasoning, if there is any to skip.
            more = answered.removeprefix(asked)
            self._header, self._gap = (more, "") if more.strip() else ("", more)
        elif tag := _LAST_TAG.search(asked):
            bracket, name, space = tag.groups()
            closing = bracket + re.sub(r"^(?:begin|start)", "end", name)
            closing = closing if closing != bracket + name else f"{bracket}/{name}"
            is_known = closing in self._tokenizer.get_chat_template() or (
                closing in self._tokenizer.get_added_vocab()
            )
            if is_known or _is_reasoning(asked):
                self._header = space + closing + space * 2
        if _is_reasoning(asked + self._header):
            self.opening = "<think>"

    def _read_end(self) -> None:
        """Some templates write nothing after a reply, and the next turn's header ends it."""
        added = [token for token in self._tokenizer.get_added_vocab() if token.strip()]
        for turns in ((_QUESTION, _ANSWER), (_QUESTION, _ANSWER, _NEXT)):
            after = self._render(*turns).partition(_ANSWER)[2].partition(_NEXT)[0]
            if line := re.match(r"\s*\S(?:.*\S)?", after):
                ends = [line[0].index(token) + len(token) for token in added if token in line[0]]
                self.end = line[0][: min(ends, default=None)]
                return


def _is_reasoning(header: str) -> bool:
    """Whether a header leaves reasoning open. Each of its tails is tried, since a reply is read
    only up to the end of a turn, and the header starts with the end of the user's."""
    tails = pl.Series([header[start:] for start in range(len(header))], dtype=pl.String)
    return without_reasoning(tails).has_nulls()
