"""A sheet whose columns are known, and its rows' values."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import cached_property
from typing import TypeVar

from reach_agents import ReachError

from . import values
from .headings import find_columns, squeeze, unit_in
from .sheets import TOP_ROWS, Exact, Sheet, refusal

T = TypeVar("T")

MOST_FAULTS = 10
_NUMERIC = ("price", "weight", "quantity", "base_price", "per_kg", "max_weight")
_STOCK = ("on_hand", "new_on_hand", "available", "change")
_NOTHING = {"", "-", "—", "n/a", "N/A", "#N/A", "NULL", "null", "NaN", "nan"}
_TOTAL = re.compile(r"(grand |sub)?totals?:?|合计|总计", re.IGNORECASE)
_ONE_READING = re.compile(r"\d{1,30}|\d(\.\d{1,20})?[eE][-+]?\d\d?")
_PIECES = {"", "x", "×", "pc", "pcs", "ea", "each", "unit", "units", "个", "件"}


class Table:
    """The heading row is the one near the top that names the most `fields`."""

    def __init__(self, sheet: Sheet, fields: Collection[str], chosen: Mapping[str, str]) -> None:
        self.name, self.separator = sheet.name, sheet.separator
        found = [find_columns(cells, fields, chosen) for _, cells in sheet.rows[:TOP_ROWS]]
        at = max(range(len(found)), key=lambda n: len(found[n]), default=0)
        self.columns = found[at] if found else {}
        self.headings = sheet.rows[at][1] if found else []
        self.units = {field: unit_in(self.headings[n]) for field, n in self.columns.items()}
        self.currency = ""
        self.above = [cells for _, cells in sheet.rows[:at]]
        self._rows = sheet.rows[at + 1 :]

    def __len__(self) -> int:
        return len(self._rows)

    def has(self, *fields: str) -> bool:
        """Whether there is a column for any of these."""
        return any(field in self.columns for field in fields)

    def heading(self, field: str) -> str:
        return self.headings[self.columns[field]]

    @property
    def unused(self) -> list[str]:
        return [h for n, h in enumerate(self.headings) if h and n not in self.columns.values()]

    def read(self, convert: Callable[["Row"], T | None]) -> list[T]:
        """What `convert` makes of each row, or one refusal that names the bad rows."""
        self._check_headings()
        results, faults = [], []
        for row in self.rows():
            try:
                if any(row.cells[len(self.headings) :]):
                    raise row.fault("it has more cells than headings; quote any with a separator")
                if (result := convert(row)) is not None:
                    results.append(result)
            except ReachError as fault:
                faults.append(fault.message)
                if len(faults) > MOST_FAULTS:
                    break
        refuse_if_any(faults)
        return results

    @cached_property
    def decimal_mark(self) -> str | None:
        """The mark that every number which can be read only one way agrees on."""
        marks = set()
        for cell in self.cells(*_NUMERIC, *_STOCK, "latitude", "longitude"):
            digits = re.sub(r"[^\d.,]", "", cell)[:40].rstrip(".,")
            if digits and not isinstance(cell, Exact) and len(ways := values.readings(digits)) == 1:
                marks |= set(ways)
        return marks.pop() if len(marks) == 1 else None

    @cached_property
    def date_order(self) -> str | None:
        orders = set()
        for cell in self.cells("deadline"):
            with suppress(ValueError):
                if len(ways := values.calendar_dates(cell)) == 1:
                    orders |= set(ways) - {"ymd"}
        return orders.pop() if len(orders) == 1 else None

    def cells(self, *fields: str) -> set[str]:
        positions = [self.columns[field] for field in fields if field in self.columns]
        return {cells[n] for _, cells in self._rows for n in positions if n < len(cells)}

    def _check_headings(self) -> None:
        spelled = [squeeze(heading) for heading in self.headings]
        for position in self.columns.values():
            if spelled.count(spelled[position]) > 1:
                heading = self.headings[position]
                raise refusal(f"{self.name} has two columns {heading!r}; rename or remove one")

    def rows(self) -> Iterator["Row"]:
        """Without repeated headings, and without a last row of totals."""
        rows = self._rows
        if rows and _TOTAL.fullmatch(next(filter(None, rows[-1][1]))):
            rows = rows[:-1]
        return (Row(self, line, cells) for line, cells in rows if cells != self.headings)


def refuse_if_any(faults: list[str]) -> None:
    if faults:
        more = ["and more"] if len(faults) > MOST_FAULTS else []
        raise refusal("\n".join([*faults[:MOST_FAULTS], *more]))


@dataclass(slots=True)
class Row:
    """Each reader gives None for an empty cell, and names the line and column of a bad one."""

    table: Table
    line: int
    cells: list[str]

    @property
    def where(self) -> str:
        return f"{self.table.name} line {self.line}"

    def __getitem__(self, field: str) -> str:
        position = self.table.columns.get(field, len(self.cells))
        cell = self.cells[position] if position < len(self.cells) else ""
        return "" if cell in _NOTHING else cell

    def fault(self, problem: str, field: str | None = None) -> ReachError:
        if field not in self.table.columns:
            return refusal(f"{self.where}: {problem}")
        heading = self.table.heading(field)
        return refusal(f"{self.where}: {heading} is {self[field][:60]!r}: {problem}")

    def require(self, *fields: str) -> None:
        for field in fields:
            if not self[field]:
                raise self.fault(f"it has no {field}; fill that in or remove the row")

    def get(self, field: str, convert: Callable[[str], T]) -> T | None:
        try:
            return convert(cell) if (cell := self[field]) else None
        except ValueError as error:
            raise self.fault(str(error), field) from None

    def text(self, field: str) -> str:
        return " ".join(unicodedata.normalize("NFC", self[field]).replace("\0", "").split())

    def code(self, field: str) -> str:
        return self.get(field, values.code) or ""

    def number(self, field: str) -> Decimal | None:
        return self.get(field, lambda cell: self._measure(cell, {"", "°", "km"}))

    def count(self, field: str) -> int | None:
        return self.get(field, self._count)

    def money(self, field: str) -> Decimal | None:
        return self.get(field, self._money)

    def kilograms(self, field: str) -> Decimal | None:
        return self.get(field, lambda cell: self._kilograms(cell, self.table.units[field]))

    def day(self, field: str) -> date | None:
        return self.get(field, self._date)

    def _labelled(self, cell: str, *, whole: bool = False) -> tuple[Decimal, str]:
        if isinstance(cell, Exact) or _ONE_READING.fullmatch(cell):
            return Decimal(cell), ""
        sign, digits, label = values.split_number(cell)
        if not (ways := values.readings(digits)):
            raise ValueError("it is not a number")
        mark: str | None = next(iter(ways))
        if len(set(ways.values())) > 1:
            # Where commas part the cells, 1.234 kg and "1,234" units are what they seem.
            usual = self.table.separator == "," and ("," in digits) == whole
            mark = self.table.decimal_mark or ("." if usual else None)
        if not mark:
            either = " or ".join(map(str, ways.values()))
            raise ValueError(f"it may be {either}; write it so that it reads one way")
        return -ways[mark] if sign else ways[mark], label

    def _measure(self, cell: str, labels: Collection[str], *, whole: bool = False) -> Decimal:
        number, label = self._labelled(cell, whole=whole)
        if label not in labels:
            raise ValueError("it is not a plain number")
        return number

    def _count(self, cell: str) -> int:
        number = self._measure(cell, _PIECES, whole=True)
        if abs(number) > 10**9 or number % 1:
            raise ValueError("it must be a whole number, of at most a billion")
        return int(number)

    def _money(self, cell: str) -> Decimal:
        amount, label = self._labelled(cell)
        if amount < 0 or (label and not values.is_currency(label)):
            raise ValueError("it must be an amount of money, and not negative")
        self.table.currency = self.table.currency or label
        if label and label != self.table.currency:
            raise ValueError(f"earlier rows are in {self.table.currency.upper()}; use one currency")
        return amount

    def _kilograms(self, cell: str, heading_unit: str | None) -> Decimal:
        amount, label = self._labelled(cell, whole=heading_unit in ("g", "grams", "克"))
        stated = label or heading_unit or self["weight_unit"]
        if amount < 0:
            raise ValueError("a weight cannot be negative")
        if amount and not (stated and stated.lower() in values.KILOGRAMS):
            raise ValueError("its unit is unknown; put (kg), (g), (lb) or (oz) in the heading")
        return amount * values.KILOGRAMS[stated.lower()] if amount and stated else amount

    def _date(self, cell: str) -> date:
        ways = values.calendar_dates(cell)
        if len(set(ways.values())) == 1:
            return next(iter(ways.values()))
        if not self.table.date_order:
            raise ValueError(f"write it as {' or '.join(map(str, ways.values()))}")
        return ways[self.table.date_order]
