"""Stores of texts that put the most fitting ones before a prompt."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

import numpy as np

from ..base.errors import MedkitError
from ..evaluate.asking.bm25 import Bm25
from ..evaluate.messages import Prompt
from .heavy import import_heavy


def question_of(prompt: str) -> str:
    """A prompt's last real paragraph. The instructions above it would only blur a search."""
    paragraphs = [part for part in prompt.split("\n\n") if len(part.split()) > 2]
    return paragraphs[-1] if paragraphs else prompt


class Search(ABC):
    def __init__(self, top_k: int) -> None:
        if top_k < 1:
            raise MedkitError(f"--option top_k must be 1 or more, and not {top_k}.")
        self.top_k = top_k
        self.texts: list[str] = []

    def add(self, texts: Iterable[str]) -> None:
        known = set(self.texts)
        if new := [text for text in dict.fromkeys(texts) if text not in known]:
            self.texts += new
            self._index(new)

    def put_before(self, prompts: list[str]) -> list[str]:
        """While the store is empty, the prompts stay as they are."""
        if not self.texts:
            return prompts
        found = self._best([question_of(prompt) for prompt in prompts])
        return [
            Prompt.of(prompt).with_evidence(self.texts[position] for position in positions)
            for prompt, positions in zip(prompts, found, strict=True)
        ]

    @abstractmethod
    def _index(self, new: list[str]) -> None:
        """Make the texts that were just added searchable."""

    @abstractmethod
    def _best(self, queries: list[str]) -> list[list[int]]:
        """For each query, the positions of the best texts. A tie goes to the earlier."""


class WordSearch(Search):
    def __init__(self, top_k: int) -> None:
        super().__init__(top_k)
        self._bm25 = Bm25()

    def _index(self, new: list[str]) -> None:
        self._bm25.add(new)

    def _best(self, queries: list[str]) -> list[list[int]]:
        return [self._bm25.best(query, self.top_k) for query in queries]


class MeaningSearch(Search):
    """`encoder` is a sentence-transformers model. A text is as near as its nearest piece."""

    def __init__(self, encoder: str, top_k: int) -> None:
        super().__init__(top_k)
        self._encoder = import_heavy("sentence_transformers").SentenceTransformer(encoder)
        self._vectors: list[np.ndarray] = []
        self._piece_counts: list[int] = []

    def _index(self, new: list[str]) -> None:
        by_text = [self._pieces(text) for text in new]
        self._piece_counts += map(len, by_text)
        pieces = [piece for some in by_text for piece in some]
        self._vectors.append(self._encoder.encode_document(pieces, normalize_embeddings=True))

    def _pieces(self, text: str) -> list[str]:
        """Overlapping pieces, with room to spare for what the encoder puts around each."""
        spans = self._encoder.tokenizer(
            text, add_special_tokens=False, return_offsets_mapping=True, verbose=False
        )["offset_mapping"]
        size = self._encoder.max_seq_length * 7 // 8
        if len(spans) <= size:
            return [text]
        firsts = [*range(0, len(spans) - size, size * 3 // 4), len(spans) - size]
        return [text[spans[first][0] : spans[first + size - 1][1]] for first in firsts]

    def _best(self, queries: list[str]) -> list[list[int]]:
        asked = self._encoder.encode_query(queries, normalize_embeddings=True)
        firsts = np.cumsum([0, *self._piece_counts[:-1]])
        nearness = np.maximum.reduceat(asked @ np.concatenate(self._vectors).T, firsts, axis=1)
        ranks = np.argsort(-nearness, kind="stable")
        best: list[list[int]] = ranks[:, : self.top_k].tolist()
        return best
