"""Searching texts by their words, with Lucene's form of BM25.

A new text changes the weight of every word, so an index of bm25s cannot grow. This one holds only
counts, and weighs a query's words when it is asked.
"""

import math
from array import array
from collections import Counter, defaultdict

import bm25s
import numpy as np
import numpy.typing as npt

K1, B = 1.5, 0.75


class Bm25:
    def __init__(self) -> None:
        self._lengths = array("i")
        # For each word, the position of each text that has it, and then how often it does.
        self._counts: dict[str, array[int]] = defaultdict(lambda: array("i"))

    def add(self, texts: list[str]) -> None:
        for words in bm25s.tokenize(texts, return_ids=False, show_progress=False):
            for word, count in Counter(words).items():
                self._counts[word].extend((len(self._lengths), count))
            self._lengths.append(len(words))

    def best(self, query: str, top_k: int, among: npt.NDArray[np.intp] | None = None) -> list[int]:
        """Positions of the best texts, of all or of those `among`. A tie goes to the earlier."""
        lengths = np.array(self._lengths)
        # In single precision, as in bm25s, so that near ties fall as in stored runs.
        scores, mean_length = np.zeros(len(lengths), np.float32), lengths.mean()
        [words] = bm25s.tokenize(query, return_ids=False, show_progress=False)
        for word in filter(self._counts.get, words):
            texts, counts = np.array(self._counts[word]).reshape(-1, 2).T
            rarity = np.float32(
                math.log(1 + (len(lengths) - len(texts) + 0.5) / (len(texts) + 0.5))
            )
            weights = counts / (K1 * (1 - B + B * lengths[texts] / mean_length) + counts)
            scores[texts] += (rarity * weights).astype(np.float32)
        among = np.arange(len(lengths)) if among is None else among
        return [int(place) for place in among[np.argsort(-scores[among], kind="stable")[:top_k]]]
