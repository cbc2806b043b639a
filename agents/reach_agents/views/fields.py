"""One object: its key fields, with the room that is left shared among its large parts."""

from itertools import islice
from typing import Any

from reach_agents.views.focus import CUT, Focus, Rank
from reach_agents.views.rows import Show
from reach_contracts.paths import LONGEST_KEY, below
from reach_contracts.payloads import Data
from reach_contracts.sizes import fits, most_that_fit, size

_FIELDS_AT_EACH_END = 300
_SMALL = 40  # tokens; a larger value is shown in part
_ROOM_FOR_A_PART = 30
_ROOM_FOR_THE_NOTE = 7
_ROOM_FOR_DETAIL = 150
_FEW_LINKS = 3
_LARGE = 2000  # tokens; beyond this, size earns a part no more room


class Fields:
    def __init__(self, value: Data, path: str, focus: Focus, show: Show) -> None:
        self._value, self._path, self._focus, self._show = value, path, focus, show
        self._shown: Data = {}
        self._room = 0
        last = zip(reversed(value), range(len(value) - 1, -1, -1), strict=True)
        self._positions = {key: n for n, key in enumerate(islice(value, _FIELDS_AT_EACH_END))}
        self._positions |= reversed([*islice(last, _FIELDS_AT_EACH_END)])
        for key in (*focus.fields, *focus.terms):
            if key in value and key not in self._positions:
                self._positions[key] = list(value).index(key)

    def key_fields(self, room: int) -> Data:
        value = self._value
        self._room = room - _ROOM_FOR_THE_NOTE
        ranks = self._worth_showing()
        if "id" in value:
            # Where room is short, a record's name says more than the ids that it refers to.
            ranks |= {k: Rank.RELATED for k in ranks if ranks[k] == Rank.ID and k.endswith("_id")}
        keys = sorted(ranks, key=ranks.__getitem__)
        small = [key for key in keys if fits(value[key], _SMALL)]
        # A cursor or an id is of no use unless it is whole, however long it is.
        self._take([k for k in keys if ranks[k] <= Rank.ID and _is_scalar(value[k])], keep=0)
        self._take([key for key in small if ranks[key] < Rank.PLAIN], keep=0)
        large = {key: ranks[key] for key in keys if key not in small and key not in self._shown}
        parts = {key: rank for key, rank in large.items() if not self._is_a_mention(key, rank)}
        if not parts or self._room > _ROOM_FOR_DETAIL:
            self._take(small, keep=self._room * 3 // 4 if parts else 0)
        self._share(parts)
        for key in large:
            if key not in parts and self._room >= _ROOM_FOR_A_PART:
                self._put(key, min(self._room, _SMALL))
        self._take(small, keep=0)
        return self._with_note([*keys, *self._positions])

    def in_order(self, room: int) -> Data:
        self._room = room - _ROOM_FOR_THE_NOTE
        self._take([k for k in self._positions if self._focus.rank(k) <= Rank.ID], keep=room // 2)
        for key in islice(self._value, _FIELDS_AT_EACH_END):
            if key not in self._shown and not self._put(key, self._room):
                break
        return self._with_note([*self._positions])

    def _worth_showing(self) -> dict[str, Rank]:
        """Not what is empty, nor a crowd of links, nor the neighbours of a field asked for."""
        ranks = {key: self._focus.rank(key) for key in self._positions}
        if Rank.ASKED in ranks.values():
            return {
                k: rank
                for k, rank in ranks.items()
                if rank <= Rank.ID or self._holds_asked_rows(self._value[k])
            }
        links = [key for key in ranks if _is_link(self._value[key])]
        noise = {key for key in ranks if self._value[key] in (None, "", [], {})}
        noise.update(links if len(links) > _FEW_LINKS else ())
        wanted = (Rank.PAGING, Rank.MENTIONED)
        return {key: rank for key, rank in ranks.items() if key not in noise or rank in wanted}

    def _holds_asked_rows(self, part: Any, depth: int = 2) -> bool:
        if isinstance(part, dict) and depth:
            return any(self._holds_asked_rows(x, depth - 1) for x in islice(part.values(), 20))
        row = part[0] if isinstance(part, list) and part else None
        return isinstance(row, dict) and not row.keys().isdisjoint(self._focus.fields)

    def _is_a_mention(self, key: str, rank: Rank) -> bool:
        """A record within a record, such as an order's customer, needs only to be identified."""
        part = self._value[key]
        return rank == Rank.PLAIN and "id" in self._value and type(part) is dict and "id" in part

    def _take(self, keys: list[str], keep: int) -> None:
        for key in keys:
            if key not in self._shown and self._room > keep:
                cost = size({self._label(key): self._value[key]}, self._room)
                if cost <= self._room - keep:
                    self._shown[key], self._room = self._value[key], self._room - cost + 1

    def _share(self, ranks: dict[str, Rank]) -> None:
        """The least go first, so that what they do not need passes to the greatest."""
        weights = {
            key: size(self._value[key], _LARGE) * (4 if rank <= Rank.HEADLINE else 1)
            for key, rank in islice(ranks.items(), 50)
        }
        heaviest = sorted(weights, key=weights.__getitem__, reverse=True)
        waiting = heaviest[: max(self._room // (2 * _ROOM_FOR_A_PART), 1)]
        while waiting:
            share = self._room * weights[waiting[-1]] / sum(weights[key] for key in waiting)
            self._put(waiting.pop(), min(max(int(share), _ROOM_FOR_A_PART), self._room))

    def _put(self, key: str, room: int) -> bool:
        label = self._label(key)
        room -= size({label: 0}, room)
        if room < _ROOM_FOR_A_PART // 3:
            return False
        part = self._show(self._value[key], room, below(self._path, key, self._positions[key]))
        cost = size({label: part}, self._room)
        if cost <= self._room:
            self._shown[key], self._room = part, self._room - cost
        return key in self._shown

    def _label(self, key: str) -> str:
        if len(key) > LONGEST_KEY:
            return f"#{self._positions[key]} {key[:20]}{CUT}"
        return f'"{key}"' if key == CUT else key

    def _with_note(self, keys: list[str]) -> Data:
        shown = {self._label(k): self._shown[k] for k in sorted(self._shown, key=self._position)}
        if not (rest := len(self._value) - len(self._shown)):
            return shown
        names = [self._label(key) for key in dict.fromkeys(keys) if key not in self._shown]

        def note(count: int) -> str:
            return f"+{rest} fields" + (f": {' '.join(names[:count])}" if count else "")

        room = min(self._room + _ROOM_FOR_THE_NOTE // 2, _ROOM_FOR_A_PART)
        return shown | {CUT: note(most_that_fit(note, len(names), room))}

    def _position(self, key: str) -> int:
        return self._positions[key]


def _is_scalar(value: Any) -> bool:
    return not isinstance(value, list | dict)


def _is_link(value: Any) -> bool:
    return isinstance(value, str) and "://" in value[:12] and " " not in value[:200]
