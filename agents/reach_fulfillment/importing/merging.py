"""What the shop is to hold after an import. No I/O."""

from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from reach_fulfillment.files.network import country_code
from reach_fulfillment.files.products import ProductRow
from reach_fulfillment.files.shop import ShopFiles
from reach_fulfillment.files.tables import refuse_if_any
from reach_fulfillment.planning import Rate, Warehouse

USUAL_WEIGHT_KG = Decimal("0.5")


class Product(NamedTuple):
    sku: str
    name: str
    aliases: list[str]
    price: Decimal
    weight_kg: Decimal
    substitute: str | None


class Stock(NamedTuple):
    sku: str
    warehouse: str
    on_hand: int


Shelf = tuple[str, str]  # a SKU and a warehouse


@dataclass(frozen=True)
class Shop:
    products: dict[str, Product]
    warehouses: dict[str, Warehouse]
    rates: list[Rate]
    stock: dict[Shelf, Stock]


@dataclass(frozen=True)
class Choices:
    replace: bool = False
    warehouse: str | None = None
    default_weight_kg: Decimal = USUAL_WEIGHT_KG


class Merger:
    """`held` is what orders have reserved but not shipped. A file's counts include those units."""

    def __init__(self, old: Shop, held: dict[Shelf, int], files: ShopFiles, choices: Choices):
        self._old, self._held, self._files, self._choices = old, held, files, choices
        self._faults: list[str] = []
        self.notes: list[str] = []

    def merge(self) -> Shop:
        products, warehouses = self._products(), self._warehouses()
        refuse_if_any(self._faults)
        rates, stock = self._rates(warehouses), self._stock(products, warehouses)
        refuse_if_any(self._faults)
        return Shop(products, warehouses, rates, stock)

    def _products(self) -> dict[str, Product]:
        rows: dict[str, ProductRow] = {}
        for row in self._files.products:
            first = rows.setdefault(row.sku, row)
            rows[row.sku] = row if first is row else self._combined(first, row)
        products = {} if rows and self._choices.replace else dict(self._old.products)
        weightless = []
        for sku, row in rows.items():
            if not (old := self._old.products.get(sku)):
                old = Product(sku, "", [], Decimal(0), self._choices.default_weight_kg, None)
                if not row.name:
                    self._faults.append(f"{row.where}: {sku!r} is new, so it needs a name")
                if row.weight_kg is None:
                    weightless.append(sku)
            products[sku] = Product._make(map(_given_or, row[1:], old))
        self._faults += [
            f"{row.where}: the substitute {row.substitute!r} is not a product; add it or clear it"
            for row in rows.values()
            if row.substitute and row.substitute not in products
        ]
        if weightless:
            self.notes.append(
                f"{len(weightless):,} new products have no weight, {weightless[0]!r} for one. Each "
                f"counts as {self._choices.default_weight_kg} kg (--default-weight), so shipping "
                "costs are estimates until you import their weights."
            )
        return products

    def _combined(self, first: ProductRow, second: ProductRow) -> ProductRow:
        for field, one, other in zip(first._fields[1:], first[1:], second[1:], strict=True):
            if None not in (one, other) and one != other:
                self._faults.append(
                    f"{second.where}: {first.sku!r} has the {field} {str(other)!r}, but "
                    f"{str(one)!r} in {first.where}; keep one row, or give each its own SKU"
                )
        return ProductRow._make(map(_given_or, first, second))

    def _warehouses(self) -> dict[str, Warehouse]:
        listed: dict[str, Warehouse] = {}
        for where, warehouse in self._files.warehouses:
            if listed.setdefault(warehouse.code, warehouse) != warehouse:
                self._faults.append(f"{where}: {warehouse.code!r} is listed twice; keep one row")
        return listed if listed and self._choices.replace else self._old.warehouses | listed

    def _rates(self, warehouses: dict[str, Warehouse]) -> list[Rate]:
        """A carrier's card is replaced whole, or a withdrawn rate would stay on offer."""
        codes, listed = {code.casefold(): code for code in [*warehouses, "*"]}, []
        for where, rate in self._files.rates:
            if origin := codes.get(rate.origin.casefold()) or country_code(rate.origin):
                listed.append(rate.model_copy(update={"origin": origin}))
            else:
                self._faults.append(
                    f"{where}: the origin {rate.origin!r} is neither a warehouse nor a country"
                )
        if listed and self._choices.replace:
            return listed
        carriers = {rate.carrier.casefold() for rate in listed}
        return [r for r in self._old.rates if r.carrier.casefold() not in carriers] + listed

    def _stock(
        self, products: dict[str, Product], warehouses: dict[str, Warehouse]
    ) -> dict[Shelf, Stock]:
        counted = self._counted(products, warehouses)
        emptied = counted and self._choices.replace
        stock = counted | {
            shelf: row
            for shelf, row in self._old.stock.items()
            if not (emptied or shelf in counted)
            and row.sku in products
            and row.warehouse in warehouses
        }
        self._faults += [
            f"orders hold {units:,} of {sku!r} in {warehouse!r}, which --replace would remove; "
            "let them ship, or cancel them"
            for (sku, warehouse), units in self._held.items()
            if (sku, warehouse) not in stock
        ]
        if held := sum(units for shelf, units in self._held.items() if shelf in counted):
            self.notes.append(f"{held:,} of the units counted are reserved, and stay off sale.")
        return stock

    def _counted(
        self, products: dict[str, Product], warehouses: dict[str, Warehouse]
    ) -> dict[Shelf, Stock]:
        codes = {code.casefold(): code for code in warehouses}
        usual = self._choices.warehouse or (next(iter(warehouses)) if len(warehouses) == 1 else "")
        choice = f"one of {', '.join(warehouses)}" if warehouses else "after importing warehouses"
        stock: dict[Shelf, Stock] = {}
        skipped = 0
        for count in self._files.stock:
            named = count.warehouse or usual
            shelf = (count.sku, codes.get(named.casefold(), ""))
            held = self._held.get(shelf, 0)
            if not named and count.incidental:
                skipped += 1
                continue
            if not named:
                refuse_if_any([f"{count.where} names no warehouse; add --warehouse, {choice}"])
            if not shelf[1]:
                refuse_if_any(
                    [f"{count.where}: no warehouse {named!r}; import it, or use {choice}"]
                )
            if count.sku not in products:
                self._faults.append(f"{count.where}: no product {count.sku!r}; import it too")
            elif shelf in stock:
                self._faults.append(
                    f"{count.where}: {count.sku!r} in {named!r} is counted twice; keep one row"
                )
            elif count.units < held:
                self._faults.append(
                    f"{count.where}: it counts {count.units:,} of {count.sku!r}, but orders hold "
                    f"{held:,}; let them ship or cancel them, or correct the count"
                )
            stock[shelf] = Stock(*shelf, count.units)
        if skipped:
            self.notes.append(
                f"The stock of {skipped:,} products was not loaded, as no warehouse is named. "
                f"Run this again with --warehouse, {choice}."
            )
        return stock


def _given_or(given: object, other: object) -> object:
    return other if given is None else given
