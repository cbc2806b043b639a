"""Read orders written in English or Chinese against a shop's catalog. No I/O, no model."""

from .catalog import Catalog, Product
from .orders import parse_order
from .places import Place, find_place
from .results import Doubt, OrderLine, ParsedOrder

__all__ = [
    "Catalog",
    "Doubt",
    "OrderLine",
    "ParsedOrder",
    "Place",
    "Product",
    "find_place",
    "parse_order",
]
