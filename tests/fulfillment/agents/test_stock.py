"""The stock tools and imports, run in this process, where a test can repeat an idempotency key."""

import asyncio
import contextlib
import random
from pathlib import Path
from uuid import uuid4

import asyncpg
import pytest

from reach_agents import ReachError, ToolContext, ToolError
from reach_agents.formats import InputFile
from reach_coordinator.testing import Stack
from reach_fulfillment.files.shop import read_shop
from reach_fulfillment.imports.choices import Choices
from reach_fulfillment.imports.loader import load
from reach_fulfillment.messages import Leaving
from reach_fulfillment.orders import Destination, Shipment
from reach_fulfillment.tools import backorders, database, shipping, stock

FILES = {
    "reach.toml": """
        [workflows.order]
        start = "parsed"
        states = { parsed = ["shipped"], shipped = [] }
    """,
    "shop/warehouses.csv": "code,country,lat,lon,tz\nA,GB,51,0,UTC\nB,GB,53,0,UTC",
    "shop/products.csv": "sku,name\nLAMP,Lamp\nRUG,Rug",
    "shop/stock.csv": "warehouse,sku,on_hand\nA,LAMP,10\nB,LAMP,10\nA,RUG,10",
}


@pytest.fixture(scope="module")
async def stack(services, tmp_path_factory):
    async with Stack(services, tmp_path_factory.mktemp("stock"), FILES, agents=False) as running:
        yield running


@pytest.fixture(autouse=True)
async def new_shop(stack, monkeypatch):
    monkeypatch.setenv("REACH_DATABASE_URL", stack.database_url)
    monkeypatch.chdir(stack.folder)
    await stack.sql("DROP SCHEMA IF EXISTS shop CASCADE")
    yield
    await database.close()


def call(key=None, task=None):
    return ToolContext(key or uuid4().hex, "fulfillment", task, "trace", False, None)


def lamps(reservation, units, warehouse="A"):
    return Leaving(reservation=reservation, warehouse=warehouse, items={"LAMP": units})


async def level(sku="LAMP", warehouse="A"):
    """On hand and reserved, once the books are seen to balance."""
    rows = await (await database.pool()).fetch(
        """
        SELECT *,
            (SELECT coalesce(sum(units), 0) FROM shop.movements m
             WHERE (m.sku, m.warehouse) = (s.sku, s.warehouse)) AS moved,
            (SELECT coalesce(sum(held), 0) FROM shop.reserved_items i
             WHERE (i.sku, i.warehouse) = (s.sku, s.warehouse)) AS held
        FROM shop.stock s
        """
    )
    for row in rows:
        assert (row["on_hand"], row["reserved"]) == (row["moved"], row["held"])
        assert row["available"] == row["on_hand"] - row["reserved"] >= 0
    [row] = [row for row in rows if (row["sku"], row["warehouse"]) == (sku, warehouse)]
    return row["on_hand"], row["reserved"]


async def test_each_write_counts_once_however_often_it_is_sent():
    async def sent(tool, *args):
        return await asyncio.gather(*(tool(*args) for _ in range(4)))

    await sent(stock.reserve, {"A": {"LAMP": 8}}, call("r"))
    assert await level() == (10, 8)
    await sent(stock.dispatch, [lamps("r", 2), lamps("r", 1)], call("d"))
    assert await level() == (7, 5)
    assert sum(each.units for each in await sent(stock.release, "r", call("f"))) == 5
    assert await level() == (7, 0)
    await sent(stock.recall, "d")
    await stock.dispatch([lamps("r", 3)], call("d"))
    await stock.release("r", call("f"))
    assert await level() == (10, 3)
    assert (await stock.release("r", call())).units == 3
    assert await level() == (10, 0)


@pytest.mark.parametrize("lacking", [{"RUG": 11}, {"NOPE": 1}])
async def test_a_reservation_takes_all_or_nothing(lacking):
    result = await stock.reserve({"A": {"LAMP": 1, **lacking}}, call())
    assert (result.reservation, await level()) == (None, (10, 0))


