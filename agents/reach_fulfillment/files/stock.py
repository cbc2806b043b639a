"""What a table says of stock: counts of the shelf, and movements on or off it."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Literal

from .tables import Row, Table

_LEVELS = ("new_on_hand", "on_hand", "available")
_NONE = re.compile(r"not stocked|out of stock|sold out|none|nil|无货|缺货", re.IGNORECASE)


@dataclass(slots=True)
class Entry:
    where: str
    sku: str
    warehouse: str
    units: int


@dataclass(slots=True)
class Count(Entry):
    """Units on the shelf, less those that may not be sold."""

    incidental: bool = False  # it came with a list of products
    net: bool = False  # a storefront has taken its open orders off it
    optional: bool = False  # its table also lists things that are never shipped


@dataclass(slots=True)
class Movement(Entry):
    kind: Literal["goods_in", "adjustment", "return"]
    details: str = ""  # the row's other cells, whose date or reference tells deliveries apart
    task_id: str | None = None
    note: str | None = None


class StockColumns:
    """A storefront's levels are never movements: one below zero is what it has oversold."""

    def __init__(self, table: Table, *, storefront: bool, incidental: bool) -> None:
        self._table, self._incidental = table, incidental
        self._storefront = storefront or table.has("new_on_hand", "committed")
        # WooCommerce's "In stock?" is a yes or a no.
        levels = [
            field for field in _LEVELS if table.has(field) and "?" not in self._table.heading(field)
        ]
        self._levels = levels[:-1] if levels[1:] and levels[-1] == "available" else levels
        self._net = self._levels == ["available"] and (
            storefront or "not editable" in self._table.heading("available").lower()
        )
        marks = {_sign(cell) for cell in table.cells(*self._levels)}
        self._signs = set() if self._storefront or self._net else marks - {""}
        # A spreadsheet drops the plus from +50, and leaves the minus.
        self._unclear = self._signs == {"-"} and any(
            cell and not _sign(cell) for cell in table.cells(*self._levels)
        )
        self._unavailable = 0

    def read(self, row: Row, sku: str) -> Count | Movement | None:
        """None if the row gives no figure."""
        field = next((field for field in self._levels if row[field]), None)
        if row["change"] and field:
            raise row.fault(
                f"it has both a level, {self._table.heading(field)}, and a change, "
                f"{self._table.heading('change')}; name the one to use, as --map on_hand=HEADING "
                "or --map change=HEADING"
            )
        if self._table.has("change") and not field:
            return self._movement(row, sku, row.count("change") or 0)
        if not field or (self._storefront and row[field] == "parent"):
            return None
        units = _units(row, field)
        if self._signs and _sign(row[field]):
            if self._unclear:
                raise row.fault(
                    "among counts, it may be a level below zero or a change; "
                    "write a level as 0, and put changes in a column `change`",
                    field,
                )
            return self._movement(row, sku, units)
        if self._signs and row[field] == "0":
            raise row.fault(
                'among changes, it may be no change or an empty shelf; write +0, or "none"', field
            )
        net = self._net and not self._table.has("committed")
        if field == "available":
            units += _units(row, "committed")
        else:
            unsellable = max(min(_units(row, "unavailable"), units), 0)
            self._unavailable += unsellable
            units -= unsellable
        optional = self._table.has("handle")
        warehouse = row.code("warehouse")
        return Count(row.where, sku, warehouse, max(units, 0), self._incidental, net, optional)

    def notes(self) -> list[str]:
        left_out = (
            f"Left out {self._unavailable:,} units that {self._table.name} marks unavailable."
        )
        return [left_out] if self._unavailable else []

    def _movement(self, row: Row, sku: str, units: int) -> Movement:
        known = self._table.columns.values()
        details = "\n".join(cell for n, cell in enumerate(row.cells) if cell and n not in known)
        kind: Literal["goods_in", "adjustment"] = "goods_in" if units > 0 else "adjustment"
        return Movement(row.where, sku, row.code("warehouse"), units, kind, details)


def _units(row: Row, field: str) -> int:
    return 0 if _NONE.fullmatch(row[field]) else row.count(field) or 0


def _sign(cell: str) -> str:
    text = unicodedata.normalize("NFKC", cell)
    if not re.search(r"\d", text) or re.fullmatch(r"[\d.]+[eE][-+]\d+", text):
        return ""
    return "+" if "+" in text else "-" if re.search(r"[-−(]", text) else ""
