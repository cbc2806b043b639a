"""TF-IDF over an inverted index, so that a query costs only as much as its terms are common."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]


class Keywords:
    """Each tool's weights have unit length. Unlike BM25's, that favours a tool of which the query
    covers much over one that shares a single rare word with it, which is often only an argument.
    """

    def __init__(self, documents: Sequence[Sequence[str]]) -> None:
        self._size = len(documents)
        spread = Counter(term for terms in documents for term in set(terms))
        rarity = {term: 0.1 + math.log(self._size / count) for term, count in spread.items()}
        columns: defaultdict[str, dict[int, float]] = defaultdict(dict)
        for row, terms in enumerate(documents):
            weights = {term: weight * rarity[term] for term, weight in _damped(terms).items()}
            length = math.hypot(*weights.values())
            for term, weight in weights.items():
                columns[term][row] = weight / length
        self._postings = {
            term: (np.array([*column]), np.array([*column.values()], np.float32))
            for term, column in columns.items()
        }

    def scores(self, terms: Iterable[str]) -> Floats:
        scores = np.zeros(self._size, np.float32)
        for term, weight in _damped(terms).items():
            if term in self._postings:
                rows, weights = self._postings[term]
                scores[rows] += weight * weights
        return scores


def _damped(terms: Iterable[str]) -> dict[str, float]:
    return {term: 1 + math.log(count) for term, count in Counter(terms).items()}