@pytest.mark.parametrize("name", ["r", "task"])
async def test_a_replacement_may_use_the_units_it_frees_and_keeps_them_if_it_fails(name):
    await stock.reserve({"A": {"LAMP": 8, "RUG": 1}}, call("r", "task"))
    assert not (await stock.reserve({"A": {"LAMP": 11}}, call(), [name])).reservation
    assert await level() == (10, 8)
    for _ in range(2):
        assert (await stock.reserve({"A": {"LAMP": 9}}, call("new", "task"), [name])).reservation
    assert (await level(), await level("RUG")) == ((10, 9), (10, 0))


async def test_a_task_stands_for_its_reservations_the_earliest_first():
    await stock.reserve({"A": {"LAMP": 2}, "B": {"LAMP": 4}}, call("z", "task"))
    await stock.reserve({"A": {"LAMP": 3}}, call("a", "task"))
    await stock.reserve({"A": {"LAMP": 1}}, call("other", "another task"))
    await stock.dispatch([lamps("task", 2), lamps("task", 1)], call())
    assert (await stock.release("z", call(), ["A"])).units == 0
    assert (await stock.release("task", call())).units == 6
    assert (await level(), await level(warehouse="B")) == ((7, 1), (10, 0))


@pytest.mark.parametrize(
    "wrong", [lamps("r", 2), lamps("task", 2), lamps("r", 1, "B"), lamps("unknown", 1)]
)
async def test_what_is_not_reserved_cannot_be_dispatched(wrong):
    await stock.reserve({"A": {"LAMP": 2}}, call("r", "task"))
    await stock.reserve({"A": {"LAMP": 5}, "B": {"LAMP": 5}}, call())
    with pytest.raises(ToolError, match="not all of this is reserved: 1 x LAMP in A"):
        await stock.dispatch([lamps("r", 1), wrong], call())
    assert await level() == (10, 7)


async def test_racing_writes_neither_deadlock_nor_lose_a_unit():
    async def write(seed):
        pick = random.Random(seed)
        task, skus = f"t{pick.randrange(4)}", pick.sample(["LAMP", "RUG"], 2)
        items = {"A": dict.fromkeys(skus, 1)}
        await stock.reserve(items, call(task=task), pick.choice([None, [task]]))
        with contextlib.suppress(ToolError):
            parcel = Leaving(reservation=task, warehouse="A", items=items["A"])
            await stock.recall((await stock.dispatch([parcel], call())).dispatch)
        await stock.release(task, call())

    await asyncio.gather(*map(write, range(150)))
    assert await level() == await level("RUG") == (10, 0)


async def on_sale(task):
    return (await stock.check(["LAMP"], call(task=task))).products["LAMP"].available


async def test_a_backorder_that_cannot_be_filled_keeps_nothing():
    await backorders.add({"LAMP": 7, "RUG": 99}, ["A", "B"], call("a", "t1"))
    await backorders.add({"LAMP": 99}, ["A", "B"], call("b", "t2"))
    assert await on_sale("t3") == {"A": 10, "B": 10}
    await backorders.add({"LAMP": 7, "RUG": 1}, ["A"], call("c", "t2"))
    assert await on_sale("t3") == {"A": 3, "B": 10}


async def test_a_backorder_keeps_its_units_from_later_orders_only():
    await backorders.add({"LAMP": 7}, ["B"], call("b", "t2"))
    assert [await on_sale(task) for task in ("t1", "t2")] == [{"A": 10, "B": 10}] * 2
    assert [await on_sale(task) for task in ("t3", None)] == [{"A": 10, "B": 3}] * 2
    rivals = (stock.reserve({"B": {"LAMP": 1}}, call(f"r{n}", f"t3{n}")) for n in range(8))
    won = [each.reservation for each in await asyncio.gather(*rivals) if each.reservation]
    assert len(won) == 3
    assert (await stock.reserve({"B": {"LAMP": 1}}, call(won[0], "t3"))).reservation  # a resend
    assert (await stock.reserve({"B": {"LAMP": 7}}, call(task="t2"))).reservation
    assert await level(warehouse="B") == (10, 10)


