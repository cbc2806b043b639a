"""The parser's copy of the catalog."""

import asyncio
import time

from reach_agents import Context
from reach_fulfillment.messages import CatalogPage
from reach_fulfillment.parsing import Catalog, Product


class CatalogCache:
    """Never older than the order in hand. Orders that arrive together share one version check."""

    def __init__(self) -> None:
        self._catalog = Catalog([])
        self.home: list[str] = []
        self._version: str | None = None
        self._checked_at = float("-inf")
        self._checking = asyncio.Lock()

    async def current(self, ctx: Context) -> Catalog:
        wanted_at = time.monotonic()
        async with self._checking:
            if self._checked_at <= wanted_at:
                began = time.monotonic()
                await self._refresh(ctx)
                self._checked_at = began
        return self._catalog

    async def _refresh(self, ctx: Context) -> None:
        pages = [await _page(ctx, known_version=self._version)]
        self.home = pages[0].home
        if pages[0].version == self._version:
            return
        while after := pages[-1].next:
            pages.append(await _page(ctx, after=after))
            if pages[-1].version != pages[0].version:
                pages = [await _page(ctx)]
        products = [Product(p.sku, p.name, p.aliases) for page in pages for p in page.products]
        self._catalog = await asyncio.to_thread(Catalog, products)
        self._version = pages[0].version


async def _page(ctx: Context, **args: str | None) -> CatalogPage:
    # A step that a person has answered is replayed, and its old pages would age the shared copy.
    while (result := await ctx.call("catalog.list", args)).replayed:
        pass
    return CatalogPage.model_validate(result.data)
