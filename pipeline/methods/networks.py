"""Loading a checkpoint, and finding the parts of its network by their structure."""

import hashlib
import json
import re
from pathlib import Path
from typing import Any

import torch
import transformers

from ..base.errors import MedkitError
from ..base.files import sha256


def load(name: str, dtype: str | None) -> tuple[Any, Any]:
    """The network, on a GPU if there is one, and its tokenizer."""
    transformers.logging.disable_progress_bar()
    on_cuda = torch.cuda.is_available()
    device = "cuda" if on_cuda else "mps" if torch.backends.mps.is_available() else "cpu"
    dtype = dtype or ("bfloat16" if on_cuda and torch.cuda.is_bf16_supported() else "float32")
    try:
        config = transformers.AutoConfig.from_pretrained(name)
        # Mistral's own format has no template to read.
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, mistral_format=False)
        if not tokenizer.chat_template:
            # A model that also reads images may keep its template apart from its tokenizer.
            apart = transformers.utils.cached_file(
                name, "chat_template.json", _raise_exceptions_for_missing_entries=False
            )
            tokenizer.chat_template = (
                apart and json.loads(Path(apart).read_bytes())["chat_template"]
            )
        if config.is_encoder_decoder:
            kind = transformers.AutoModelForSeq2SeqLM
        elif type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING:
            kind = transformers.AutoModelForCausalLM
        else:
            kind = transformers.AutoModelForImageTextToText
        return kind.from_pretrained(name, dtype=dtype).to(device).eval(), tokenizer
    except (OSError, ValueError) as error:
        raise MedkitError(
            f"The model {name} cannot be loaded: {str(error).splitlines()[0]} "
            "Give --model as a name on the Hugging Face Hub, or as a folder."
        ) from error


def revision_of(name: str) -> str:
    """The commit on the Hub, or a digest of a folder's files."""
    if not Path(name).is_dir():
        return Path(transformers.utils.cached_file(name, "config.json")).parent.name
    digests = [sha256(path) for path in sorted(Path(name).glob("[!.]*")) if path.is_file()]
    return hashlib.sha256("".join(digests).encode()).hexdigest()


def layers_of(network: Any) -> Any:
    """The decoder's layers are its heaviest list of modules."""
    lists = [part for part in network.get_decoder().modules() if type(part) is torch.nn.ModuleList]
    return max(lists, key=_size)


def feed_forward_of(layer: Any) -> Any:
    """A layer's heaviest part apart from attention, or all of them where they are bare matrices."""
    parts = [
        part
        for name, child in layer.named_children()
        for part in (child if isinstance(child, torch.nn.ModuleList) else [child])
        if not re.search("(?i)attention|attn", name + type(part).__name__)
        and any(weight.ndim > 1 for weight in part.parameters())
    ]
    if not parts:
        raise MedkitError("This model's layers have no feed-forward part.")
    heaviest = max(parts, key=_size)
    return heaviest if any(True for _ in heaviest.children()) else torch.nn.ModuleList(parts)


def _size(module: Any) -> int:
    return sum(weight.numel() for weight in module.parameters())
