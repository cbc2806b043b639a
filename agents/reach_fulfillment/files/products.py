"""Tables of products and of stock, Shopify's exports among them."""

import re
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from .tables import Row, Table
from .values import is_no


class ProductRow(NamedTuple):
    """None is what the file does not say."""

    where: str
    sku: str
    name: str | None
    aliases: list[str] | None
    price: Decimal | None
    weight_kg: Decimal | None
    substitute: str | None


@dataclass(slots=True)
class Count:
    """Units on the shelf. `incidental` ones came with a list of products."""

    where: str
    sku: str
    warehouse: str
    units: int
    incidental: bool = False


def read_stock(table: Table) -> list[Count]:
    def read(row: Row) -> Count:
        row.require("sku", "available")
        return _count(row, row.code("sku"))

    return table.read(read)


def read_products(table: Table, notes: list[str]) -> tuple[list[ProductRow], list[Count]]:
    shopify = _ShopifyRows() if table.has("handle") else None
    counts = []

    def read(row: Row) -> ProductRow | None:
        if not shopify:
            row.require("sku")
        if not (named := shopify.identify(row) if shopify else (row.code("sku"), row.text("name"))):
            return None
        sku, name = named
        if row["available"]:
            counts.append(_count(row, sku, incidental=True))
        aliases = [alias.strip() for alias in re.split(r"[|;；、]", row.text("aliases"))]
        return ProductRow(
            row.where,
            sku,
            name or None,
            list(filter(None, aliases)) or None,
            row.money("price"),
            row.kilograms("weight") or None,  # exports write 0 for a weight that nobody entered
            row.code("substitute") or None,
        )

    products = table.read(read)
    if shopify and shopify.made_up:
        notes.append(
            f"{len(shopify.made_up):,} products have no SKU, and got one from their handle and "
            f"options, such as {shopify.made_up[-1]!r}."
        )
    if shopify and shopify.unshipped:
        notes.append(f"Left out {shopify.unshipped:,} products that need no shipping.")
    return products, counts


def _count(row: Row, sku: str, *, incidental: bool = False) -> Count:
    units = row.count("available") or 0
    # Shopify counts below zero what it has oversold.
    if units < 0 and not row.table.has("handle"):
        raise row.fault("stock cannot be negative", "available")
    return Count(row.where, sku, row.code("warehouse"), max(units, 0), incidental)


class _ShopifyRows:
    """A product's first row has its title. Further rows are variants, or only images."""

    def __init__(self) -> None:
        self._titles: dict[str, str] = {}
        self.made_up: list[str] = []
        self.unshipped = 0

    def identify(self, row: Row) -> tuple[str, str] | None:
        """The variant's SKU, and its name as Shopify writes it on an order."""
        row.require("handle")
        handle, title = row.code("handle"), row.text("name")
        options = [row.text(f"option{n}") for n in (1, 2, 3)]
        if not (title or any(options) or row["sku"] or row["price"]):
            return None
        if title:
            self._titles[handle] = title
        if is_no(row["requires_shipping"]):
            self.unshipped += 1
            return None
        options = [option for option in options if option not in ("", "Default Title")]
        if not (sku := row.code("sku")):
            sku = "-".join([handle, *options]).lower().replace(" ", "-")[:200]
            self.made_up.append(sku)
        title = self._titles.get(handle, "")
        return sku, f"{title} - {' / '.join(options)}" if title and options else title
