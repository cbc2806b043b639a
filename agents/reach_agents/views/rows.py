"""Lists, and objects keyed by id: statistics over all, and a few in detail."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from reach_agents.views import statistics
from reach_agents.views.focus import CUT, Focus, Rank, folded, is_number, rank_by_name, rarity
from reach_agents.views.statistics import TOP
from reach_agents.views.text import at
from reach_contracts.paths import LONGEST_KEY, below
from reach_contracts.payloads import Data
from reach_contracts.sizes import as_json, fits, size

Show = Callable[[Any, int, str], Any]

_ROOM_FOR_A_ROW = 32
_ROOM_FOR_STATISTICS = 60
_ROWS_SEARCHED = 50_000
_MATCHING = 3


def holds_rows(value: Data) -> bool:
    """Whether an object's keys are data, such as ids or dates, and not the names of fields."""
    keys = [*islice(value, 20), *islice(reversed(value), 20)]
    if len(value) <= TOP or any(rank_by_name(key) <= Rank.ID for key in keys):
        return False
    items = [value[key] for key in keys]
    if all(isinstance(item, dict) for item in items):
        return any(all(name in item for item in items) for name in islice(items[0], 5))
    return len(value) > 50 and all(map(is_number, items))


@dataclass
class Rows:
    items: list[Any]
    keys: list[str] | None
    path: str
    focus: Focus
    show: Show

    def summary(self, room: int, *, ranked: bool) -> Data:
        """`ranked` shows the largest rows in place of the first."""
        items = self.items
        note = {CUT: f"other rows{at(self.path)}"}
        shown: Data = {"count": len(items)}
        room -= size(note, room)

        def left(key: str) -> int:
            return room - size(shown | {key: 0}, room)

        def add(key: str, part: Any) -> None:
            if part and fits(part, left(key)):
                shown[key] = part

        if any(isinstance(item, dict) for item in items[:20]):
            share = max(room // (2 if ranked else 3), min(_ROOM_FOR_STATISTICS, left("stats")))
            add("stats", statistics.of_rows(items, share, self.focus))
            add("ids", self._ids(room // 4))
            measure = statistics.measure_of(items, self.focus) if ranked else None
            heading, values = f"top by {measure}", measure and statistics.column(items, measure)
        else:
            add("stats", statistics.of_values(items))
            heading, values = "top", items if ranked or is_number(items[0]) else None
        add("matching", self._some(self._matching(), left("matching") // 2))
        if values and (top := statistics.largest(values)):
            add(heading, self._some(top, left(heading)))
        else:
            first = self._some(range(min(TOP, len(items))), left("first"))
            add("first", first if self.keys else [*first.values()])
        return shown | note

    def each(self, room: int, *, evenly: bool) -> list[Any]:
        """A list that stays a list. Unless `evenly`, an item takes all that it needs."""
        note = f"{CUT}+{len(self.items)} rows{at(self.path)}"
        if len(self.items) > (max(room // _ROOM_FOR_A_ROW, 1) if evenly else 1):
            room -= size(note, room)
        shown = self._some(range(len(self.items)), room, evenly=evenly)
        rest = len(self.items) - len(shown)
        return [*shown.values(), *([f"{CUT}+{rest} rows{at(self.path)}"] if rest else [])]

    def _some(self, positions: Sequence[int], room: int, *, evenly: bool = True) -> Data:
        """By key or position. Fewer rows, when each would be too thin to read."""
        shown: Data = {}
        for done, position in enumerate(positions):
            key = self.keys[position] if self.keys else str(position)
            label = key if len(key) <= LONGEST_KEY else f"#{position}"
            overhead = size(label, room) if self.keys or positions[0] else 1
            sharers = min(len(positions) - done, room // _ROOM_FOR_A_ROW) if evenly else 1
            share = room // max(sharers, 1) - overhead
            item = self.items[position]
            if share < _ROOM_FOR_A_ROW // 2 and not fits(item, share):
                break
            item = self.show(item, share, below(self.path, key, position))
            room -= size(item, room) + overhead
            if room < 0:
                break
            shown[label] = item
        return shown

    def _ids(self, room: int) -> list[Any] | None:
        """All of them or none, since some would pass for all."""
        if not TOP < len(self.items) <= room or not isinstance(self.items[0], dict):
            return None
        names = [name for name in islice(self.items[0], 200) if rank_by_name(name) == Rank.ID]
        ids = self.keys or (statistics.column(self.items, min(names, key=len)) if names else None)
        return ids if fits(ids, room) else None

    def _matching(self) -> list[int]:
        """The rows that hold the query's rarer terms, if any lie beyond the first few."""
        if not self.focus.terms or len(self.items) <= TOP:
            return []
        rows = zip(self.keys, self.items, strict=True) if self.keys else self.items
        texts = folded("\n".join(map(as_json, islice(rows, _ROWS_SEARCHED))))
        lines = texts.split("\n")
        scores: dict[int, float] = defaultdict(float)
        for term in self.focus.terms:
            if term in texts and (len(term) > 1 or not term.isascii()):
                found = [position for position, line in enumerate(lines) if term in line]
                for position in found if len(found) <= len(lines) / 2 else ():
                    scores[position] += rarity(len(found), len(lines))
        best = heapq.nlargest(_MATCHING, scores, key=scores.__getitem__)
        best = [position for position in best if scores[position] > scores[best[0]] / 2]
        return best if any(position >= TOP for position in best) else []
