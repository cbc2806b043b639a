"""Ranks a catalog's tools for a request."""

from collections.abc import Sequence
from typing import NamedTuple

from reach_contracts.config import Config
from reach_contracts.payloads import Data
from reach_core.tools.search.keywords import Keywords
from reach_core.tools.search.terms import words


class Hit(NamedTuple):
    name: str
    score: float
    why: Data


class Router:
    async def search(self, config: Config, query: str, top: int, among: Sequence[str]) -> list[Hit]:
        texts = (f"{n} {config.tools[n].summary} {config.tools[n].description}" for n in among)
        scores = Keywords([*map(words, texts)]).scores(words(query))
        best = (-scores).argsort(kind="stable")[:top]
        return [Hit(among[n], round(float(scores[n]), 3), {}) for n in best]

    async def close(self) -> None:
        pass
