"""A list in a task's data that can be added to for ever, because it forgets its oldest items."""

from collections.abc import Sequence
from typing import Any

from reach_contracts.errors import ReachError
from reach_contracts.payloads import MAX_DATA_BYTES, decode, encode

_MOST_BYTES = MAX_DATA_BYTES // 4  # which leaves room for other lists, and the rest of the data


def appended(key: str, earlier: object, items: Sequence[object], keep: int) -> list[Any]:
    if keep < 1:
        raise ReachError("invalid_request", f"keep is {keep}; a list must keep at least one item")
    if not isinstance(earlier, list | None):
        raise ReachError("invalid_data", f"the task's {key!r} is not a list; use another key")
    kept: list[Any] = []
    room = _MOST_BYTES
    for item in reversed([*(earlier or ()), *items][-keep:]):
        text = encode(item, f"an item of {key!r}")
        room -= len(text.encode()) + 1
        if room < 0 and kept:
            break
        kept.append(decode(text))
    return kept[::-1]
