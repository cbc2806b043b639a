"""Large requests go to the cores a few at a time.

All at once, they would be resent faster than a core can read them, and hold up the small ones.
"""

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

ItemT = TypeVar("ItemT", bound=Hashable)

_WINDOW_BYTES = 8 << 20


class HeavyLine(Generic[ItemT]):
    def __init__(self, send: Callable[[ItemT], None]) -> None:
        self._send = send
        self._unheard: dict[ItemT, int] = {}
        self.waiting: dict[ItemT, int] = {}

    def join(self, item: ItemT, size: int) -> None:
        self._unheard.pop(item, None)
        self.waiting[item] = size
        self._move_up()

    def leave(self, item: ItemT) -> None:
        self._unheard.pop(item, None)
        self.waiting.pop(item, None)
        self._move_up()

    def _move_up(self) -> None:
        while self.waiting and sum(self._unheard.values()) < _WINDOW_BYTES:
            item = next(iter(self.waiting))
            self._unheard[item] = self.waiting.pop(item)
            self._send(item)
