"""A file of products, as the order parser takes them."""

from pathlib import Path

from reach_agents.formats import InputFile
from reach_fulfillment.parsing import Product

from .shop import read_shop
from .tables import refuse_if_any

# Reading orders needs none of these, so a fault in them should not stop it.
_IGNORED = {"weight": "", "available": "", "change": ""}


def read_catalog(path: Path) -> list[Product]:
    file = InputFile(str(path), path.read_bytes(), columns=_IGNORED)
    names: dict[str, list[str]] = {}
    rows = read_shop([file], "products").products
    for row in rows:
        names.setdefault(row.sku, []).extend(filter(None, [row.name, *(row.aliases or ())]))
    refuse_if_any([f"{row.where}: {row.sku!r} needs a name" for row in rows if not names[row.sku]])
    prices = {row.sku: row.price for row in rows if row.price}
    return [Product(sku, name, aliases, prices.get(sku)) for sku, (name, *aliases) in names.items()]


def read_home(path: Path) -> list[str]:
    """The countries of the warehouses in a file."""
    shop = read_shop([InputFile(str(path), path.read_bytes())], "warehouses")
    return sorted({warehouse.country for _, warehouse in shop.warehouses})
