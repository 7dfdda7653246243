"""Searching texts by their words."""

import bm25s
import numpy as np
import numpy.typing as npt


class Bm25:
    def __init__(self) -> None:
        self._words: list[list[str]] = []

    def add(self, texts: list[str]) -> None:
        """A new text changes the weight of every word, so all are indexed again."""
        self._words += bm25s.tokenize(texts, return_ids=False, show_progress=False)
        self._index = bm25s.BM25()
        self._index.index(self._words, show_progress=False)

    def best(self, query: str, top_k: int, among: npt.NDArray[np.intp] | None = None) -> list[int]:
        """Positions of the best texts, of all or of those `among`. A tie goes to the earlier."""
        among = np.arange(len(self._words)) if among is None else among
        [words] = bm25s.tokenize(query, return_ids=False, show_progress=False)
        scores = self._index.get_scores_from_ids(self._index.get_tokens_ids(words))[among]
        return [int(position) for position in among[np.argsort(-scores, kind="stable")[:top_k]]]
