"""The part of some data that an expression reads.

CEL converts all that it is given, which for large data would be most of its time.
"""

from functools import lru_cache
from typing import Any

from reach_contracts.errors import ReachError
from reach_contracts.expressions import evaluate, paths_in
from reach_contracts.payloads import Data


@lru_cache(1000)
def fields_read(expression: str, *place: str) -> frozenset[str] | None:
    """Those of the object at this place, such as `task.data`. None if it may read any."""
    depth = len(place)
    paths = [path for path in paths_in(expression) if path[:depth] == place[: len(path)]]
    return frozenset(p[depth] for p in paths) if all(len(p) > depth for p in paths) else None


def picked(data: Data, fields: frozenset[str] | None) -> Data:
    return data if fields is None else {name: data[name] for name in fields if name in data}


def value_in(data: Data, expression: str, **others: object) -> Any:
    """What an expression makes of a task's `data`. None if the task does not have that yet."""
    variables = {"data": picked(data, fields_read(expression, "data")), **others}
    try:
        return evaluate(expression, variables)
    except ReachError:
        return None