async def test_an_amended_order_keeps_its_own_units_from_a_backorder_and_gets_no_more():
    await stock.reserve({"A": {"RUG": 8}}, call("r", "t2"))
    await backorders.add({"RUG": 2}, ["A"], call("b", "t1"))
    assert not (await stock.reserve({"A": {"RUG": 9}}, call(task="t2"), ["r"])).reservation
    assert (await stock.reserve({"A": {"RUG": 8}}, call(task="t2"), ["r"])).reservation
    assert await level("RUG") == (10, 8)


async def imported(*tables, **choices):
    given = read_shop(InputFile("x.csv", table.encode()) for table in tables)
    async with (await database.pool()).acquire() as connection, connection.transaction():
        return await load(connection, given, Choices(warehouse="A", **choices))


async def test_goods_in_add_to_the_shelf_once_unless_they_came_again():
    delivery = "sku,received,docket\nLAMP,3,D1\nLAMP,2,D1\n"
    await imported(delivery, replace=True)
    assert (await level(), await level("RUG")) == ((15, 0), (10, 0))
    for repeat in (delivery.replace(",", ";"), delivery + "RUG,1,D2"):
        with pytest.raises(ReachError, match=r"line 3: .* were imported on .* --again"):
            await imported(repeat)
    with pytest.raises(ReachError, match="given twice"):
        await imported(*["sku,qty\nLAMP,+1"] * 2)
    await imported(delivery, again=True)
    await imported(delivery.replace("D1", "D3"))
    assert await level() == (25, 0)


@pytest.mark.parametrize(
    ("tables", "fault"),
    [
        (["sku,qty\nLAMP,-3"], "leave 7 of 'LAMP' in 'A', but orders hold 8"),
        (["sku,qty\nRUG,-11"], "leave -1 of 'RUG'"),
        (["sku,Available (not editable)\nLAMP,9"], "not what is on the shelf"),
        (["sku,qty\nLAMP,9", "sku,qty\nLAMP,+1"], "counted too"),
        (["sku,qty\nRUG,1"], "--replace would remove"),
    ],
)
async def test_an_import_that_would_leave_orders_short_or_is_unclear_is_refused(tables, fault):
    await stock.reserve({"A": {"LAMP": 8}}, call())
    with pytest.raises(ReachError, match=fault):
        await imported(*tables, replace=True)
    assert await level() == (10, 8)


async def test_a_storefront_s_exports_neither_free_reserved_stock_nor_bring_back_a_product():
    await stock.reserve({"A": {"LAMP": 8}}, call())
    await imported("Handle,Title,Variant SKU,Variant Inventory Qty\nl,Lamp,LAMP,20\nr,Rug,RUG,4")
    assert (await level(), await level("RUG")) == ((10, 8), (4, 0))
    await imported(
        "Handle,Title,SKU,Location,On hand\nl,Light,LAMP,A,9\no,Old,OLD,A,1", replace=True
    )
    assert await level() == (9, 8)
    products = (await stock.check(["LAMP", "OLD"], call())).products
    assert [(each.name, each.available) for each in products.values()] == [("Lamp", {"A": 1})]


async def test_counts_that_race_orders_keep_the_books_balanced():
    async def order(key):
        if (await stock.reserve({"A": {"LAMP": 1}}, call(key))).reservation:
            await stock.dispatch([lamps(key, 1)], call())

    counts = [imported(f"sku,qty\nLAMP,{100 + n}") for n in range(10)]
    await asyncio.gather(
        *(job for n, count in enumerate(counts) for job in (order(f"a{n}"), count, order(f"b{n}")))
    )
    assert (await level())[1] == 0


