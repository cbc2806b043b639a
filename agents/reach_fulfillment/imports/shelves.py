"""What is to be on hand after an import, and the movements that bring it there. No I/O."""

import hashlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from reach_fulfillment.files.shop import ShopFiles
from reach_fulfillment.files.stock import Count, Entry, Movement
from reach_fulfillment.files.tables import refuse_if_any
from reach_fulfillment.wording import listed

from .choices import Choices

Shelf = tuple[str, str]  # a SKU and a warehouse


class Stock(NamedTuple):
    sku: str
    warehouse: str
    on_hand: int


class Posting(NamedTuple):
    """A row of the ledger."""

    sku: str
    warehouse: str
    kind: str
    units: int
    source: str
    task_id: str | None = None


class Held(NamedTuple):
    units: int
    orders: list[str]

    def __str__(self) -> str:
        return f"{self.units:,} ({listed(self.orders)})" if self.orders else f"{self.units:,}"


@dataclass(frozen=True)
class Books:
    """`receipts` says when each table of movements was imported, by its fingerprint."""

    stock: dict[Shelf, Stock] = field(default_factory=dict)
    held: dict[Shelf, Held] = field(default_factory=dict)
    receipts: Mapping[str, datetime] = field(default_factory=dict)


class Restock:
    def __init__(
        self, old: Books, skus: Collection[str], warehouses: Collection[str], choices: Choices
    ) -> None:
        self._old, self._skus, self._choices = old, skus, choices
        self._codes = {code.casefold(): code for code in warehouses}
        self._usual = choices.warehouse or (next(iter(warehouses)) if len(warehouses) == 1 else "")
        self._choice = (
            f"one of {', '.join(warehouses)}" if warehouses else "after importing warehouses"
        )
        self._faults: list[str] = []
        self.stock = dict(old.stock)
        self.ledger: list[Posting] = []
        self.receipts: list[str] = []
        self.notes: list[str] = []

    def apply(self, files: ShopFiles) -> None:
        counted = self._count(self._usable(files.stock))
        moved = {shelf for table in files.movements for shelf in self._move(table, counted)}
        emptied = counted and self._choices.replace
        for shelf in self._old.stock:
            sku, warehouse = shelf
            unlisted = emptied and shelf not in counted and shelf not in moved
            if (
                unlisted
                or sku not in self._skus
                or self._codes.get(warehouse.casefold()) != warehouse
            ):
                self._remove(shelf)
        refuse_if_any(self._faults)

    def _usable(self, counts: list[Count]) -> list[Count]:
        placed = [c for c in counts if c.warehouse or self._usual or not c.incidental]
        if unplaced := len(counts) - len(placed):
            self.notes.append(
                f"The stock of {unplaced:,} products was not loaded, as no warehouse is named. "
                f"Run this again with --warehouse, {self._choice}."
            )
        known = [count for count in placed if count.sku in self._skus or not count.optional]
        if not known:
            return placed
        if unknown := {c.sku: None for c in placed if c.optional and c.sku not in self._skus}:
            self.notes.append(
                f"Left out the stock of {listed([*unknown])}, as the shop has no such product. "
                "If one should ship, import the list of products first."
            )
        return known

    def _count(self, counts: list[Count]) -> set[Shelf]:
        counted: set[Shelf] = set()
        kept, reserved = [], 0
        for count in counts:
            shelf = self._shelf(count)
            held = self._old.held.get(shelf)
            if shelf in counted:
                self._fault(count, f"{count.sku!r} in {shelf[1]!r} is counted twice; keep one row")
            # Which of our orders the storefront had already taken off cannot be known.
            elif held and count.net and count.incidental:
                kept.append(count.sku)
            elif held and count.net:
                self._fault(
                    count,
                    f"it gives what is left to sell of {count.sku!r}, not what is on the shelf, "
                    f"and orders hold {held}; export the On hand column",
                )
            elif held and count.units < held.units:
                self._fault(
                    count,
                    f"it counts {count.units:,} of {count.sku!r}, but orders hold {held}; "
                    "dispatch, amend or cancel them, or correct the count",
                )
            else:
                reserved += held.units if held else 0
                self._post(Posting(*shelf, "count", count.units - self._level(shelf), count.where))
            counted.add(shelf)
        if reserved:
            self.notes.append(f"{reserved:,} of the units counted are reserved, and stay off sale.")
        if kept:
            self.notes.append(
                f"The stock of {listed(kept)} stays as it is: orders hold some, and a storefront's "
                "list of products gives what is left to sell, not what is on the shelf."
            )
        return counted

    def _move(self, table: list[Movement], counted: set[Shelf]) -> Collection[Shelf]:
        last: dict[Shelf, Movement] = {}
        # Checked row by row, to know a table that has only grown since it was imported.
        fingerprint, repeat = hashlib.sha256(), None
        for each in table:
            last[shelf := self._shelf(each)] = each
            self._post(
                Posting(*shelf, each.kind, each.units, each.note or each.where, each.task_id)
            )
            fingerprint.update(repr((*shelf, each.units, each.details)).encode())
            if when := self._old.receipts.get(digest := fingerprint.hexdigest()):
                repeat = each, f"were imported on {when.astimezone():%Y-%m-%d at %H:%M}"
            elif digest in self.receipts:
                repeat = each, "are given twice"
        self.receipts.append(fingerprint.hexdigest())
        if repeat and not self._choices.again:
            remedy = "remove them, or add --again if the same goods have moved again"
            self._fault(repeat[0], f"the changes down to here {repeat[1]}; {remedy}")
            return last
        for shelf, each in last.items():
            level, held = self._level(shelf), self._old.held.get(shelf)
            if shelf in counted:
                self._fault(each, f"{each.sku!r} is counted too; import the two in their order")
            elif level < (held.units if held else 0):
                leaves = f"it would leave {level:,} of {each.sku!r} in {shelf[1]!r}"
                holds = f", but orders hold {held}" if held else ""
                self._fault(each, f"{leaves}{holds}; correct it, or count the shelf")
        return last

    def _remove(self, shelf: Shelf) -> None:
        if held := self._old.held.get(shelf):
            self._faults.append(
                f"orders hold {held} of {shelf[0]!r} in {shelf[1]!r}, which --replace would "
                "remove; dispatch or cancel them"
            )
        self._post(Posting(*shelf, "count", -self._level(shelf), "removed by --replace"))
        del self.stock[shelf]

    def _shelf(self, entry: Entry) -> Shelf:
        if not (named := entry.warehouse or self._usual):
            refuse_if_any([f"{entry.where} names no warehouse; add --warehouse, {self._choice}"])
        if not (warehouse := self._codes.get(named.casefold(), "")):
            remedy = f"import it, or use {self._choice}"
            refuse_if_any([f"{entry.where}: no warehouse {named!r}; {remedy}"])
        if entry.sku not in self._skus:
            self._fault(entry, f"no product {entry.sku!r}; import it too")
        return entry.sku, warehouse

    def _level(self, shelf: Shelf) -> int:
        return self.stock[shelf].on_hand if shelf in self.stock else 0

    def _post(self, posting: Posting) -> None:
        shelf = posting.sku, posting.warehouse
        self.stock[shelf] = Stock(*shelf, self._level(shelf) + posting.units)
        if posting.units:
            self.ledger.append(posting)

    def _fault(self, entry: Entry, problem: str) -> None:
        self._faults.append(f"{entry.where}: {problem}")
