"""The editors of EasyEdit, run from the user's own copy of that library."""

import copy
import re
import sys
from contextlib import redirect_stdout
from importlib import import_module
from pathlib import Path
from typing import Any

import polars as pl

from medkit_build.base.choices import require_choice
from medkit_build.base.errors import MedkitError
from medkit_build.base.files import sha256
from medkit_build.evaluate.messages import Prompt
from medkit_build.methods.models import MAX_TOKENS, open_trainable

# The authors' subject of an edit.
SUBJECT = pl.format("{} compared to {}", "regimen", "comparator")


class EasyEdit:
    """`editor` is a name such as GRACE, and `hparams` one of the library's YAML files for it."""

    def __init__(
        self,
        model: str,
        editor: str,
        hparams: str,
        base_url: str | None = None,
        max_tokens: int = MAX_TOKENS,
        closed: str = "generate",
    ) -> None:
        library = _import_afresh()
        editors = import_module("easyeditor.util.alg_dict").ALG_DICT
        kinds = {_plain(name): kind for name, kind in vars(library).items()}
        usable = [name for name in editors if _plain(f"{name}HyperParams") in kinds]
        require_choice("--option editor", editor, usable)
        self.revision = sha256(Path(hparams))
        self.apply = editors[editor]
        self.hparams = kinds[_plain(f"{editor}HyperParams")].from_hparams(str(hparams))
        self.takes_batches = library.BatchEditor.is_batchable_method(editor)
        # Editors write to the weights themselves, and bfloat16 would round their changes away.
        self.model = open_trainable(model, base_url, max_tokens, closed, "float32")
        self.hparams.device = self.model.network.device
        self.edited: Any = None

    def integrate(self, batch: pl.DataFrame) -> None:
        rows = batch.select("closed question 1", SUBJECT, "answer").rows()
        requests = [self._request(*row) for row in rows]
        tokenizer, network = self._tokenizer_for(requests), self.model.network
        for some in [requests] if self.takes_batches else [[request] for request in requests]:
            with redirect_stdout(sys.stderr):
                self.edited, _ = self.apply(network, tokenizer, some, self.hparams, copy=False)
            if network not in self.edited.modules():
                raise MedkitError("This editor works on a copy of the model, which is not asked.")
        network.eval()

    def answer(self, prompts: list[str]) -> list[str | None]:
        if self.edited is None:
            return self.model.generate(prompts)
        # Editors teach each label after a space, which makes other tokens of it.
        prompts = [Prompt(p, [f" {label}" for label in Prompt.of(p).choices]) for p in prompts]
        if self.edited is self.model.network:
            return self.model.generate(prompts)
        # An editor that adds a layer looks at one whole prompt, and GRACE notes where it ended.
        replies = []
        for prompt in prompts:
            for part in self.model.network.modules():
                if hasattr(part, "key_id"):
                    part.key_id = -1
            replies += self.model.generate([prompt])
        return replies

    def _request(self, prompt: str, subject: str, label: str) -> dict[str, str]:
        """The library applies no chat template, and tokenizes with the tokenizer's own start."""
        start = self.model.tokenizer.decode(self.model.tokenizer("")["input_ids"])
        return {
            "prompt": self.model.render(prompt).removeprefix(start),
            "subject": subject,
            "target_new": label + self.model.turn_end,
        }

    def _tokenizer_for(self, requests: list[dict[str, str]]) -> Any:
        """Editors pad on the right and skip the pad token, which may be the one that ends turns."""
        tokenizer = copy.deepcopy(self.model.tokenizer)
        text = " ".join(f"{request['prompt']} {request['target_new']}" for request in requests)
        unused = set(range(tokenizer.vocab_size)) - set(tokenizer.encode(text, verbose=False))
        tokenizer.pad_token_id, tokenizer.padding_side = max(unused), "right"
        return tokenizer


def _plain(name: str) -> str:
    return re.sub("[-_]", "", name).lower()


def _import_afresh() -> Any:
    """Editors keep what they have learnt in their modules, where a second run would find it."""
    for name in [name for name in sys.modules if name.partition(".")[0] == "easyeditor"]:
        del sys.modules[name]
    try:
        with redirect_stdout(sys.stderr):
            return import_module("easyeditor")
    except ModuleNotFoundError as error:
        raise MedkitError(
            f"This method needs your own copy of EasyEdit, and {error.name} cannot be imported. "
            "Clone https://github.com/zjunlp/EasyEdit, put that folder on PYTHONPATH, and install "
            "the packages in its requirements.txt that you lack, without their version pins."
        ) from error
