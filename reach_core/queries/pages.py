"""Rows, cut down to what fits in a reply."""

from collections.abc import Iterable
from typing import Any, TypeVar

from orjson import Fragment

from reach_bus import frames
from reach_contracts.payloads import MAX_DATA_BYTES

RowT = TypeVar("RowT")


def page_of(rows: Iterable[object]) -> list[Fragment]:
    return those_that_fit((Fragment(text), len(text)) for text in map(frames.render, rows))


def those_that_fit(sized: Iterable[tuple[RowT, int]]) -> list[RowT]:
    """As many rows as fit well within a message, and at least one."""
    rows, room = [], 4 * MAX_DATA_BYTES
    for row, size in sized:
        rows.append(row)
        if (room := room - size) <= 0:
            break
    return rows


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
