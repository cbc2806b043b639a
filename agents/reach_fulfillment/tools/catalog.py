"""The products' names, for reading orders."""

from pydantic import TypeAdapter

from reach_agents import statements_beside, tool
from reach_fulfillment.messages import Alias, CatalogPage, Listing
from reach_fulfillment.orders import Code
from reach_fulfillment.tools.database import pool
from reach_fulfillment.tools.policy import read_policy

SQL = statements_beside(__file__)

# Leaves 4 kB for each product within the 8 MiB that a result may take.
PAGE_SIZE = 2_000

_listings = TypeAdapter(list[Listing])


@tool(effect="read", timeout="30s")
async def list_products(known_version: str | None = None, after: str = "") -> CatalogPage:
    """List a page of products by SKU, or none if the catalog is still at `known_version`."""
    database = await pool()
    [row] = await database.fetch(SQL["catalog_page"], known_version, after, PAGE_SIZE)
    version, page, home = row
    products = _listings.validate_json(page)
    last = products[-1].sku if len(products) == PAGE_SIZE else None
    currency = read_policy().currency
    return CatalogPage(version=version, products=products, next=last, home=home, currency=currency)


@tool(idempotent=True, retries=5, simulate={"word": "simulated", "sku": "simulated"})
async def learn(word: Code, sku: Code) -> Alias:
    """Keep a word as an alias of a product, in place of what it was kept for before."""
    await (await pool()).execute(SQL["learn_alias"], word.lower(), sku)
    return Alias(word=word.lower(), sku=sku)
