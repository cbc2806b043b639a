"""What fits in a number of tokens, at a cost that depends on that number and not on the value."""

from bisect import bisect_right
from collections.abc import Callable
from typing import Any

from pydantic_core import to_json

from reach_contracts.chat import estimate_tokens

_MOST_CHARACTERS_IN_A_TOKEN = 4


def as_json(value: object) -> str:
    return to_json(value, inf_nan_mode="null").decode()


def as_text(value: object) -> str:
    return value if isinstance(value, str) else as_json(value)


def size(value: Any, cap: int) -> int:
    """The tokens in `value` as JSON, or `cap + 1` if there are more than `cap`."""
    characters, pending = 0, [value]
    while pending:
        each = pending.pop()
        characters += 2 * len(each) if isinstance(each, list | dict) else 0
        characters += len(each) if isinstance(each, str) else 0
        if characters > cap * _MOST_CHARACTERS_IN_A_TOKEN:
            return cap + 1
        if isinstance(each, list | dict):
            pending += each
        if isinstance(each, dict):
            pending += each.values()
    return min(estimate_tokens(as_json(value)), cap + 1)


def fits(value: Any, room: int) -> bool:
    return size(value, room) <= room


def most_that_fit(first: Callable[[int], Any], total: int, room: int) -> int:
    """The largest n, up to `total`, for which `first(n)` fits; 0 if there is none."""
    counts = range(1, min(total, room * _MOST_CHARACTERS_IN_A_TOKEN) + 1)
    return bisect_right(counts, False, key=lambda count: not fits(first(count), room))