async def first_version(stack, reservations):
    """A shop with 100 lamps on sale, and a (task, units, labelled, released) for each order."""
    connection = await asyncpg.connect(stack.database_url)
    await connection.execute(
        (Path(database.__file__).parent / "migrations/0001_initial.sql").read_text()
    )
    await connection.execute(
        """
        INSERT INTO shop.products VALUES ('LAMP', 'Lamp', '{}', 1, 1);
        INSERT INTO shop.warehouses VALUES ('A', 'GB', 51, 0, 'UTC', '15:00', '{Mon}');
        INSERT INTO shop.stock VALUES ('LAMP', 'A', 100)
        """
    )
    for task, units, labelled, released in reservations:
        key = f"r{units}"
        await connection.execute("INSERT INTO shop.reservations VALUES ($1, $2)", key, task)
        await connection.execute(
            "INSERT INTO shop.reserved_items VALUES ($1, 'A', 'LAMP', $2, $3)", key, units, released
        )
        if labelled:
            await connection.execute(
                "INSERT INTO shop.shipments"
                " VALUES ($1, $2, $1, $1, 'A', 'Post', 'Slow', '{}', 1, 1, now(), now(), '{}')",
                key,
                task,
            )
    await connection.close()


async def test_a_shop_of_the_first_version_keeps_what_has_not_left_on_the_shelf(stack):
    async def order(state):
        task = await stack.reach.submit("order", {})
        final = state in ("shipped", "cancelled")
        await stack.sql(
            "UPDATE tasks SET state = $2, final = $3 WHERE id = $1", task.id, state, final
        )
        return task.id

    labelled = await order("exception")
    await first_version(
        stack,
        [
            (await order("parsed"), 1, False, False),
            (labelled, 2, True, False),
            (await order("cancelled"), 4, True, False),  # its undo has yet to run
            (None, 8, False, False),  # reserved by a direct call
            (await order("cancelled"), 16, False, True),
            (await order("shipped"), 32, True, False),
            (await order("shipped"), 64, False, False),  # by the shop's own carrier tool
            ("pruned", 128, True, False),
            ("pruned too", 256, False, False),
        ],
    )
    assert await level() == (115, 15)
    await stock.dispatch([lamps(labelled, 2)], call())
    assert (await stock.release("r4", call())).units == 4
    assert (await stock.release("r32", call())).units == 0
    assert await level() == (113, 9)


async def test_without_the_core_s_tasks_a_label_means_that_the_goods_have_left(stack, monkeypatch):
    apart = Stack(stack.services, stack.folder)
    await apart.as_admin(f"CREATE DATABASE {apart.name}")
    try:
        monkeypatch.setenv("REACH_DATABASE_URL", apart.database_url)
        await first_version(apart, [("one", 1, False, False), ("two", 2, True, False)])
        assert await level() == (101, 1)
    finally:
        await database.close()
        await apart.as_admin(f"DROP DATABASE {apart.name} (FORCE)")


async def test_cores_may_race_to_migrate_and_an_older_one_refuses(stack):
    await first_version(stack, [])
    connections = [await asyncpg.connect(stack.database_url) for _ in range(3)]
    await asyncio.gather(*(database.prepare(each, stack.folder) for each in connections))
    await asyncio.gather(*(each.close() for each in connections))
    await stack.sql("UPDATE shop.version SET version = version + 1")
    with pytest.raises(ToolError, match="upgrade"):
        await stock.check(["LAMP"], call())


async def test_a_bad_seed_file_loads_nothing_until_it_is_fixed(stack):
    stack.write({"shop/stock.csv": FILES["shop/stock.csv"] + "\nAtlantis,LAMP,1"})
    with pytest.raises(ToolError, match=r"stock\.csv.*Atlantis"):
        await stock.check(["LAMP"], call())
    stack.write(FILES)
    assert await level() == (10, 0)


async def test_a_label_that_is_asked_for_twice_is_made_once(stack):
    terms = {"carrier": "Post", "service": "Parcel", "weight_kg": 1, "cost": 1}
    days = dict.fromkeys(["leaves", "arrives"], "2030-01-01")
    parcel = Shipment(warehouse="A", items={"LAMP": 1}, **terms, **days)
    to = Destination(address="Leeds", town="Leeds", country="GB")
    first, second = [await shipping.create_shipment("r", parcel, to, call("s")) for _ in range(2)]
    assert first == second and len(await stack.sql("SELECT FROM shop.shipments")) == 1
