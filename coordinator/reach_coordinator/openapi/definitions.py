"""Gives each tool's schema the definitions that it refers to, within the room that there is.

Every schema stands alone, so definitions are repeated, and in a densely linked document each tool
would hold them all. The schemas therefore grow in step, nearest definitions first, until the room
is used. What is left out accepts any value.
"""

import heapq
import re
from collections import deque
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

from pydantic_core import to_json

from reach_contracts.payloads import Data

_REFERENCE = re.compile(rb'"\$ref":"#/\$defs/([\w.-]+)"')
_ROOT = ""


class Parcel:
    """A schema being packed. `outline` stands in if there is no room even for its top level."""

    def __init__(self, root: Data, outline: Data) -> None:
        self.root = root
        self.size = 0
        self.waiting = deque([_ROOT])
        self.definitions: Data = {}
        self._outline = outline

    @property
    def schema(self) -> Data:
        if not self.size:
            return self._outline
        return self.root | {"$defs": self.definitions} if self.definitions else self.root


def pack(parcels: Iterable[Parcel], definition: Callable[[str], Any], room: int) -> int:
    """Fill the parcels, smallest first, and return the bytes used."""
    measure_definition = cache(lambda name: _measure(definition(name)))
    queue: list[tuple[int, int, list[str], Parcel]] = []

    def offer(number: int, parcel: Parcel) -> None:
        name = parcel.waiting[0]
        size, mentioned = measure_definition(name) if name else _measure(parcel.root)
        new = [each for each in mentioned if each not in parcel.definitions]
        size += sum(len(each) + len('"":{},') for each in new)
        heapq.heappush(queue, (parcel.size + size, number, new, parcel))

    for number, parcel in enumerate(parcels):
        offer(number, parcel)
    used = 0
    while queue:
        grown, number, new, parcel = heapq.heappop(queue)
        if used + grown - parcel.size > room:
            continue
        used, parcel.size = used + grown - parcel.size, grown
        if name := parcel.waiting.popleft():
            parcel.definitions[name] = definition(name)
        parcel.definitions |= {each: {} for each in new}
        parcel.waiting += new
        if parcel.waiting:
            offer(number, parcel)
    return used


def _measure(schema: Any) -> tuple[int, list[str]]:
    text = to_json(schema)
    return len(text), [name.decode() for name in dict.fromkeys(_REFERENCE.findall(text))]
