"""The fulfillment template, run as it is shipped: a core and three agent processes."""

import asyncio
from collections import Counter
from decimal import Decimal

import pytest

from reach_fulfillment import demo
from reach_fulfillment.agents.fulfillment import PLANS_TRIED
from reach_fulfillment.tools import catalog
from tests.support.shops import Shop, to_leeds


@pytest.fixture(scope="module")
async def shop(services, tmp_path_factory):
    async with Shop(services, tmp_path_factory.mktemp("shop")) as running:
        yield running


async def test_an_order_in_words_becomes_rows_of_stock_and_shipments(shop):
    before = await shop.available("MUG-BLUE")
    task = await shop.run("order", {"text": "2 blue mugs to Leeds"})
    assert [move.to for move in task.history] == ["received", "parsed", "planned"]
    assert len(task.calls) == 6
    assert "is the cheapest plan" in task.data["why"]
    [row] = await shop.sql("SELECT * FROM shop.shipments WHERE task_id = $1", task.id)
    assert (row["service"], row["cost"]) == ("Small parcel", Decimal("3.20"))
    assert row["tracking"] == task.data["shipments"][0]["tracking"]
    assert await shop.available("MUG-BLUE") == before - 2


async def test_the_demo_shows_every_ending(shop):
    tasks = await asyncio.gather(
        *(shop.run("order", {"text": text}, key=key) for key, text in demo.orders())
    )
    rows = [demo.outcome(task) for task in tasks]
    assert [row["state"] for row in rows] == ["planned"] * 16 + [
        "exception",
        "exception",
        "received",
        "failed",
    ]
    assert all(row["cost"] if row["state"] == "planned" else row["note"] for row in rows)
    assert " + " in rows[13]["warehouse"]
    assert rows[14]["note"].endswith(" late")
    assert rows[15]["note"] == "ship the rest now and backorder 2 x Linen apron"
    assert rows[13]["carrier"].count("Penny Post") == 1


async def test_a_copy_of_a_shipped_order_s_data_is_shipped_afresh(shop):
    await shop.add_product("COPY", London=9)
    first = await shop.run("order", to_leeds(COPY=2))
    second = await shop.run("order", first.data)
    assert second.data["shipments"][0]["tracking"] != first.data["shipments"][0]["tracking"]
    assert await shop.labelled("COPY") == 4


async def test_an_injected_order_is_planned_and_changes_nothing(shop):
    before = await shop.available("MUG-BLUE")
    task = await shop.reach.inject("order.received", {"text": "2 blue mugs to Leeds"})
    task = await shop.reach.wait(task.id, timeout=60)
    assert (task.state, task.data["shipments"][0]["tracking"]) == ("planned", "SIMULATED")
    assert await shop.available("MUG-BLUE") == before
    assert not await shop.sql("SELECT FROM shop.shipments WHERE task_id = $1", task.id)


RIVAL = """
from reach_agents import ToolContext
from reach_fulfillment.tools import stock

losses = iter(range({losses}))

async def reserve(items: dict, ctx: ToolContext):
    if next(losses, None) is not None:
        return {{"reservation": None}}
    return await stock.reserve(items, ctx)
"""


@pytest.mark.parametrize(("losses", "exceptions"), [(1, 0), (PLANS_TRIED, 1)])
async def test_an_order_that_loses_the_race_for_stock_is_planned_again(shop, losses, exceptions):
    await shop.add_product(sku := f"RACE{losses}", London=9)
    shop.write({f"{sku}.py": RIVAL.format(losses=losses)})
    async with shop.changed({"reach_fulfillment.tools.stock:reserve": f"{sku}:reserve"}):
        task = await shop.run("order", to_leeds(**{sku: 1}))
    assert [move.to for move in task.history].count("exception") == exceptions
    assert (task.state, await shop.available(sku)) == ("planned", 8)


async def test_500_orders_for_the_last_100_units_sell_exactly_100(shop):
    await shop.add_product("LAST", Manchester=60, London=40)
    tasks = await asyncio.gather(*(shop.run("order", to_leeds(LAST=1)) for _ in range(500)))
    assert Counter(task.state for task in tasks) == {"planned": 100, "exception": 400}
    assert (await shop.labelled("LAST"), await shop.available("LAST")) == (100, 0)


async def test_the_parser_sees_a_new_product_on_the_last_page_and_then_keeps_its_catalog(shop):
    await shop.sql(
        "INSERT INTO shop.products SELECT 'BULK' || n, 'Spare ' || md5(n::text), '{}', 1, 1"
        " FROM generate_series(1, $1) AS n",
        catalog.PAGE_SIZE,
    )
    await shop.add_product("ZITHER", "Zither", London=5)
    for pages in (2, 1):
        task = await shop.run("order", {"text": "1 zither to Leeds"})
        assert task.data["shipments"][0]["items"] == {"ZITHER": 1}
        assert [call.tool for call in task.calls].count("catalog.list") == pages


async def test_the_shop_outlives_the_loss_of_its_connections(shop):
    await shop.run("order", to_leeds(KETTLE=1))
    assert await shop.sql(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
        " WHERE datname = current_database() AND application_name = 'reach shop'"
    )
    assert (await shop.run("order", to_leeds(KETTLE=1))).state == "planned"


async def test_an_order_is_found_by_whatever_a_clerk_knows_of_it(shop):
    task = await shop.run("order", {"text": "a kettle to Leeds"}, key="SO-1042")
    tracking = task.data["shipments"][0]["tracking"]
    for words in ("kettle", "Leeds", "so-1042", "1042", tracking.lower(), task.id[-8:]):
        assert task.id in [each.id for each in await shop.reach.tasks(search=words)], words
