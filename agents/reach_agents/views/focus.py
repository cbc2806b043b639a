"""What the reader is after, and so which fields and passages matter."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from typing import Any, Self

CUT = "…"

_MOST_TERMS = 24
_WORD = re.compile(r"[぀-鿿]+|[^\W_぀-鿿]+")
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])")
_ENDING = re.compile(r"(?<=[a-z]{4})(?:ing|ies|ed|es|s|e|y)$")
_FILLER = re.compile(
    r"the|and|for|are|was|were|what|which|who|when|where|why|how|does|did|has|have|had|this|that"
    r"|with|from|about|please|can|could|you|your|our|any|all|there|show|tell|give|find|get|many"
)
_PAGING = re.compile(
    r"(\w+_)?(total|cursor|offset)(_\w+)?|count|(next|prev|previous)(_\w+)?|(\w+_)?pages?(_\w+)?"
    r"|has_(more|next)\w*|(is_)?truncated|incomplete\w*|limit|links?|paging|pagination"
    r"|continuation\w*|errors?|总\w{1,2}|页码|下一页"
)
_ID = re.compile(r"(\w+_)?(id|uuid|sku)|key|number|code|\w*(编号|单号)")
_HEADLINE = re.compile(
    r"(\w+_)?(name|title|status|state|price|amount)|login|summary|subject|message|description"
    r"|body|text|content|type|quantity|currency|\w*(名称|标题|状态|价格|金额|数量)"
)


class Rank(IntEnum):
    ASKED = 0
    PAGING = 1
    ID = 2
    MENTIONED = 3
    HEADLINE = 4
    RELATED = 5
    PLAIN = 6


@lru_cache(maxsize=4096)
def _words(key: str) -> str:
    return "_".join(_WORD.findall(_HUMP.sub("_", key).lower()))


def rank_by_name(key: str) -> Rank:
    name = _words(key[:80])
    kinds = ((_ID, Rank.ID), (_PAGING, Rank.PAGING), (_HEADLINE, Rank.HEADLINE))
    return next((rank for names, rank in kinds if names.fullmatch(name)), Rank.PLAIN)


def folded(text: str) -> str:
    """In lower case, with every character still at its offset."""
    return text.replace("İ", "i").lower()


def rarity(found: int, among: int) -> float:
    return math.log(1 + among / found)


def is_number(value: Any) -> bool:
    return type(value) in (int, float)


@dataclass(frozen=True)
class Focus:
    terms: tuple[str, ...]
    fields: tuple[str, ...]

    @classmethod
    def on(cls, query: str, fields: Sequence[str]) -> Self:
        """Chinese has no spaces, so its terms are pairs of characters."""
        terms: list[str] = []
        for word in _WORD.findall(folded(query[:2000])):
            if "぀" <= word[0] <= "鿿":
                terms += [word[at : at + 2] for at in range(max(len(word) - 1, 1))]
            elif (len(word) > 2 or not word.isalpha()) and not _FILLER.fullmatch(word):
                terms.append(_ENDING.sub("", word))
        # Order numbers and their like say the most, so they are the last to be dropped.
        distinct = sorted(dict.fromkeys(terms), key=str.isalpha)
        return cls(tuple(distinct[:_MOST_TERMS]), tuple(fields))

    def mentions(self, text: str) -> bool:
        text = folded(text)
        return any(term in text for term in self.terms)

    def rank(self, key: str) -> Rank:
        if key in self.fields:
            return Rank.ASKED
        rank = rank_by_name(key)
        return min(rank, Rank.MENTIONED) if self.mentions(key[:80]) else rank
