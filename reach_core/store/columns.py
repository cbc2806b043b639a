"""What a row's fields say about its table."""

from collections.abc import Callable
from dataclasses import fields
from functools import cache
from operator import attrgetter
from typing import Any


class Columns:
    def __init__(self, kind: Any) -> None:
        columns = [each for each in fields(kind) if not each.kw_only]
        self.names = [each.name for each in columns]
        self.changeable = [each.name for each in columns if not str(each.type).startswith("Final")]
        self.to_insert = attrgetter(*self.names)
        self.to_update = attrgetter(*(n if n in self.changeable else "unsent" for n in self.names))

    def listed(self, prefix: str = "", **instead: str) -> str:
        """For a SELECT, with expressions in place of some."""
        return ", ".join(instead.get(name, prefix + name) for name in self.names)


columns_of: Callable[[type], Columns] = cache(Columns)
