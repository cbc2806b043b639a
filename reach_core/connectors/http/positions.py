"""Reads a page: its items, whether the list goes on, and from where."""

import re
from collections.abc import Iterator
from typing import Any

from reach_contracts.config.http import Pagination
from reach_contracts.errors import ToolError

# Names in lower case, with nothing but their letters.
_GOES_ON = {"hasmore", "hasnext", "hasnextpage", "moreresults"}
_ENDS = {"islast", "islastpage"}
_POINTER = re.compile(r"(odata)?next(page|records)?(cursor|token|link|url|uri)?")
_ABSENT = object()


def items_of(result: Any, paging: Pagination) -> list[Any]:
    page = _at(result, paging.items)
    if isinstance(page, list):
        return page
    # An empty page may leave its list out. If it holds another list, the path is wrong.
    if page is None or (page is _ABSENT and not _holds_a_list(result)):
        return []
    where = f"at {paging.items!r}" if paging.items else "as its whole body"
    raise ToolError("bad_response", f"the answer has no list {where}; correct paginate.items")


def goes_on(result: Any, paging: Pagination) -> bool | None:
    """What the service says in so many words, if it does."""
    if paging.more:
        return flag if isinstance(flag := _at(result, paging.more), bool) else None
    for name, value in _envelope(result):
        if isinstance(value, bool) and name in _GOES_ON | _ENDS:
            return value == (name in _GOES_ON)
    return None


def position_in(result: Any, paging: Pagination) -> Any:
    """The cursor or URL of the next page, or None."""
    position = _at(result, paging.next)
    return position if position not in (_ABSENT, "") and position is not False else None


def points_elsewhere(result: Any, paging: Pagination) -> bool:
    """Whether `next` finds nothing in a page that does name a next one."""
    return _at(result, paging.next) is _ABSENT and any(
        value and _POINTER.fullmatch(name) for name, value in _envelope(result)
    )


def _envelope(result: Any) -> Iterator[tuple[str, Any]]:
    """The fields outside of any list, outermost first."""
    objects = [result]
    for each in objects:
        for key, value in each.items() if isinstance(each, dict) else ():
            yield re.sub("[^a-z]", "", key.lower()), value
            objects.append(value)


def _holds_a_list(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_holds_a_list, value.values()))
    return isinstance(value, list) and bool(value)


def _at(value: Any, path: str) -> Any:
    """A key may have dots in it, and `-1` is a list's last item."""
    if not path or value is None:
        return value
    if isinstance(value, list):
        step, _, rest = path.partition(".")
        fits = re.fullmatch("-?[0-9]{1,9}", step) and -len(value) <= int(step) < len(value)
        return _at(value[int(step)], rest) if fits else _ABSENT
    for key in value if isinstance(value, dict) else ():
        for spelling in (key, f'"{key}"'):
            if f"{path}.".startswith(f"{spelling}."):
                found = _at(value[key], path[len(spelling) + 1 :])
                if found is not _ABSENT:
                    return found
    return _ABSENT
