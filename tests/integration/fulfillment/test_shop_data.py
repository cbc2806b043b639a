"""`reach shop` and `reach submit --file`, as processes, on a running shop."""

import asyncio
import csv
import io
import json
import os
import sys
from subprocess import PIPE
from types import SimpleNamespace

import pytest

from tests.integration.fulfillment.shops import Shop, to_leeds


@pytest.fixture(scope="module")
async def shop(services, tmp_path_factory):
    async with Shop(services, tmp_path_factory.mktemp("shop")) as running:
        yield running


async def reach(shop, *args, status=0, **files):
    """Each keyword is a CSV file, written and added to the arguments."""
    shop.write({f"{name}.csv": text for name, text in files.items()})
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "reach_coordinator.cli", *args),
        *(f"{name}.csv" for name in files),
        cwd=shop.folder,
        env=os.environ | shop.env,
        stdout=PIPE,
        stderr=PIPE,
    )
    out, err = (text.decode() for text in await process.communicate())
    assert (process.returncode, "Traceback" in err) == (status, False), err
    return SimpleNamespace(out=out, err=err)


async def test_a_second_import_updates_only_what_it_gives_and_says_so(shop):
    first = await reach(shop, "shop", "import", a="sku,name,price\nJUG,Jug,4\nPOT,Pot,6")
    assert "2 added" in first.out
    assert "2 new products have no weight" in first.err
    prices = "sku,price\nJUG,5\nPOT,6.00"
    await reach(shop, "shop", "import", "--dry-run", a=prices)
    second = await reach(shop, "shop", "import", a=prices)
    assert "0 added, 1 updated" in second.out
    assert "JUG: price 4 → 5" in second.out
    [row] = await shop.sql("SELECT name, price, weight_kg FROM shop.products WHERE sku = 'JUG'")
    assert tuple(row) == ("Jug", 5, 0.5)


async def test_one_bad_row_in_any_file_imports_nothing(shop):
    stock = "sku,warehouse,qty\nVASE,london,1\nVAZE,London,2"
    result = await reach(shop, "shop", "import", a="sku,name\nVASE,Vase", b=stock, status=1)
    assert "b.csv line 3: no product 'VAZE'" in result.err
    assert not await shop.sql("SELECT FROM shop.products WHERE sku = 'VASE'")


async def test_a_count_includes_reserved_units_which_stay_off_sale(shop):
    await shop.add_product("HELD", London=10)
    held = await shop.reach.call(
        "stock.reserve", {"items": {"London": {"HELD": 3}}}, agent="fulfillment"
    )
    command = ("shop", "import", "--warehouse", "London")
    assert "orders hold 3" in (await reach(shop, *command, a="sku,qty\nHELD,2", status=1)).err
    refused = await reach(shop, *command, "--replace", a="sku,qty\nKETTLE,2", status=1)
    assert "orders hold 3" in refused.err
    await reach(shop, *command, a="sku,qty\nHELD,20")
    assert await shop.available("HELD") == 17
    await shop.reach.call("stock.release", held.data, agent="fulfillment")
    assert await shop.available("HELD") == 20


async def test_an_imported_restock_wakes_a_backorder(shop):
    await shop.add_product("SOON", London=8)
    rest = await shop.child(await shop.run("order", to_leeds(SOON=10)), "order")
    await shop.reaches(rest, "backordered")
    await reach(shop, "shop", "import", a="sku,warehouse,qty\nSOON,London,5")
    await shop.reaches(rest, "shipped")
    assert await shop.available("SOON") == 3


async def test_overlapping_exports_ship_each_order_once_and_are_exported(shop):
    await shop.add_product("ONCE", London=100)
    head, command = "order,sku,qty,city\n", ("submit", "--wait", "--json", "--file")
    await reach(shop, *command, a=head + "=1,ONCE,1,Leeds\n2,ONCE,2,York")
    again = await reach(shop, *command, b=head + "3,ONCE,4,Hull\n2,ONCE,2,York")
    assert "Submitted 1; 1 had been" in again.err
    assert [json.loads(line)["key"] for line in again.out.splitlines()] == ["3", "2"]
    changed = await reach(shop, *command, c=head + "2,ONCE,9,York", status=1)
    assert "2 (c.csv line 2)" in changed.err
    assert await shop.shipped("ONCE") == 7

    for what, column, state in (
        ("plans", "state", "shipped"),
        ("shipments", "status", "awaiting_scan"),
    ):
        rows = csv.DictReader(io.StringIO((await reach(shop, "shop", "export", what)).out))
        ours = {r["order"]: (r["items"], r[column]) for r in rows if "ONCE" in r["items"]}
        assert ours == {
            key: (f"{n} x ONCE", state) for key, n in {"'=1": 1, "2": 2, "3": 4}.items()
        }


async def test_ones_own_shop_replaces_a_sample_that_has_been_used(services, tmp_path):
    async with Shop(services, tmp_path) as shop:
        await shop.run("order", to_leeds(KETTLE=1))
        await reach(
            shop,
            *("shop", "import", "--replace"),
            a="sku,name,stock\nHAT,Sun hat,5",
            b="warehouse,city\nHome,Lyon",
            c="carrier,zone,price,days\nVelo,France,4,2",
        )
        task = await shop.run("order", {"text": "2 sun hats to Paris"})
        [shipment] = task.data["shipments"]
        assert (shipment["warehouse"], shipment["carrier"]) == ("Home", "Velo")
        for table in ("products", "warehouses", "rates", "stock"):
            assert len(await shop.sql(f"SELECT FROM shop.{table}")) == 1
