"""Reads a page: its items, whether the list goes on, and from where."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from reach_contracts.config.http import Pagination
from reach_contracts.errors import ToolError

# Names in lower case, with nothing but their letters.
_GOES_ON = re.compile(r"has(more|next)(pages?|items|results)?|more(results|available)")
_ENDS = re.compile(r"islast(page)?|endofstream")
# These may be about something else, so they can keep a list open but never end it.
_MAY_GO_ON = re.compile(r"more|next(page)?|(is)?truncated")
_MAY_END = re.compile(r"done|last")
_ENDED = "last|done|end|eof|final|finish|complete|exhausted"
# What a flag that the user has named stands for. The first that fits decides.
_NAMED_FLAGS = (
    (re.compile(rf"(not|un)(at|the)*({_ENDED})"), True),
    (re.compile(r"not?(more|next)"), False),
    (re.compile(r"more|next|truncated|continu|partial|incomplete|remain|pending"), True),
    (re.compile(rf"^(is|has|at|the|reached|all)*({_ENDED})|(done|finished|complete)$"), False),
)
_PAGE_COUNT = re.compile(r"(x|xwp)?(totalpages?|pagecount|(num|nb|numberof)pages)")
_POINTER = re.compile(r"next|cursor|token|marker|continu|after|offset|scroll|bookmark|evaluated")
_BACKWARDS = re.compile(r"prev|before|sync|delta")
_POINTING_HEADER = re.compile(r"next-?(page|token|link|range)|cursor|continuation")
_TOTAL = re.compile(r"(x|xwp|odata)?(count|total(count|size|items|results|entries|elements)?)")
_SIZE = re.compile(r"limit|first|top|take|size|x?perpage|page(size|len|limit)|max[a-z]*")
_ERROR = re.compile(r"err(or)?s?|error(code|message|msg|description)|err(code|msg)|fault|exception")
_SUCCESS = re.compile(r"ok|success(ful)?")
_NO_ERROR = {"0", "ok", "success", "none", "false"}
_USUAL_SIZES = {10, 20, 25, 30, 50, 100, 200, 250, 500, 1000}
_USUAL_LINKS = ("next", "links.next", "paging.next", "_links.next.href", "@odata.nextLink")
_ABSENT = object()


class Page:
    def __init__(self, result: Any, headers: Mapping[str, str], paging: Pagination) -> None:
        self._result, self._headers, self._paging = result, headers, paging
        beside, _, key = paging.items.rpartition(".")
        self._items = _at(result, paging.items)
        self.has_its_list = isinstance(self._items, list)
        self._envelope = list(_envelope(result, key, self._items))
        self._fields = [*self._envelope, *headers.items()]
        usual: tuple[str, ...] = ("next_cursor", f"{beside}.pageInfo.endCursor".lstrip("."))
        usual = usual if paging.by == "cursor" else _USUAL_LINKS
        found = (_at(result, path) for path in ([paging.next] if paging.next else usual))
        self._next = next((each for each in found if each is not _ABSENT), _ABSENT)

    def items(self, *, found_before: bool) -> list[Any]:
        path, result, items = self._paging.items, self._result, self._items
        if isinstance(items, list):
            return items
        # An empty page may leave its list out. If it holds another list, the path may be wrong.
        omitted = items is _ABSENT and isinstance(result, dict)
        if items is None or (omitted and (found_before or not _holds_a_list(result))):
            return []
        where = f"at {path!r}" if path else "as its whole body"
        remedy = ", unlike the page before" if found_before else "; correct paginate.items"
        raise ToolError("bad_response", f"the answer has no list {where}{remedy}")

    @property
    def goes_on(self) -> bool | None:
        """What the service says in so many words, if it does."""
        if self._paging.more and isinstance(flag := _at(self._result, self._paging.more), bool):
            name = _letters(self._paging.more.rpartition(".")[2])
            means_more = next((means for names, means in _NAMED_FLAGS if names.search(name)), None)
            # By a name that tells nothing, `false` may as well mean "not finished".
            return (flag or None) if means_more is None else flag == means_more
        said = self._flags(_GOES_ON, _ENDS)
        return any(said) if said else None

    @property
    def position(self) -> Any:
        """The cursor or URL of the next page, or None."""
        return None if self._next in (_ABSENT, "", {}) or self._next is False else self._next

    @property
    def says_none_follows(self) -> bool:
        return self._next is not _ABSENT and self.position is None

    @property
    def complains(self) -> bool:
        """Whether it looks like an error, whatever its status was."""
        return any(
            (value and _ERROR.fullmatch(name) and str(value).lower() not in _NO_ERROR)
            or (value is False and _SUCCESS.fullmatch(name))
            or (name == "status" and str(value).lower() in ("error", "fail", "failed", "failure"))
            for name, value in self._envelope
        )

    @property
    def total(self) -> int | None:
        return max(_numbers(self._fields, _TOTAL), default=None)

    @property
    def page_count(self) -> int | None:
        return max(_numbers(self._fields, _PAGE_COUNT), default=None)

    @property
    def stated_total(self) -> int | None:
        """A `count` or a `size` may be this page's own, so it can never end a list."""
        named = (each for each in self._fields if "total" in each[0].lower())
        return max(_numbers(named, _TOTAL), default=None)

    @property
    def holds_items(self) -> bool:
        """Anywhere, so also in a list that `items` does not lead to."""
        return _holds_a_list(self._result)

    @property
    def is_bare(self) -> bool:
        """Whether its body holds nothing but the list."""
        return all(
            value is self._items or not value or isinstance(value, dict)
            for _, value in self._envelope
        )

    @property
    def points_on(self) -> bool:
        """Whether anything in it looks like the way to a next page."""
        return (
            any(self._flags(_MAY_GO_ON, _MAY_END))
            or any(value and _POINTING_HEADER.search(name) for name, value in self._headers.items())
            or any(
                value and _POINTER.search(name) and not _BACKWARDS.search(name)
                for name, value in self._envelope
            )
        )

    def is_filled_by(self, count: int, asked: Iterable[tuple[str, Any]]) -> bool:
        # A service may give fewer than were asked for, and then stops at a round number.
        sizes = _numbers([*asked, *self._headers.items()], _SIZE)
        sizes += _numbers((each for each in self._envelope if each[0] != "size"), _SIZE)
        return count in _USUAL_SIZES or (count > 0 and count in sizes)

    def _flags(self, going_on: re.Pattern[str], ending: re.Pattern[str]) -> list[bool]:
        return [
            value == bool(going_on.fullmatch(name))
            for name, value in self._envelope
            if isinstance(value, bool) and (going_on.fullmatch(name) or ending.fullmatch(name))
        ]


def _envelope(result: Any, list_key: str, items: Any) -> Iterator[tuple[str, Any]]:
    """The fields outside of any list, but for those that tell of another list like this one."""
    objects = [result]
    for each in objects:
        for key, value in each.items() if isinstance(each, dict) else ():
            yield _letters(key), value
            held = value.get(list_key) if isinstance(value, dict) else None
            if held is items or not isinstance(held, list):
                objects.append(value)


def _numbers(fields: Iterable[tuple[str, Any]], names: re.Pattern[str]) -> list[int]:
    return [
        int(value)
        for name, value in fields
        if names.fullmatch(_letters(name)) and re.fullmatch("[0-9]{1,18}", str(value))
    ]


def _letters(name: str) -> str:
    return re.sub("[^a-z]", "", name.lower())


def _holds_a_list(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_holds_a_list, value.values()))
    return isinstance(value, list) and bool(value)


def _at(value: Any, path: str) -> Any:
    """A key may have dots in it, and `-1` is a list's last item."""
    if not path:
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
