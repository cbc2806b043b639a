"""The fulfillment template, run as it is shipped: a core and three agent processes."""

import asyncio
import shutil
from collections import Counter
from decimal import Decimal
from importlib.resources import files

import pytest

from reach_agents import ToolContext, ToolError
from reach_fulfillment import demo
from reach_fulfillment.tools import catalog, database, shipping, stock
from tests.stack import Stack

PICKY_CARRIER = """
from reach_agents import ToolContext, ToolError, tool
from reach_fulfillment.orders import Destination, Shipment
from reach_fulfillment.tools.shipping import create_shipment

@tool(idempotent=True)
async def create(reservation: str, shipment: Shipment, destination: Destination, ctx: ToolContext):
    if (shipment.carrier, shipment.warehouse) == ("Penny Post", "Manchester"):
        raise ToolError("strike", "no collections today")
    return await create_shipment(reservation, shipment, destination, ctx)
"""


def copy_template(folder):
    shutil.copytree(files("reach_fulfillment.template"), folder, dirs_exist_ok=True)
    return folder


@pytest.fixture(scope="module")
async def shop(services, tmp_path_factory):
    async with Stack(services, copy_template(tmp_path_factory.mktemp("shop"))) as stack:
        await stack.reach.call("stock.check", {"skus": []}, agent="fulfillment")
        yield stack


async def add_product(shop, sku, name="Widget", **units):
    await shop.sql("INSERT INTO shop.products VALUES ($1, $2, '{}', 5, 0.1)", sku, name)
    for warehouse, available in units.items():
        await shop.sql("INSERT INTO shop.stock VALUES ($1, $2, $3)", sku, warehouse, available)


async def available(shop, sku):
    [[units]] = await shop.sql("SELECT sum(available) FROM shop.stock WHERE sku = $1", sku)
    return units


async def shipped(shop, sku):
    query = "SELECT coalesce(sum((items ->> $1)::int), 0) FROM shop.shipments"
    [[units]] = await shop.sql(query, sku)
    return units


async def resolve(shop, task, state, **data):
    [item] = await shop.reach.inbox(task_id=task.id)
    await shop.reach.decide(item.id, "resolve", {"state": state, "data": data})
    return await shop.reach.wait(task.id, timeout=60)


def to_leeds(**units):
    lines = [{"sku": sku, "quantity": quantity} for sku, quantity in units.items()]
    return {"lines": lines, "destination": "Leeds"}


async def test_an_order_in_words_becomes_rows_of_stock_and_shipments(shop):
    before = await available(shop, "MUG-BLUE")
    task = await shop.run("order", {"text": "2 blue mugs to Leeds"})
    assert [move.to for move in task.history] == ["received", "parsed", "shipped"]
    assert len(task.calls) == 5
    assert "is the cheapest plan" in task.data["why"]
    [row] = await shop.sql("SELECT * FROM shop.shipments WHERE task_id = $1", task.id)
    assert (row["service"], row["cost"]) == ("Small parcel", Decimal("3.20"))
    assert row["tracking"] == task.data["shipments"][0]["tracking"]
    assert await available(shop, "MUG-BLUE") == before - 2


async def test_the_demo_shows_every_ending(shop):
    tasks = await asyncio.gather(
        *(shop.run("order", {"text": text}, key=key) for key, text in demo.orders())
    )
    rows = [demo.outcome(task) for task in tasks]
    assert [row["state"] for row in rows] == ["shipped"] * 16 + ["needs_person"] * 3 + ["failed"]
    assert all(row["cost"] if row["state"] == "shipped" else row["note"] for row in rows)
    assert " + " in rows[13]["warehouse"]
    assert rows[14]["note"].endswith(" late")
    assert rows[15]["note"] == "leave out 2 x Linen apron"


async def test_an_injected_order_ships_and_changes_nothing(shop):
    before = await available(shop, "MUG-BLUE")
    task = await shop.reach.inject("order.received", {"text": "2 blue mugs to Leeds"})
    task = await shop.reach.wait(task.id, timeout=60)
    assert (task.state, task.data["shipments"][0]["tracking"]) == ("shipped", "SIMULATED")
    assert await available(shop, "MUG-BLUE") == before
    assert not await shop.sql("SELECT FROM shop.shipments WHERE task_id = $1", task.id)


async def test_500_orders_for_the_last_100_units_sell_exactly_100(shop):
    await add_product(shop, "LAST", Manchester=60, London=40)
    tasks = await asyncio.gather(*(shop.run("order", to_leeds(LAST=1)) for _ in range(500)))
    assert Counter(task.state for task in tasks) == {"shipped": 100, "needs_person": 400}
    assert (await shipped(shop, "LAST"), await available(shop, "LAST")) == (100, 0)


async def test_a_substitute_ships_only_once_a_person_chooses_it(shop):
    task = await shop.run("order", to_leeds(**{"MUG-GREEN": 4}))
    assert task.state == "needs_person"
    assert "choice 1: send 4 x Blue mug for Green mug" in task.data["reason"]
    task = await resolve(shop, task, "exception", choice=7)
    assert task.data["reason"].startswith("there is no choice 7")
    task = await resolve(shop, task, "exception", choice=1)
    assert (task.state, task.data["shipments"][0]["items"]) == ("shipped", {"MUG-BLUE": 4})


