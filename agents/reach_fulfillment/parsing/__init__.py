"""Read orders written in English or Chinese against a shop's catalog. No I/O, no model."""

from reach_fulfillment.addresses.places import find_place

from .catalog import Catalog, Product
from .orders import parse_order
from .results import Doubt, ParsedOrder

__all__ = ["Catalog", "Doubt", "ParsedOrder", "Product", "find_place", "parse_order"]
