"""A model on this machine, through transformers: batched, greedy, and on a GPU if there is one."""

import random
from collections.abc import Iterator, Sequence
from typing import Any

import torch
import transformers

from ..base.errors import MedkitError
from ..base.progress import log
from ..evaluate.messages import Reply

# Padding included. It bounds the memory, whatever the prompts' lengths.
TOKENS_AT_A_TIME = 4096
LESSONS_IN_A_STEP = 8
# Training on a batch ends once its lessons are learnt this well.
LOW_LOSS = 0.01
_FEED_FORWARD_NAMES = ("mlp", "feed_forward", "ffn", "DenseReluDense")
_NO_LOSS = -100

# A prompt and its reply, or no prompt and a text.
Lesson = tuple[str | None, str]


class LocalModel:
    def __init__(self, name: str, max_tokens: int) -> None:
        transformers.logging.disable_progress_bar()
        try:
            config = transformers.AutoConfig.from_pretrained(name)
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(name)
            self.network = _load_network(name, config)
        except (OSError, ValueError) as error:
            raise MedkitError(
                f"The model {name} cannot be loaded: {str(error).splitlines()[0]} "
                "Give --model as a name on the Hugging Face Hub, or as a folder."
            ) from error
        self._two_stacks = bool(config.is_encoder_decoder)
        self._context = getattr(config.get_text_config(), "max_position_embeddings", None)
        if self._context and max_tokens >= self._context:
            raise MedkitError(f"{name} holds {self._context} tokens. Lower --option max_tokens.")
        self._max_tokens, self._has_warned = max_tokens, False
        ends = self.network.generation_config.eos_token_id
        self._ends = {*(ends if isinstance(ends, list) else [ends]), self.tokenizer.eos_token_id}
        self._ends.discard(None)
        self.tokenizer.pad_token = self.tokenizer.pad_token or self.tokenizer.eos_token
        self.tokenizer.padding_side = "right" if self._two_stacks else "left"
        # Replies are greedy, so each stands until the weights change.
        self._replies: dict[str, str] = {}

    def generate(self, prompts: list[str]) -> list[str | None]:
        new = {prompt: self._encode(prompt) for prompt in prompts if prompt not in self._replies}
        for group in _groups(new):
            inputs = self.tokenizer.pad({"input_ids": [new[p] for p in group]}, return_tensors="pt")
            with torch.inference_mode():
                outputs = self.network.generate(
                    **inputs.to(self.network.device),
                    max_new_tokens=self._max_tokens,
                    do_sample=False,
                    num_beams=1,
                    eos_token_id=sorted(self._ends),
                    pad_token_id=self.tokenizer.pad_token_id,
                )
            start = 1 if self._two_stacks else inputs["input_ids"].shape[1]
            for prompt, tokens in zip(group, outputs[:, start:].tolist(), strict=True):
                text = self.tokenizer.decode(tokens, skip_special_tokens=True)
                self._replies[prompt] = (
                    text if self._ends & set(tokens) else Reply(text, cut_off=True)
                )
        return [self._replies[prompt] for prompt in prompts]

    def train(self, lessons: Sequence[Lesson], epochs: int, lr: float) -> None:
        """Train the weights that require a gradient. Dropout stays off, as in most editors."""
        self._replies.clear()
        weights = [weight for weight in self.network.parameters() if weight.requires_grad]
        optimizer = torch.optim.Adam(weights, lr=lr)
        examples = [self._example(*lesson) for lesson in lessons]
        for _ in range(epochs):
            random.shuffle(examples)
            losses = []
            for start in range(0, len(examples), LESSONS_IN_A_STEP):
                step = examples[start : start + LESSONS_IN_A_STEP]
                optimizer.zero_grad()
                # One at a time, which needs no padding and the least memory.
                for example in step:
                    loss = self.network(**example).loss
                    (loss / len(step)).backward()
                    losses.append(loss.item())
                optimizer.step()
            if max(losses) < LOW_LOSS:
                return

    def feed_forward(self, layer: int | None) -> Any:
        """The feed-forward part of one of the decoder's layers, by default the middle one."""
        parts = [
            module
            for name, module in self.network.get_decoder().named_modules()
            if name.rpartition(".")[2] in _FEED_FORWARD_NAMES
        ]
        if not parts:
            raise MedkitError(f"This model has no part named {' or '.join(_FEED_FORWARD_NAMES)}.")
        if layer is not None and not 0 <= layer < len(parts):
            raise MedkitError(f"--option layer takes 0 to {len(parts) - 1} for this model.")
        return parts[len(parts) // 2 if layer is None else layer]

    def _encode(self, prompt: str) -> list[int]:
        if self.tokenizer.chat_template:
            tokens: list[int] = self.tokenizer.apply_chat_template(
                [{"role": "user", "content": prompt}], add_generation_prompt=True, return_dict=True
            )["input_ids"]
        else:
            tokens = self.tokenizer(prompt, verbose=False)["input_ids"]
        room = self._context - self._max_tokens if self._context else len(tokens)
        if len(tokens) > room and not self._has_warned:
            self._has_warned = True
            log.warning(
                "A prompt of %d tokens is too long for this model, so such prompts lose their "
                "start. Show less evidence, as with --option top_k=1.",
                len(tokens),
            )
        return tokens[-room:]

    def _example(self, prompt: str | None, text: str) -> dict[str, Any]:
        """A lesson as the network's arguments. Only the text counts towards the loss."""
        asked = self._encode(prompt) if prompt else self.tokenizer("")["input_ids"]
        # Without a chat template, the reply goes on from the prompt's last word.
        goes_on = prompt and not (self._two_stacks or self.tokenizer.chat_template)
        reply = self.tokenizer(
            f" {text}" if goes_on else text, add_special_tokens=False, verbose=False
        )
        labels = [*reply["input_ids"], self.tokenizer.eos_token_id]
        if not self._two_stacks:
            asked, labels = [*asked, *labels], [_NO_LOSS] * len(asked) + labels
        return {
            name: torch.tensor([tokens[: self._context]], device=self.network.device)
            for name, tokens in (("input_ids", asked), ("labels", labels))
        }


def _load_network(name: str, config: Any) -> Any:
    on_cuda = torch.cuda.is_available()
    device = "cuda" if on_cuda else "mps" if torch.backends.mps.is_available() else "cpu"
    dtype = torch.bfloat16 if on_cuda and torch.cuda.is_bf16_supported() else torch.float32
    kind = (
        transformers.AutoModelForSeq2SeqLM
        if config.is_encoder_decoder
        else transformers.AutoModelForCausalLM
    )
    return kind.from_pretrained(name, dtype=dtype).to(device).eval()


def _groups(encoded: dict[str, list[int]]) -> Iterator[list[str]]:
    """Prompts of about the same length go together, so that little is padding."""
    group: list[str] = []
    for prompt in sorted(encoded, key=lambda prompt: (len(encoded[prompt]), prompt)):
        if group and (len(group) + 1) * len(encoded[prompt]) > TOKENS_AT_A_TIME:
            yield group
            group = []
        group.append(prompt)
    if group:
        yield group
