"""A day of real invoices through the three agents: whole orders a second, and the stock after.

The invoices are outside data, from UCI Online Retail (Chen, Sain, Guo 2012). They have no weights
or stock, so those are made up.
"""

import argparse
import asyncio
import csv
import shutil
import time
from collections import Counter
from importlib.resources import files
from pathlib import Path

from benchmarks.figures import Figure
from benchmarks.orders import totals
from reach_agents.formats import InputFile
from reach_coordinator.testing import Stack
from reach_fulfillment.files import order_tables
from tests.support.shops import copy_template

FILE = "online-retail-day.csv"
IN_FLIGHT = 256
SHORT_EVERY = 100  # one product in this many has only half of what the day's orders want
FREIGHT = "Longhaul,Freight,GB,*,,,90.00,1.00,10,Mon Tue Wed Thu Fri\n"
TOWNS = {"GB": "London", "IE": "Dublin", "FR": "Paris", "DE": "Berlin", "NO": "Oslo"}
TOWNS |= {"NL": "Amsterdam", "AU": "Sydney"}
SAMPLE_ORDERS = [
    {"text": text}
    for text in ("2 blue mugs to Leeds", "3 blue mugs to Bristol", "两个蓝色马克杯寄到上海")
]


def find(folder):
    for path in Path(folder).rglob(FILE):
        return path
    raise argparse.ArgumentTypeError(f"no {FILE} is under {folder}")


def read_day(path):
    batch = order_tables.read(InputFile(FILE, path.read_bytes()))
    with path.open(encoding="utf-8", newline="") as file:
        products = {row["StockCode"]: row for row in csv.DictReader(file) if row["Description"]}
    return [record.data for record in batch.records], products


def in_words(order, products):
    lines = (f"{n['quantity']} x {products[n['sku']]['Description']}" for n in order["lines"])
    town = TOWNS[order["destination"]["country"]]
    return {"text": "\n".join(["Please send:", *lines, f"Deliver to {town}"])}


def write_shop(folder, products, stock):
    """The sample shop's warehouses and carriers. A third of the products are in two places."""
    shutil.copytree(files("reach_fulfillment.template"), folder, dirs_exist_ok=True)
    listed = [(sku, p["Description"], p["UnitPrice"], 0.1) for sku, p in products.items()]
    shelves = []
    for n, (sku, count) in enumerate(stock.items()):
        second = count // 2 if n % 3 == 0 else 0
        shelves += [(sku, "Manchester", count - second), (sku, "London", second)]
    tables = {
        "products": [("sku", "name", "price", "weight_kg"), *listed],
        "stock": [("sku", "warehouse", "available"), *shelves],
    }
    for name, rows in tables.items():
        with (folder / f"shop/{name}.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(rows)
    with (folder / "shop/rates.csv").open("a") as rates:
        rates.write(FREIGHT)


async def run_all(stack, orders):
    """Each order at rest, and the seconds that they all took."""
    slots = asyncio.Semaphore(IN_FLIGHT)

    async def run_one(order):
        async with slots:
            return await stack.reach.wait((await stack.reach.submit("order", order)).id)

    began = time.perf_counter()
    tasks = await asyncio.gather(*map(run_one, orders))
    return tasks, time.perf_counter() - began


async def check_balance(stack, stock, tasks):
    """For each product, what was there is what is left and what the orders say they shipped."""
    left = await stack.sql("SELECT sku, sum(available)::bigint FROM shop.stock GROUP BY sku")
    labelled = await stack.sql(
        "SELECT key, sum(value::int) FROM shop.shipments, jsonb_each_text(items) GROUP BY key"
    )
    shipped = Counter()
    for task in tasks:
        for shipment in task.data.get("shipments", []):
            shipped.update(shipment["items"])
    assert shipped == Counter(dict(labelled)), "the labels differ from the orders"
    assert Counter(dict(left)) + shipped == +stock, "the stock does not balance"
    return shipped.total()


async def measure(services, folder, day, products, *, words=False, days=1, short=False):
    wanted = totals(line for order in day for line in order["lines"])
    stock = Counter(
        {
            sku: count // 2 if short and n % SHORT_EVERY == 0 else count * (days + 1)
            for n, (sku, count) in enumerate(wanted.items())
        }
    )
    write_shop(folder, products, stock)
    orders = [in_words(order, products) for order in day] if words else day
    async with Stack(services, folder) as stack:
        # The first order loads the shop, the catalog and the towns.
        await stack.reach.call("stock.check", {"skus": []}, agent="fulfillment")
        warm = [] if short else (await run_all(stack, orders[:1]))[0]
        tasks, seconds = await run_all(stack, orders * days)
        # What was backordered goes on in child orders, which may ship too.
        every = await stack.reach.tasks(workflow="order", limit=10**6) if short else warm + tasks
        every = await asyncio.gather(*(stack.reach.wait(task.id) for task in every))
        shipped = await check_balance(stack, stock, every)
    wrong = sum(
        totals(task.data["order"]["lines"]) != totals(order["lines"])
        for task, order in zip(tasks, day * days, strict=True)
        if task.state == "planned" and not task.data.get("amendments")
    )
    amended = sum(bool(task.data.get("amendments")) for task in tasks)
    states = Counter(task.state for task in tasks)
    print(
        f"{'free text' if words else 'structured'}{', some stock short' * short}: "
        f"{len(tasks):,} orders, {len(tasks) / seconds:,.0f} a second; {dict(states)}; "
        f"{amended} amended, {wrong} planned wrong; {shipped:,} units planned, stock balances"
    )
    return len(tasks) / seconds


async def orders(bench, days=6):
    services, folder = bench.services, bench.folder
    async with Stack(services, copy_template(folder / "sample")) as stack:
        await run_all(stack, SAMPLE_ORDERS)
        tasks, seconds = await run_all(stack, SAMPLE_ORDERS * 600)
    assert {task.state for task in tasks} == {"planned"}
    yield Figure("Whole orders: short texts", [len(tasks) / seconds], "orders/s")
    if not bench.invoices:
        print(f"Skipping the real invoices: they need `make bench DATA=folder`, with {FILE}.")
        return
    day, products = read_day(bench.invoices)
    await measure(services, folder / "short", day, products, short=True)
    for name, words in (("structured", False), ("as free text", True)):
        rate = await measure(services, folder / name, day, products, days=days, words=words)
        yield Figure(f"Whole orders: real invoices, {name}", [rate], "orders/s", 300, 500)
