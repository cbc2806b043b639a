"""Rows, cut down to what fits in a reply."""

from collections.abc import Iterable
from itertools import accumulate, takewhile
from typing import Any

from orjson import Fragment

from reach_bus import frames
from reach_contracts.payloads import MAX_DATA_BYTES


def page_of(rows: Iterable[object]) -> list[Fragment]:
    """As many rows as fit well within a message, and at least one."""
    texts = [frames.render(row) for row in rows]
    starts = accumulate(map(len, texts), initial=0)
    fitting = takewhile(lambda pair: pair[0] < 4 * MAX_DATA_BYTES, zip(starts, texts, strict=False))
    return [Fragment(text) for _, text in fitting]


def with_json(rows: Iterable[Any], *columns: str) -> list[dict[str, object]]:
    """Once a task's history has filled its share of a message, large values give only a size."""
    shown, room = [], 2 * MAX_DATA_BYTES
    for row in map(dict, rows):
        for column in columns:
            if text := row[column]:
                room -= len(text)
                fits = room > 0 or len(text) < 200 or column == "error"
                row[column] = Fragment(text) if fits else {"omitted_characters": len(text)}
        shown.append(row)
    return shown
