"""Whatever is counted, ordered, amended, cancelled and dispatched at once, nothing is oversold."""

import asyncio
import contextlib
import random
from collections import Counter

import asyncpg
import pytest

from reach_agents import ReachError
from reach_agents.formats import InputFile
from reach_fulfillment.files.shop import read_shop
from reach_fulfillment.imports.choices import Choices
from reach_fulfillment.imports.loader import load
from tests.support.shops import to_leeds

pytestmark = pytest.mark.slow

WAREHOUSES = ("London", "Manchester")
REFUSALS = ("too_late", "wrong_state", "conflict")


class Day:
    """`shelf` is the truth, kept here from what the warehouse did and never read from the shop."""

    def __init__(self, shop, seed):
        self.shop, self.chance = shop, random.Random(seed)
        self.skus = [f"S{seed}-{letter}" for letter in "ABC"]
        self.shelf = Counter({(sku, place): 8 for sku in self.skus for place in WAREHOUSES})
        self.orders = []
        self.floor = asyncio.Lock()  # nobody counts a shelf while it is being emptied
        self.done = Counter()

    def basket(self):
        skus = self.chance.sample(self.skus, self.chance.randint(1, 2))
        return to_leeds(**{sku: self.chance.randint(1, 5) for sku in skus})

    async def order(self, _):
        self.orders.append(await self.shop.run("order", self.basket()))

    async def amend(self, task):
        await self.shop.act(task, "order.amended", {"lines": self.basket()["lines"]})

    async def hold(self, task):
        await self.shop.act(task, "order.paused")
        await self.shop.act(task, "order.released")

    async def cancel(self, task):
        await self.shop.reach.cancel(task.id)

    async def dispatch(self, task):
        async with self.floor:
            if (await self.shop.reach.task(task.id)).state == "shipped":
                return
            for parcel in (await self.shop.dispatch(task)).data["shipments"]:
                for sku, units in parcel["items"].items():
                    self.shelf[sku, parcel["warehouse"]] -= units
                    assert self.shelf[sku, parcel["warehouse"]] >= 0
            self.done["sent"] += 1

    async def count(self, _):
        """Sometimes after a delivery that nobody booked in."""
        shelf, found = self.chance.choice(list(self.shelf)), self.chance.choice([0, 0, 4])
        async with self.floor:
            self.shelf[shelf] += found
            text = f"sku,warehouse,on hand\n{shelf[0]},{shelf[1]},{self.shelf[shelf]}"
            connection = await asyncpg.connect(self.shop.database_url)
            async with contextlib.AsyncExitStack() as exits:
                exits.push_async_callback(connection.close)
                await exits.enter_async_context(connection.transaction())
                await load(connection, read_shop([InputFile("count", text.encode())]), Choices())

    async def happen(self):
        kinds = [self.order, self.amend, self.hold, self.cancel, self.dispatch, self.count]
        [kind] = self.chance.choices(kinds, [4, 2, 1, 2, 3, 2]) if self.orders else [self.order]
        try:
            await kind(self.chance.choice(self.orders[-8:] or [None]))
            self.done[kind.__name__] += 1
        except ReachError as refusal:
            assert refusal.code in REFUSALS

    async def check(self):
        promised = Counter()
        for task in self.orders:
            task = await self.shop.reach.wait(task.id, timeout=60, settled=True)
            for parcel in [] if task.final else task.data.get("shipments", []):
                promised.update({(k, parcel["warehouse"]): n for k, n in parcel["items"].items()})
        levels = "SELECT sku, warehouse, on_hand, reserved FROM shop.stock WHERE sku = ANY ($1)"
        for sku, place, on_hand, reserved in await self.shop.sql(levels, self.skus):
            assert (on_hand, reserved) == (self.shelf[sku, place], promised[sku, place])
            assert reserved <= on_hand


@pytest.mark.parametrize("seed", range(3))
async def test_the_shop_never_promises_more_than_is_on_the_shelf(shop, seed):
    day = Day(shop, seed)
    for sku in day.skus:
        await shop.add_product(sku, **dict.fromkeys(WAREHOUSES, 8))
    # A backordered rest would be an order that the day knows nothing of.
    async with shop.changed({"shipped = 0.75": "shipped = 1"}, "shop/policy.toml"):
        for _ in range(15):
            await asyncio.gather(*(day.happen() for _ in range(8)))
            await day.check()
    assert day.done.keys() >= {"order", "amend", "cancel", "sent", "count"}
