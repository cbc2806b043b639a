"""The products' names, for reading orders."""

from pydantic import TypeAdapter

from reach_agents import tool
from reach_fulfillment.messages import CatalogPage, Listing
from reach_fulfillment.tools.database import pool, sql

# Leaves 4 kB for each product within the 8 MiB that a result may take.
PAGE_SIZE = 2_000

_listings = TypeAdapter(list[Listing])


@tool(effect="read", timeout="30s")
async def list_products(known_version: str | None = None, after: str = "") -> CatalogPage:
    """List a page of products by SKU, or none if the catalog is still at `known_version`."""
    database = await pool()
    [row] = await database.fetch(sql("catalog_page"), known_version, after, PAGE_SIZE)
    version, page, home = row
    products = _listings.validate_json(page)
    last = products[-1].sku if len(products) == PAGE_SIZE else None
    return CatalogPage(version=version, products=products, next=last, home=home)
