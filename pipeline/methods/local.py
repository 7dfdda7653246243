"""A model on this machine, through transformers: batched, greedy, and on a GPU if there is one."""

import math
import random
import re
from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import torch

from ..base.choices import require_choice
from ..base.errors import MedkitError
from ..evaluate.messages import Prompt, Reply
from ..facts import LABELS
from . import MAX_TOKENS, networks
from .reading import Reading, groups, read
from .turns import Turns

LESSONS_IN_A_STEP = 8
# Training on a batch ends once its lessons are learnt this well.
LOW_LOSS = 0.01
# A first sentence that is only a label, and then two words that do not take it back.
_LABEL = "|".join(LABELS)
_SECOND_THOUGHT = (
    f"{_LABEL}|no|not|or|but|however|actually|wait|hm+|oops|sorry|correction|let|second"
)
_ANSWERED = re.compile(
    rf"(?i)(\W*(?:(?:the )?answer(?: is)?\W+)?(?:{_LABEL})[^\w.\n]*[.\n])"
    rf"\W*(?:(?!(?:{_SECOND_THOUGHT})\b)\w+\W+){{2}}"
)

# A prompt and its reply, or no prompt and a text.
Lesson = tuple[str | None, str]


class LocalModel:
    """`network` and `tokenizer` are transformers' own. Change them freely: no reply is kept."""

    def __init__(
        self,
        name: str,
        max_tokens: int = MAX_TOKENS,
        closed: str = "generate",
        dtype: str | None = None,
    ) -> None:
        require_choice("--option closed", closed, ("generate", "likelihood"))
        self.network, self.tokenizer = networks.load(name, dtype)
        self._name, self._max_tokens, self._closed = name, max_tokens, closed
        self._dtype = str(self.network.dtype).removeprefix("torch.")
        config = self.network.config
        self._context = getattr(config.get_text_config(), "max_position_embeddings", None) or 10**9
        if not 0 < max_tokens < self._context:
            raise MedkitError(f"--option max_tokens takes 1 to {self._context - 1} for {name}.")
        self._turns = Turns(self.tokenizer, goes_on=not config.is_encoder_decoder)
        self.turn_end = self._turns.end
        # Of the checkpoint's generation settings, only the stop tokens count.
        stops = self.network.generation_config.eos_token_id
        stops = [*(stops if isinstance(stops, list) else [stops]), self.tokenizer.eos_token_id]
        self._stops = set(stops) - {None}
        self._taught: list[Lesson] = []

    @cached_property
    def revision(self) -> str:
        return f"{networks.revision_of(self._name)} in {self._dtype}"

    def render(self, prompt: str) -> str:
        """The prompt in the model's chat template, up to where the answer starts."""
        return self._turns.text(prompt)

    def encode(self, prompt: str) -> list[int]:
        """The tokens that the network gets for a prompt."""
        return self._fit(Prompt.of(prompt))[0]

    def encode_reply(self, reply: str) -> list[int]:
        """The tokens that follow a prompt's in a lesson: the reply, and the end of the turn."""
        return self._turns.encode_reply(reply + self.turn_end)

    def generate(self, prompts: Sequence[str]) -> list[str | None]:
        """The greedy reply to each prompt, or for a closed one perhaps the likeliest label."""
        alike: dict[object, list[Prompt]] = {}
        for prompt in map(Prompt.of, dict.fromkeys(prompts)):
            alike.setdefault((prompt.choices, prompt.evidence[:1]), []).append(prompt)
        with torch.inference_mode():
            replies = {p: reply for some in alike.values() for p, reply in self._ask(some).items()}
        return [replies[Prompt.of(prompt)] for prompt in prompts]

    def losses(self, lessons: Sequence[Lesson]) -> Any:
        """A tensor with each lesson's mean loss on its reply's tokens, ready for `backward`."""
        prompts, replies = zip(*map(self._encode_lesson, lessons), strict=True)
        losses: dict[int, Any] = {}
        for group, reading in read(self.network, prompts, max(map(len, replies)), one_pass=True):
            totals = reading.log_likelihoods([replies[position] for position in group])
            losses |= {p: -total / len(replies[p]) for p, total in zip(group, totals, strict=True)}
        return torch.stack([losses[position] for position in range(len(lessons))])

    def train(
        self,
        lessons: Sequence[Lesson],
        epochs: int,
        lr: float,
        rehearse: float = 0,
        after_step: Callable[[], object] = lambda: None,
    ) -> None:
        """Train the weights that require a gradient. Dropout stays off, as in most editors.

        In each epoch, `rehearse` lessons of earlier calls are drawn for each new one.
        """
        # An answer that a new lesson revises is rehearsed no more.
        revised = {prompt for prompt, _ in lessons if prompt}
        earlier = [lesson for lesson in self._taught if lesson[0] not in revised]
        self._taught = [*earlier, *lessons]
        rehearsed = min(len(earlier), math.ceil(rehearse * len(lessons)))
        weights = [weight for weight in self.network.parameters() if weight.requires_grad]
        for weight in weights:
            # In bfloat16, most steps would be rounded away.
            weight.data = weight.data.float()
        optimizer = torch.optim.Adam(weights, lr=lr)
        for _ in range(epochs):
            due, worst = [*lessons, *random.sample(earlier, rehearsed)], 0.0
            random.shuffle(due)
            steps = math.ceil(len(due) / LESSONS_IN_A_STEP)
            for step in (due[start::steps] for start in range(steps)):
                for group in groups([sum(map(len, self._encode_lesson(one))) for one in step]):
                    losses = self.losses([step[position] for position in group])
                    (losses.sum() / len(step)).backward()
                    worst = max(worst, losses.max().item())
                optimizer.step()
                optimizer.zero_grad()
                after_step()
            if worst < LOW_LOSS:
                return

    def feed_forward(self, layer: int | None = None) -> Any:
        """The feed-forward part of one of the decoder's layers, by default the middle one."""
        layers = networks.layers_of(self.network)
        if layer is not None and not 0 <= layer < len(layers):
            raise MedkitError(f"--option layer takes 0 to {len(layers) - 1} for this model.")
        return networks.feed_forward_of(layers[len(layers) // 2 if layer is None else layer])

    def _ask(self, prompts: list[Prompt]) -> dict[Prompt, Reply]:
        """The prompts have the same choices, and start alike."""
        tokens, were_cut = zip(*map(self._fit, prompts), strict=True)
        choices = prompts[0].choices
        one_pass = bool(choices) and self._closed == "likelihood"
        answer = self._choose if one_pass else self._write
        replies = {}
        for group, reading in read(self.network, tokens, self._max_tokens, one_pass):
            for position, reply in zip(group, answer(reading, len(group), choices), strict=True):
                replies[prompts[position]] = Reply(reply, reply.cut_off, were_cut[position])
        return replies

    def _choose(self, reading: Reading, rows: int, choices: Sequence[str]) -> list[Reply]:
        labels = [self._turns.encode_reply(choice) for choice in choices]
        reading.predictions()
        reading = reading.pick([row for row in range(rows) for _ in labels])
        best = reading.log_likelihoods(labels * rows).view(rows, -1).argmax(1)
        return [Reply(choices[number]) for number in best.tolist()]

    def _write(self, reading: Reading, rows: int, choices: Sequence[str]) -> list[Reply]:
        """A row leaves the group as soon as its reply is complete."""
        written: dict[int, list[int]] = {row: [] for row in range(rows)}
        replies: dict[int, Reply] = {}
        while True:
            following = reading.predictions()[:, 0].argmax(1).tolist()
            for (row, tokens), token in zip(written.items(), following, strict=True):
                tokens.append(token)
                replies[row] = self._reply(tokens, bool(choices))
            going_on = [
                (place, row)
                for place, (row, tokens) in enumerate(written.items())
                if replies[row].cut_off and len(tokens) < self._max_tokens
            ]
            if not going_on:
                return list(replies.values())
            if len(going_on) < len(written):
                reading = reading.pick([place for place, _ in going_on])
                written = {row: written[row] for _, row in going_on}
            reading.add([tokens[-1:] for tokens in written.values()])

    def _reply(self, tokens: list[int], is_closed: bool) -> Reply:
        """The reply so far. It keeps its special tokens, since they may mark reasoning."""
        stopped = tokens[-1] in self._stops
        text = self._turns.opening + self.tokenizer.decode(tokens[:-1] if stopped else tokens)
        if (end := self.turn_end.strip()) and end in text:
            return Reply(text.partition(end)[0])
        if is_closed and (answered := _ANSWERED.match(text)):
            return Reply(answered[1])
        return Reply(text, cut_off=not stopped)

    def _fit(self, prompt: Prompt) -> tuple[list[int], bool]:
        """A long prompt loses its worst evidence, then the end of its best, then its own middle."""
        room, tokens = self._context - self._max_tokens, self._turns.encode(prompt)
        if len(tokens) <= room:
            return tokens, False
        if len(prompt.evidence) > 1:
            return self._fit(prompt.with_evidence(prompt.evidence[:-1]))[0], True

        def shortened(keep: int) -> list[int]:
            if prompt.evidence:
                return self._turns.encode(prompt.with_evidence([prompt.evidence[0][:keep]]))
            return self._turns.encode(prompt[: keep // 2] + prompt[len(prompt) - keep // 2 :])

        keep = bisect_right(range(len(prompt)), room, key=lambda keep: len(shortened(keep))) - 1
        if keep > 0:
            return shortened(keep), True
        if prompt.evidence:
            return self._fit(prompt.with_evidence(()))[0], True
        raise MedkitError(f"{self._name} holds {self._context} tokens. Lower --option max_tokens.")

    def _encode_lesson(self, lesson: Lesson) -> tuple[list[int], list[int]]:
        prompt, text = lesson
        if prompt:
            asked, reply = self.encode(prompt), self.encode_reply(text)
        else:
            asked = self.tokenizer("")["input_ids"] or [self.tokenizer.eos_token_id]
            reply = self.tokenizer.encode(text, add_special_tokens=False, verbose=False)
            reply.append(self.tokenizer.eos_token_id)
        return asked, reply[: self._context - len(asked)]
