"""The shop's products, warehouses and rates after an import. No I/O."""

from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from reach_fulfillment.files.network import country_code
from reach_fulfillment.files.products import ProductRow
from reach_fulfillment.files.shop import ShopFiles
from reach_fulfillment.files.tables import refuse_if_any
from reach_fulfillment.planning import Rate, Warehouse

from .choices import Choices


class Product(NamedTuple):
    sku: str
    name: str
    aliases: list[str]
    price: Decimal
    weight_kg: Decimal
    substitute: str | None


@dataclass(frozen=True)
class Shop:
    products: dict[str, Product]
    warehouses: dict[str, Warehouse]
    rates: list[Rate]


class Merger:
    def __init__(self, old: Shop, files: ShopFiles, choices: Choices):
        self._old, self._files, self._choices = old, files, choices
        self._faults: list[str] = []
        self.notes: list[str] = []

    def merge(self) -> Shop:
        products, warehouses = self._products(), self._warehouses()
        refuse_if_any(self._faults)
        rates = self._rates(warehouses)
        refuse_if_any(self._faults)
        return Shop(products, warehouses, rates)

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


def _given_or(given: object, other: object) -> object:
    return other if given is None else given
