"""What can be said about all the rows at once."""

import heapq
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from reach_agents.views.focus import Focus, Rank, is_number, rank_by_name
from reach_contracts.payloads import Data
from reach_contracts.sizes import fits

TOP = 5
_MOST_COLUMNS = 40
_MOST_CELLS = 1_500_000  # sparse rows would otherwise cost far more than their size


def of_numbers(numbers: Sequence[Any]) -> Data:
    shown = {"min": min(numbers), "max": max(numbers)}
    with suppress(OverflowError):
        total = sum(numbers)
        shown |= {"mean": _rounded(total / len(numbers)), "sum": _rounded(total)}
    return shown


def largest(values: Sequence[Any]) -> list[int]:
    """The positions of the top numbers."""
    top = heapq.nlargest(TOP, _numbers(values))
    positions: list[int] = []
    for rank, number in enumerate(top):
        tied = rank and number == top[rank - 1]
        positions.append(values.index(number, positions[-1] + 1 if tied else 0))
    return positions


def columns_of(rows: Sequence[Any], focus: Focus) -> list[str]:
    """Those that are worth summing up, the most wanted first."""
    names = dict.fromkeys(
        name
        for row in (*rows[:20], *rows[-20:])
        if isinstance(row, dict)
        for name in islice(row, 200)
    )
    wanted = [name for name in focus.fields if name in names]
    return wanted or sorted((n for n in names if rank_by_name(n) != Rank.ID), key=focus.rank)


def column(rows: Sequence[Any], name: str) -> list[Any]:
    return [row.get(name) if type(row) is dict else None for row in rows]


def measure_of(rows: Sequence[Any], focus: Focus) -> str | None:
    """The column by which rows are ranked."""
    numeric = (n for n in columns_of(rows, focus) if any(map(is_number, column(rows[:20], n))))
    return next(numeric, None)


def of_rows(rows: Sequence[Any], room: int, focus: Focus) -> Data:
    shown: Data = {}
    for name in columns_of(rows, focus)[: min(_MOST_COLUMNS, _MOST_CELLS // len(rows) + 1)]:
        if (said := of_values(column(rows, name))) and fits(shown | {name: said}, room):
            shown[name] = said
    return shown


def of_values(values: Sequence[Any]) -> Data | None:
    """The spread of numbers, the range of dates, or the counts of labels that recur."""
    if numbers := _numbers(values):
        spread = of_numbers(numbers)
        if spread["min"] == spread["max"] and len(numbers) == len(values):
            return {"all": numbers[0]}
        return spread if len(numbers) == len(values) else {"count": len(numbers)} | spread
    labels = Counter([value for value in values if type(value) in (str, bool)])
    if not labels:
        return None
    if all(_is_date(label) for label in islice(labels, 20)):
        return {"min": min(labels, key=str), "max": max(labels, key=str)}
    commonest = labels.most_common(TOP)
    if len(labels) > len(values) / 2 or not all(fits(label, 15) for label, _ in commonest):
        return None
    counts = {str(label).lower() if type(label) is bool else label: n for label, n in commonest}
    return {"counts": counts} | ({"distinct": len(labels)} if len(labels) > TOP else {})


def _numbers(values: Sequence[Any]) -> Sequence[Any]:
    kinds = set(map(type, values))
    if kinds <= {int, float}:
        return values
    return [*filter(is_number, values)] if kinds & {int, float} else []


def _is_date(label: object) -> bool:
    return isinstance(label, str) and label[:4].isdigit() and label[4:5] == label[7:8] == "-"


def _rounded(number: float) -> float:
    return round(number, 4) if abs(number) >= 1 else float(f"{number:.4g}")
