"""Tables of products and of stock, the exports of Shopify and WooCommerce among them."""

import re
from collections import defaultdict
from decimal import Decimal
from typing import NamedTuple

from reach_fulfillment.wording import listed

from .listings import listings_in
from .sheets import refusal
from .stock import Count, Movement, StockColumns
from .tables import Row, Table


class ProductRow(NamedTuple):
    """None is what the file does not say."""

    where: str
    sku: str
    name: str | None
    aliases: list[str] | None
    price: Decimal | None
    weight_kg: Decimal | None
    substitute: str | None


def read_stock(table: Table, notes: list[str]) -> list[Count | Movement]:
    listings = listings_in(table)
    columns = StockColumns(table, storefront=listings.storefront, incidental=False)

    def read(row: Row) -> Count | Movement:
        if not (entry := columns.read(row, listings.sku(row))):
            raise row.fault("it has no count; fill that in or remove the row")
        return entry

    entries = table.read(read)
    notes += columns.notes()
    return entries


def read_products(
    table: Table, notes: list[str]
) -> tuple[list[ProductRow], list[Count | Movement]]:
    if table.has("handle") and "COO" in table.headings and not table.has("on_hand"):
        raise refusal(
            f"{table.name} is Shopify's inventory without its On hand column, so it does not say "
            "what is on the shelf; export it again with all states"
        )
    listings = listings_in(table)
    columns = StockColumns(table, storefront=listings.storefront, incidental=True)
    entries: list[Count | Movement] = []
    left_out: dict[str, list[str]] = defaultdict(list)

    def read(row: Row) -> ProductRow | None:
        if listings.is_filler(row):
            return None
        if reason := listings.why_not_shipped(row):
            left_out[reason].append(row.text("sku") or listings.name(row) or row.where)
            return None
        sku, parent = listings.sku(row), listings.parent(row)
        if entry := columns.read(row, sku):
            entries.append(entry)
        aliases = [alias.strip() for alias in re.split(r"[|;；、]", row.text("aliases"))]
        return ProductRow(
            row.where,
            sku,
            listings.name(row) or None,
            list(filter(None, aliases)) or None,
            row.money("price"),
            # Exports write 0 for a weight that nobody entered.
            row.kilograms("weight") or (parent and parent.kilograms("weight")) or None,
            row.code("substitute") or None,
        )

    products = table.read(read)
    notes += listings.notes() + columns.notes()
    notes += [
        f"Left out {len(names):,} products that {reason}: {listed(names)}."
        for reason, names in left_out.items()
    ]
    return products, entries
