"""Searching texts by their words."""

import bm25s
import numpy as np
import numpy.typing as npt


class Bm25:
    def __init__(self, texts: list[str]) -> None:
        self._everything = np.arange(len(texts))
        self._index = bm25s.BM25()
        self._index.index(bm25s.tokenize(texts, show_progress=False), show_progress=False)

    def best(self, query: str, top_k: int, among: npt.NDArray[np.intp] | None = None) -> list[int]:
        """Positions of the best texts, of all or of those `among`. A tie goes to the earlier."""
        among = self._everything if among is None else among
        [words] = bm25s.tokenize(query, return_ids=False, show_progress=False)
        scores = self._index.get_scores_from_ids(self._index.get_tokens_ids(words))[among]
        return [int(position) for position in among[np.argsort(-scores, kind="stable")[:top_k]]]
