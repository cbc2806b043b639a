"""`reach shop` and `reach submit --file`, as processes, on a running shop."""

import csv
import io
import json

import pytest

from tests.support.shops import Shop, to_leeds

pytestmark = pytest.mark.slow


async def test_a_second_import_updates_only_what_it_gives_and_says_so(shop):
    first = await shop.command("shop", "import", a="sku,name,price\nJUG,Jug,4\nPOT,Pot,6")
    assert "2 added" in first.out
    assert "2 new products have no weight" in first.err
    prices = "sku,price\nJUG,5\nPOT,6.00"
    await shop.command("shop", "import", "--dry-run", a=prices)
    second = await shop.command("shop", "import", a=prices)
    assert "0 added, 1 updated" in second.out
    assert "JUG: price 4 → 5" in second.out
    [row] = await shop.sql("SELECT name, price, weight_kg FROM shop.products WHERE sku = 'JUG'")
    assert tuple(row) == ("Jug", 5, 0.5)


async def test_one_bad_row_in_any_file_imports_nothing(shop):
    stock = "sku,warehouse,qty\nVASE,london,1\nVAZE,London,2"
    result = await shop.command("shop", "import", a="sku,name\nVASE,Vase", b=stock, status=1)
    assert "b.csv line 3: no product 'VAZE'" in result.err
    assert not await shop.sql("SELECT FROM shop.products WHERE sku = 'VASE'")


async def exported(shop, what, sku):
    rows = map(json.loads, (await shop.command("shop", "export", what, "--json")).out.splitlines())
    return [row for row in rows if sku in (row.get("sku") or row["items"] or "")]


async def test_a_count_leaves_reservations_alone_and_the_ledger_tells_each_movement(shop):
    command = ("shop", "import", "--warehouse", "London")
    await shop.command(*command, a="sku,name,stock\n-LAMP,Lamp,10")
    task = await shop.run("order", to_leeds(**{"-LAMP": 8}), key="#41")
    low = await shop.command(*command, a="sku,qty\n-LAMP,7", status=1)
    assert "a.csv line 2: it counts 7 of '-LAMP', but orders hold 8 (#41)" in low.err
    await shop.command(*command, a=(await shop.command("shop", "export", "stock")).out)
    assert await exported(shop, "stock", "-LAMP") == [
        {"sku": "-LAMP", "warehouse": "London", "on_hand": 10, "reserved": 8, "available": 2}
    ]

    await shop.dispatch(task)
    back = ("shop", "receive", "--return-of", "#41", "--", "-LAMP", "5")
    assert "7 on hand" in (await shop.command(*back)).out
    assert "has 3 of '-LAMP'" in (await shop.command(*back, status=1)).err
    ledger = await exported(shop, "movements", "-LAMP")
    assert [(row["kind"], row["moved"], row["balance"], row["order"]) for row in ledger] == [
        ("count", 10, 10, None),
        ("dispatch", -8, 2, "#41"),
        ("return", 5, 7, "#41"),
    ]


async def test_an_imported_restock_wakes_a_backorder(shop):
    await shop.add_product("SOON", London=8)
    await shop.dispatch(first := await shop.run("order", to_leeds(SOON=10)))
    rest = await shop.child(first, "order")
    await shop.reaches(rest, "backordered")
    await shop.command("shop", "import", a="sku,warehouse,qty\nSOON,London,+5")
    await shop.reaches(rest, "planned")
    assert await shop.available("SOON") == 3


async def test_exports_say_where_each_order_and_parcel_stands(shop):
    await shop.add_product("ONCE", London=100)
    head, command = "order,sku,qty,city,postcode\n", ("submit", "--wait", "--json", "--file")
    await shop.command(*command, a=head + "=1,ONCE,1,Leeds,LS1 5AB\n2,ONCE,2,York,")
    again = await shop.command(*command, b=head + "3,ONCE,4,Hull,\n2,ONCE,2,York,")
    assert [json.loads(line)["key"] for line in again.out.splitlines()] == ["3", "2"]
    await shop.command("shop", "dispatch", "2")
    await shop.command("shop", "hold", "3", "--reason", "ring first")

    plans = {row["order"]: row for row in await exported(shop, "plans", "ONCE")}
    states = {key: row["state"] for key, row in plans.items()}
    assert states == {"=1": "planned", "2": "shipped", "3": "held"}
    assert "ring first" in plans["3"]["why"]
    rows = csv.DictReader(io.StringIO((await shop.command("shop", "export", "shipments")).out))
    parcels = {
        row["order"]: (row["items"], row["status"], row["dispatched"], row["postcode"])
        for row in rows
        if "ONCE" in row["items"] and row["slip"]
    }
    assert parcels["'=1"] == ("1 x ONCE", "planned", "false", "LS1 5AB")
    assert parcels["2"] == ("2 x ONCE", "awaiting_scan", "true", "")


async def test_ones_own_shop_replaces_a_sample_that_has_been_used(services, tmp_path):
    async with Shop(services, tmp_path) as shop:
        await shop.dispatch(await shop.run("order", to_leeds(KETTLE=1)))
        await shop.command(
            "shop",
            "import",
            "--replace",
            a="sku,name,stock\nHAT,Sun hat,5",
            b="warehouse,city\nHome,Lyon",
            c="carrier,zone,price,days\nVelo,France,4,2",
        )
        task = await shop.run("order", {"text": "2 sun hats to Paris"})
        [shipment] = task.data["shipments"]
        assert (shipment["warehouse"], shipment["carrier"]) == ("Home", "Velo")
        for table in ("products", "warehouses", "rates", "stock"):
            assert len(await shop.sql(f"SELECT FROM shop.{table}")) == 1
