"""A file of products, as the order parser takes them."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

from reach_agents import ReachError
from reach_agents.formats import InputFile
from reach_fulfillment.parsing import Product

from .kinds import read_tables
from .shop import read_shop
from .tables import refuse_if_any

# Reading orders needs none of these, so a fault in them should not stop it.
_IGNORED_BUT_PRICE = {"weight": "", "available": "", "change": ""}
_IGNORED = _IGNORED_BUT_PRICE | {"price": ""}


def read_catalog(path: Path) -> list[Product]:
    file = InputFile(str(path), path.read_bytes(), columns=_IGNORED)
    names: dict[str, list[str]] = {}
    rows = read_shop([file], "products").products
    for row in rows:
        names.setdefault(row.sku, []).extend(filter(None, [row.name, *(row.aliases or ())]))
    refuse_if_any([f"{row.where}: {row.sku!r} needs a name" for row in rows if not names[row.sku]])
    stated = dict(_prices(replace(file, columns=_IGNORED_BUT_PRICE)))
    prices = {row.sku: stated[row.where] for row in rows if row.where in stated}
    return [Product(sku, name, aliases, prices.get(sku)) for sku, (name, *aliases) in names.items()]


def _prices(file: InputFile) -> Iterator[tuple[str, Decimal]]:
    """By row. A cell that is no price leaves only its own product without one."""
    for _, table in read_tables(file, "products", []):
        for row in table.rows():
            with suppress(ReachError):
                if price := row.money("price"):
                    yield row.where, price


def read_home(path: Path) -> list[str]:
    """The countries of the warehouses in a file."""
    shop = read_shop([InputFile(str(path), path.read_bytes())], "warehouses")
    return sorted({warehouse.country for _, warehouse in shop.warehouses})
