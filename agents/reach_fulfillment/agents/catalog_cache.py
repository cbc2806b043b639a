"""The parser's copy of the catalog."""

import asyncio
import time
from bisect import bisect_right
from datetime import UTC, datetime, timedelta

from reach_agents import Context
from reach_fulfillment.messages import CatalogPage, Listing
from reach_fulfillment.parsing import Catalog, Product

_CLOCK_SKEW = timedelta(minutes=1)


class CatalogCache:
    """Never older than the order in hand. Orders that arrive together share one version check.

    A step does not see the aliases kept since it began. They would take away the question that it
    is parked on, and the answer, which may be "cancel", would never be read.
    """

    def __init__(self) -> None:
        self._listings: list[Listing] = []
        self._learned_at: list[datetime] = []
        self._catalogs: dict[int, Catalog] = {}  # by the number of learned aliases in them
        self.home: list[str] = []
        self._currency = ""
        self._version: str | None = None
        self._loaded_at = datetime.now(UTC)
        self._checked_at = float("-inf")
        self._checking = asyncio.Lock()

    async def current(self, ctx: Context) -> Catalog:
        wanted_at = time.monotonic()
        async with self._checking:
            if self._checked_at <= wanted_at:
                began = time.monotonic()
                await self._refresh(ctx)
                self._checked_at = began
            known = bisect_right(self._learned_at, ctx.now())
            if known not in self._catalogs:
                newest = {n: c for n, c in self._catalogs.items() if n == len(self._learned_at)}
                built = await asyncio.to_thread(_as_of, self._listings, self._currency, ctx.now())
                self._catalogs = newest | {known: built}
            return self._catalogs[known]

    def may_be_newer(self, ctx: Context) -> bool:
        """Than the one that an earlier run of this step saw."""
        return ctx.rerun and self._loaded_at + _CLOCK_SKEW > ctx.now()

    async def _refresh(self, ctx: Context) -> None:
        pages = [await _page(ctx, known_version=self._version)]
        self.home = pages[0].home
        if pages[0].currency != self._currency:
            self._catalogs, self._currency = {}, pages[0].currency
        if pages[0].version == self._version:
            return
        while after := pages[-1].next:
            pages.append(await _page(ctx, after=after))
            if pages[-1].version != pages[0].version:
                pages = [await _page(ctx)]
        self._listings = [listing for page in pages for listing in page.products]
        self._learned_at = sorted(at for each in self._listings for at in each.learned.values())
        self._catalogs, self._version = {}, pages[0].version
        self._loaded_at = datetime.now(UTC)


def _as_of(listings: list[Listing], currency: str, moment: datetime) -> Catalog:
    products = (
        Product(
            p.sku,
            p.name,
            p.aliases + [word for word, at in p.learned.items() if at <= moment],
            p.price or None,
        )
        for p in listings
    )
    return Catalog(products, currency)


async def _page(ctx: Context, **args: str | None) -> CatalogPage:
    # A step that a person has answered is replayed, and its old pages would age the shared copy.
    while (result := await ctx.call("catalog.list", args)).replayed:
        pass
    return CatalogPage.model_validate(result.data)
