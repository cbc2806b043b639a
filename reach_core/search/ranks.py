"""Orders tools by keywords and meaning. Pure: the vectors are found elsewhere."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reach_contracts.config.policy import ToolPolicy
from reach_contracts.payloads import Data
from reach_core.search.keywords import Floats, Keywords
from reach_core.search.requests import Request
from reach_core.search.terms import all_words, fragments, phrase, words

Rows = NDArray[np.intp]

_INTENT_WEIGHT = 2  # how much more a word counts outside quotations and ids
_FRAGMENT_WEIGHT = 0.4  # against 1 for words, of which a text has far fewer
_KEYWORD_WEIGHT = 0.35  # against 1 for meaning
_CONVINCING = 0.7  # a keyword score of about two telling words; a lower best one counts for less
_KIN_WEIGHT = 0.2
_LEADERS = 5
_STRONG_LEAD = 1.5  # a convincing score this many times the next one is never left out


class Hit(NamedTuple):
    name: str
    score: float
    why: Data


class Index:
    def __init__(self, tools: Mapping[str, ToolPolicy]) -> None:
        self.tools = tools
        self._names = [*tools]
        self._rows = {name: row for row, name in enumerate(tools)}
        texts = [_text_of(name, tool) for name, tool in tools.items()]
        self._terms = [*map(words, texts)]
        self._words = Keywords(self._terms)
        self._fragments = Keywords([*map(fragments, texts)])
        self._strict = {
            name: [*map(phrase, tool.strict_keywords)]
            for name, tool in tools.items()
            if tool.strict_keywords
        }

    def rank(
        self, request: Request, top: int, among: Sequence[str], similarity: Floats | None
    ) -> list[Hit]:
        """`similarity` covers every tool of the index, in its order."""
        rows = self._candidates(request, among)
        if not len(rows):
            return []
        keywords = self._keyword_scores(request, rows)
        scores = _standard(keywords)
        if similarity is not None:
            scores *= _KEYWORD_WEIGHT * min(1, float(keywords.max()) / _CONVINCING)
            scores += _standard(similarity[rows])
        if scores.any():
            scores += _KIN_WEIGHT * self._kinship(scores, rows)
        ranking = np.argsort(-scores, kind="stable").tolist()
        strong = self._strong_matches(request, rows, keywords)
        chosen = set(sorted(ranking, key=lambda place: place not in strong)[:top])
        asked = {stem: word for word in all_words(request.text) for stem in words(word)}
        return [
            Hit(
                self._names[row := rows[place]],
                round(float(scores[place]), 3),
                {
                    "keywords": round(float(keywords[place]), 3),
                    "meaning": None if similarity is None else round(float(similarity[row]), 3),
                    "matched": [asked[t] for t in dict.fromkeys(self._terms[row]) if t in asked],
                    "kept": place not in ranking[:top],
                },
            )
            for place in ranking
            if place in chosen
        ]

    def _candidates(self, request: Request, among: Sequence[str]) -> Rows:
        said = phrase(request.query) if self._strict else ""
        barred = {name for name, keys in self._strict.items() if not any(k in said for k in keys)}
        return np.sort(np.array([self._rows[n] for n in among if n not in barred], np.intp))

    def _strong_matches(self, request: Request, rows: Rows, keywords: Floats) -> set[int]:
        """The places of tools that the query names, and of a clear leader on keywords."""
        named = [self._rows[name] for name in request.identifiers if name in self._rows]
        second, best = np.sort(np.append(keywords, 0))[-2:]
        leads = (keywords == best) & (best > max(_STRONG_LEAD * second, _CONVINCING))
        return set(np.flatnonzero(np.isin(rows, named) | leads).tolist())

    def _keyword_scores(self, request: Request, rows: Rows) -> Floats:
        whole, intent = self._match(request.text), self._match(request.intent)
        return np.asarray((whole + _INTENT_WEIGHT * intent)[rows] / (1 + _INTENT_WEIGHT))

    def _match(self, text: str) -> Floats:
        loosely = self._fragments.scores(fragments(text))
        return np.asarray(self._words.scores(words(text)) + _FRAGMENT_WEIGHT * loosely)

    def _kinship(self, scores: Floats, rows: Rows) -> Floats:
        """Likeness to the leaders. Who books a flight may need to search for one, unsaid."""
        kinship = np.zeros(len(rows), np.float32)
        for place in np.argsort(-scores, kind="stable")[:_LEADERS]:
            likeness = self._words.scores(self._terms[rows[place]])[rows]
            kinship += np.exp(scores[place] - scores.max()) * likeness / (likeness[place] or 1)
        return _standard(kinship)


def _text_of(name: str, tool: ToolPolicy) -> str:
    labels = [name, *tool.aliases, *tool.tags, *tool.strict_keywords]
    prose = [tool.summary, tool.description, tool.note.scenario, *tool.note.typical_queries]
    return "\n".join(dict.fromkeys(labels + prose))


def _standard(scores: Floats) -> Floats:
    """In standard deviations, so that any embedder's scale mixes with that of keywords."""
    return np.asarray((scores - scores.mean()) / (scores.std() + 1e-6))
