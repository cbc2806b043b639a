"""BM25 over an inverted index, so that a query costs only as much as its terms are common."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

_SATURATION = 1.2
_LENGTH_PENALTY = 0.75


class Keywords:
    def __init__(self, documents: Sequence[Sequence[str]]) -> None:
        self._size = len(documents)
        usual = sum(map(len, documents)) / max(self._size, 1) or 1
        weights: defaultdict[str, dict[int, float]] = defaultdict(dict)
        for number, terms in enumerate(documents):
            damping = _SATURATION * (1 - _LENGTH_PENALTY + _LENGTH_PENALTY * len(terms) / usual)
            for term, count in Counter(terms).items():
                weights[term][number] = count * (_SATURATION + 1) / (count + damping)
        self._postings = {
            term: (np.array([*found]), np.float32(self._rarity(found)) * _floats(found.values()))
            for term, found in weights.items()
        }

    def scores(self, terms: Iterable[str]) -> Floats:
        scores = np.zeros(self._size, np.float32)
        for term in dict.fromkeys(terms):
            if term in self._postings:
                documents, weights = self._postings[term]
                scores[documents] += weights
        return scores

    def _rarity(self, found: dict[int, float]) -> float:
        return math.log(1 + (self._size - len(found) + 0.5) / (len(found) + 0.5))


def _floats(values: Iterable[float]) -> Floats:
    return np.fromiter(values, np.float32)