async def test_a_missing_destination_is_asked_for(shop):
    task = await shop.run("order", {"text": "2 blue mugs"})
    assert task.state == "needs_person"
    task = await resolve(shop, task, "received", destination="1 Park Row\x00, Leeds")
    assert task.state == "shipped"


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        ({}, ""),
        ({"text": 7}, "text"),
        (to_leeds(KETTLE=-1), "lines.0.quantity"),
        (to_leeds(KETTLE=1, NOPE=1), "no SKU NOPE"),
        (to_leeds(KETTLE=1) | {"destination": "Xqzzy"}, "Which town"),
        (to_leeds(KETTLE=1) | {"deadline": "2001-01-01"}, "days late"),
    ],
)
async def test_a_bad_order_goes_to_a_person_with_its_cause(shop, data, reason):
    task = await shop.run("order", data)
    assert task.state == "needs_person"
    assert reason in task.data["reason"]


async def test_the_parser_sees_a_new_product_on_the_last_page_and_then_keeps_its_catalog(shop):
    await shop.sql(
        "INSERT INTO shop.products SELECT 'BULK' || n, 'Spare ' || md5(n::text), '{}', 1, 1"
        " FROM generate_series(1, $1) AS n",
        catalog.PAGE_SIZE,
    )
    await add_product(shop, "ZITHER", "Zither", London=5)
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
    assert (await shop.run("order", to_leeds(KETTLE=1))).state == "shipped"


async def test_what_a_carrier_refuses_is_released_and_sent_by_another(shop):
    await add_product(shop, "SPLIT", Manchester=3, London=2)
    original = (shop.folder / "reach.toml").read_text()
    picky = original.replace("reach_fulfillment.tools.shipping:create_shipment", "picky:create")
    shop.write({"picky.py": PICKY_CARRIER, "reach.toml": picky})
    await shop.apply()
    try:
        task = await shop.run("order", to_leeds(SPLIT=4))
    finally:
        shop.write({"reach.toml": original})
        await shop.apply()
    carriers = {each["warehouse"]: each["carrier"] for each in task.data["shipments"]}
    assert (task.state, carriers["Manchester"]) == ("shipped", "Swift")
    assert (await shipped(shop, "SPLIT"), await available(shop, "SPLIT")) == (4, 1)


@pytest.fixture
async def in_process(monkeypatch):
    """Run the tools in this process, where a test can repeat an idempotency key."""

    def use(stack):
        monkeypatch.setenv("REACH_DATABASE_URL", stack.database_url)
        monkeypatch.chdir(stack.folder)

    yield use
    await database.close()


def keyed(key):
    return ToolContext(key, "fulfillment", None, "trace", False, None)


async def test_a_repeated_write_counts_once(shop, in_process):
    in_process(shop)
    await add_product(shop, "ONCE", Manchester=5, London=5)
    items = {"Manchester": {"ONCE": 5}, "London": {"ONCE": 1}}
    await asyncio.gather(*(stock.reserve(items, keyed("r")) for _ in range(5)))
    assert await available(shop, "ONCE") == 4

    sample = (await shop.run("order", to_leeds(KETTLE=1))).data
    parcel = sample["shipments"][0] | {"warehouse": "London", "items": {"ONCE": 1}}
    args = shipping.Shipment(**parcel), shipping.Destination(**sample["order"]["destination"])
    labels = [await shipping.create_shipment("r", *args, keyed("s")) for _ in range(2)]
    assert labels[0] == labels[1]
    assert [(await stock.release("r")).units for _ in range(2)] == [5, 0]
    assert (await shipped(shop, "ONCE"), await available(shop, "ONCE")) == (1, 9)


@pytest.mark.parametrize("lacking", [{"TOASTER": 10**6}, {"NOPE": 1}])
async def test_a_reservation_takes_all_or_nothing(shop, in_process, lacking):
    in_process(shop)
    before = await available(shop, "KETTLE")
    with pytest.raises(ToolError, match="none was reserved"):
        await stock.reserve({"London": {"KETTLE": 1, **lacking}}, keyed("short"))
    assert await available(shop, "KETTLE") == before


async def test_reservations_in_opposite_orders_do_not_deadlock(shop, in_process):
    in_process(shop)
    skus = ["PLATE", "TOWEL", "KETTLE", "MUG-RED"]
    before = await available(shop, "PLATE")
    orders = [{"London": dict.fromkeys(skus[::way], 1)} for way in (1, -1) * 50]
    await asyncio.gather(*(stock.reserve(each, keyed(f"d{n}")) for n, each in enumerate(orders)))
    assert await available(shop, "PLATE") == before - 100


async def test_a_bad_seed_file_loads_nothing_until_it_is_fixed(start, tmp_path):
    stock_file = copy_template(tmp_path) / "shop/stock.csv"
    good = stock_file.read_text()
    stock_file.write_text(good + "Atlantis,KETTLE,1\n")
    stack = await start(agents=False)
    with pytest.raises(ToolError, match=r"stock\.csv.*Atlantis"):
        await stack.reach.call("catalog.list", agent="parser")
    stock_file.write_text(good)
    assert (await stack.reach.call("catalog.list", agent="parser")).data["products"]
