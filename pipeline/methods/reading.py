"""Passing rows of tokens through a network, so that what they share is computed once."""

import copy
import inspect
import math
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any

import torch
from transformers import DynamicCache, PreTrainedModel
from transformers.cache_utils import DynamicLayer, DynamicSlidingWindowLayer

# Padding included. It bounds the memory, whatever the prompts' lengths.
TOKENS_AT_A_TIME = 2560
# On a CPU, one more pass costs about as much as this many tokens.
_COST_OF_A_PASS = 40

Rows = Sequence[list[int]]


class Reading:
    """Rows of tokens, of which the network reads what is new when it is asked for predictions."""

    def __init__(self, network: Any) -> None:
        self._network, self._read = network, 0
        self._cache: Any = None
        self._takes = _parameters(network)
        self._tokens = self._mask = torch.zeros((1, 0), dtype=torch.long, device=network.device)
        self._logits: Any = None
        self._encoded: tuple[Any, ...] = ()  # an encoder's output and mask

    def add(self, rows: Rows, side: str = "right") -> None:
        self._tokens = torch.cat([self._tokens, self._padded(rows, side)], 1)
        self._mask = torch.cat([self._mask, self._mask_of(rows, side)], 1)

    def add_prompts(self, rows: Rows) -> None:
        if not self._network.config.is_encoder_decoder:
            return self.add(rows, "left")
        tokens, mask = self._padded(rows, "right"), self._mask_of(rows, "right")
        with self._precision():
            self._encoded = self._network.get_encoder()(tokens, attention_mask=mask)[0], mask
        return self.add([[self._network.generation_config.decoder_start_token_id]] * len(rows))

    def pick(self, rows: Sequence[int]) -> "Reading":
        """A reading of these rows, which may repeat. It takes over the cache."""
        picked, index = copy.copy(self), torch.tensor(rows, device=self._tokens.device)
        picked._tokens, picked._mask = self._tokens[index], self._mask[index]
        picked._encoded = tuple(part[index] for part in self._encoded)
        picked._logits = None if self._logits is None else self._logits[index]
        if isinstance(self._cache, DynamicCache):
            # Copied, so that a shared start can serve the next group too.
            cache = copy.copy(self._cache)
            cache.layers = [copy.copy(layer) for layer in cache.layers]
            picked._cache = cache
        if picked._cache is not None:
            picked._cache.reorder_cache(index)
        return picked

    def predictions(self, count: int = 1) -> Any:
        """The logits of what follows each of the last `count` tokens."""
        if self._read < self._tokens.shape[1]:
            start = 0 if self._cache is None else self._read
            with self._precision():
                output = self._network(**self._arguments(start, count))
            logits = output.logits[:, -count:]
            if logits.shape[1] < count:
                logits = torch.cat([self._logits, logits], 1)
            self._logits, self._read = logits, self._tokens.shape[1]
            self._cache = output.get("cache")
        return self._logits[:, -count:].float()

    def log_likelihoods(self, replies: Rows) -> Any:
        """How likely each row is to go on with its reply."""
        self.add([reply[:-1] for reply in replies])
        tokens = self._padded(replies, "right")
        chances = self.predictions(tokens.shape[1]).log_softmax(2).gather(2, tokens[..., None])
        return chances[..., 0].where(self._mask_of(replies, "right") == 1, 0).sum(1)

    def _arguments(self, start: int, count: int) -> dict[str, Any]:
        new = self._tokens[:, start:]
        arguments: dict[str, Any] = {"cache": self._cache, "use_cache": True}
        if self._encoded:
            states, mask = self._encoded
            return arguments | {
                "decoder_input_ids": new,
                "encoder_outputs": (states,),
                "attention_mask": mask,
            }
        if "position_ids" in self._takes:
            arguments["position_ids"] = (self._mask.cumsum(1) - 1).clamp(min=0)[:, start:]
        if "logits_to_keep" in self._takes:
            arguments["logits_to_keep"] = count
        return arguments | {"input_ids": new, "attention_mask": self._mask}

    def _precision(self) -> Any:
        """Trained weights are float32, also where the others are bfloat16."""
        is_mixed = any(weight.dtype == torch.bfloat16 for weight in self._network.parameters())
        return torch.autocast(self._network.device.type, torch.bfloat16, enabled=is_mixed)

    def _padded(self, rows: Rows, side: str) -> Any:
        tensors = [torch.tensor(row, dtype=torch.long) for row in rows]
        padded = torch.nn.utils.rnn.pad_sequence(tensors, batch_first=True, padding_side=side)
        return padded.to(self._tokens.device)

    def _mask_of(self, rows: Rows, side: str) -> Any:
        return self._padded([[1] * len(row) for row in rows], side)


def read(
    network: Any, prompts: Rows, longest_reply: int, one_pass: bool
) -> Iterator[tuple[list[int], Reading]]:
    """Readings of groups of the prompts, with the prompts' positions."""
    start, shared = Reading(network), 0
    if len(prompts) > 1 and max(map(len, prompts)) + longest_reply <= _reach(network):
        columns = zip(*(prompt[:-1] for prompt in prompts), strict=False)
        shared = len(list(takewhile(lambda column: len(set(column)) == 1, columns)))
    if shared:
        start.add([prompts[0][:shared]])
        start.predictions()
    most_padding = _COST_OF_A_PASS if one_pass and network.device.type == "cpu" else math.inf
    for group in groups([len(prompt) for prompt in prompts], most_padding):
        reading = start.pick([0] * len(group))
        reading.add_prompts([prompts[position][shared:] for position in group])
        yield group, reading


def groups(lengths: Sequence[int], most_padding: float = math.inf) -> Iterator[list[int]]:
    """The positions of rows of about the same length go together, so that little is padding."""
    group: list[int] = []
    for position in sorted(range(len(lengths)), key=lengths.__getitem__):
        padding = sum(lengths[position] - lengths[other] for other in group)
        size = (len(group) + 1) * lengths[position]
        if group and (size > TOKENS_AT_A_TIME or padding > most_padding):
            yield group
            group = []
        group.append(position)
    if group:
        yield group


def _parameters(network: Any) -> set[str]:
    """What the network takes, also inside a wrapper such as PEFT's."""
    inner = next(part for part in network.modules() if isinstance(part, PreTrainedModel))
    return set(inspect.signature(inner.forward).parameters)


def _reach(network: Any) -> float:
    """Up to what length rows can share their start, which puts padding in their middle.

    Padding there would use up a sliding window, and disturb a recurrent layer.
    """
    config = network.config.get_text_config()
    layers = DynamicCache(config=config).layers
    if (
        network.config.is_encoder_decoder
        or not {"position_ids", "cache"} <= _parameters(network)
        or {type(layer) for layer in layers} - {DynamicLayer, DynamicSlidingWindowLayer}
    ):
        return 0
    windows = [getattr(layer, "sliding_window", None) for layer in layers]
    return min(filter(None, [*windows, getattr(config, "window_size", None)]), default=math.inf)
