"""A value as text in a path, query, form or header: OpenAPI's table of styles."""

import re
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import quote

from pydantic_core import to_json

from reach_contracts.config.http import Parameter
from reach_contracts.errors import ToolError
from reach_contracts.sizes import as_text

Escape = Callable[[str], str]

# Without `#`, `[`, `]`, `&`, `=` and `+`, which would end a value or change it.
_RESERVED = ":/@!$'()*,;"
_LONE_PERCENT = re.compile("%(?![0-9A-Fa-f]{2})")


def escaped(text: str) -> str:
    return quote(text, safe="")


def in_query(
    name: str, value: Any, how: Parameter, escape: Escape = escaped
) -> Iterator[tuple[str, str]]:
    """Plain names and escaped values. A comma between items is bare, unlike one within an item."""
    if how.separator and value not in (None, []):
        separator = how.separator if how.separator == "," else escape(how.separator)
        if separator != "," and isinstance(value, list | dict):
            _refuse_within(name, value, how.separator)
        yield name, joined(value, separator, _but_reserved if how.reserved else escape)
        return
    spread = value.items() if how.spread and isinstance(value, dict) else [(name, value)]
    for outer, nested in spread:
        for key, text in _bracketed(outer, nested, indexed=how.indexed):
            yield key, _but_reserved(text) if how.reserved else escape(text)


def _refuse_within(name: str, value: list[Any] | dict[str, Any], separator: str) -> None:
    """Escaped, a space or a bar within an item is the same as one between items."""
    items = [*value, *value.values()] if isinstance(value, dict) else value
    if any(separator in as_text(each) for each in items if each is not None):
        problem = f"an item of {name!r} holds {separator!r}, so it would arrive as several"
        raise ToolError("invalid_arguments", f"{problem}; leave that sign out")


def in_path(name: str, value: Any, how: Parameter) -> str:
    def escape(text: str) -> str:
        return quote(text, safe=_RESERVED if how.reserved else "")

    mark = {"label": ".", "matrix": ";", None: ""}[how.style]
    separator = (how.spread and mark) or quote(how.separator or ",", safe=",")
    if how.style != "matrix" or (how.spread and isinstance(value, dict)):
        return mark + joined(value, separator, escape, spread=how.spread)
    texts = [joined(each, ",", escape) for each in (listed(value) if how.spread else [value])]
    return "".join(f";{escape(name)}{'=' if text else ''}{text}" for text in texts)


def joined(value: Any, separator: str, escape: Escape = str, *, spread: bool = False) -> str:
    if not isinstance(value, dict):
        return separator.join(escape(as_text(each)) for each in listed(value) if each is not None)
    return separator.join(
        escape(key) + ("=" if spread else separator) + escape(as_text(each))
        for key, each in value.items()
        if each is not None
    )


def with_json(value: Any, how: Parameter) -> Any:
    if how.as_json == "objects":
        texts = [as_text(each) if isinstance(each, dict) else each for each in listed(value)]
        return texts if isinstance(value, list) else texts[0]
    return to_json(value).decode() if how.as_json and value is not None else value


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _bracketed(name: str, value: Any, *, indexed: bool) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, each in value.items():
            yield from _bracketed(f"{name}[{key}]", each, indexed=indexed)
    elif isinstance(value, list):
        for index, each in enumerate(value):
            numbered = (indexed or isinstance(each, dict)) and not name.endswith("[]")
            yield from _bracketed(f"{name}[{index}]" if numbered else name, each, indexed=indexed)
    elif value is not None:
        yield name, as_text(value)


def _but_reserved(text: str) -> str:
    return _LONE_PERCENT.sub("%25", quote(text, safe=_RESERVED + "?%"))
