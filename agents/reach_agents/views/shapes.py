"""Picks, for each part of a result, the view that suits its shape."""

from dataclasses import dataclass
from typing import Any

from reach_agents.views import logs, text
from reach_agents.views.fields import Fields
from reach_agents.views.focus import CUT, Focus
from reach_agents.views.rows import Rows, holds_rows
from reach_agents.views.statistics import TOP
from reach_contracts.sizes import fits


@dataclass(frozen=True)
class Viewer:
    """A mode applies to the parts that it can describe; the others go by their shape."""

    focus: Focus
    mode: str

    def show(self, value: Any, room: int, path: str) -> Any:
        projected = self.focus.fields and value and isinstance(value, list | dict)
        if not projected and fits(value, room):
            return value
        if self._is_log(value) and (summary := logs.summary(value, room, path, self.focus)):
            return summary
        if isinstance(value, str):
            if self.mode == "full":
                return text.beginning(value, room)
            return text.excerpts(value, room, path, self.focus)
        if isinstance(value, list):
            return self._list(value, room, path)
        if isinstance(value, dict):
            return self._object(value, room, path)
        return value if fits(value, 20) else f"{CUT}a long number"

    def _is_log(self, value: Any) -> bool:
        if not (isinstance(value, str) or (isinstance(value, list) and not self.focus.fields)):
            return False
        return self.mode == "log" or (self.mode == "auto" and logs.looks_like_a_log(value))

    def _list(self, value: list[Any], room: int, path: str) -> Any:
        rows = Rows(value, None, path, self.focus, self.show)
        if self.mode == "full" or len(value) <= TOP:
            return rows.each(room, evenly=self.mode != "full")
        if self.mode == "fields" or (self.focus.fields and fits(value, room)):
            return rows.each(room, evenly=True)
        return rows.summary(room, ranked=self.mode == "numbers")

    def _object(self, value: dict[str, Any], room: int, path: str) -> Any:
        if self.mode != "full" and holds_rows(value) and value.keys().isdisjoint(self.focus.fields):
            rows = Rows([*value.values()], [*value], path, self.focus, self.show)
            return rows.summary(room, ranked=self.mode == "numbers")
        fields = Fields(value, path, self.focus, self.show)
        in_order = self.mode == "full" and not self.focus.fields
        return fields.in_order(room) if in_order else fields.key_fields(room)
