"""Whole orders a second through the fulfillment template, from text to a named parcel.

With --invoices, a day of UCI Online Retail invoices is ordered in words, against stock that falls
short for every tenth product, and every unit must be accounted for afterwards.

It needs the three REACH_*_URL variables that `reach env` prints.
"""

import argparse
import asyncio
import csv
import os
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path
from types import SimpleNamespace

import uvloop

from tests.integration.fulfillment.shops import copy_template
from tests.stack import Stack

TEXTS = ["2 blue mugs to Leeds", "a kettle and 3 blue mugs to Bristol", "两个蓝色马克杯寄到上海"]


async def run(stack, orders):
    slots = asyncio.Semaphore(500)

    async def place(order):
        async with slots:
            task = await stack.reach.submit("order", order)
            return await stack.reach.wait(task.id, timeout=120, settled=True)

    started = time.perf_counter()
    tasks = await asyncio.gather(*map(place, orders))
    rate, states = len(tasks) / (time.perf_counter() - started), Counter(t.state for t in tasks)
    print(f"{len(tasks)} orders, {rate:.0f} a second: {dict(states)}")
    return tasks


async def run_invoices(stack, path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = [r for r in csv.DictReader(file) if int(r["Quantity"]) > 0 and r["Description"]]
    products, demand, texts = {}, Counter(), defaultdict(str)
    for row in rows:
        sku = row["StockCode"]
        name, _ = products.setdefault(sku, (row["Description"].strip(), row["UnitPrice"]))
        demand[sku] += int(row["Quantity"])
        texts[row["InvoiceNo"]] += f"{row['Quantity']} x {name}\n"
    stock = {sku: n if at % 10 else n * 4 // 5 for at, (sku, n) in enumerate(demand.items())}
    await stack.sql(
        "INSERT INTO shop.products (sku, name, price, weight_kg) SELECT sku, name, price::numeric,"
        " 0.1 FROM unnest($1::text[], $2::text[], $3::text[]) AS new (sku, name, price)",
        *(list(products), *zip(*products.values(), strict=True)),
    )
    await stack.sql(
        "INSERT INTO shop.stock (warehouse, sku, available)"
        " SELECT 'London', * FROM unnest($1::text[], $2::bigint[])",
        *(list(stock), list(stock.values())),
    )
    print(f"{len(rows)} lines of {len(products)} products")
    tasks = await run(stack, [{"text": text, "destination": "Leeds"} for text in texts.values()])

    left = Counter(dict(await stack.sql("SELECT sku, available FROM shop.stock")))
    sent = "SELECT key, sum(value::int) FROM shop.shipments, jsonb_each_text(items) GROUP BY key"
    shipped = Counter({sku: units for sku, units in await stack.sql(sent) if sku in stock})
    assert all(left[sku] + shipped[sku] == units for sku, units in stock.items())
    assert shipped <= demand
    assert all(task.state == "shipped" or task.waiting_for for task in tasks)
    print(f"stock balances: {shipped.total()} of {sum(stock.values())} units shipped")


async def main(arguments):
    urls = ("database_url", "amqp_url", "management_url")
    services = SimpleNamespace(**{name: os.environ[f"REACH_{name.upper()}"] for name in urls})
    orders = [{"text": TEXTS[number % len(TEXTS)]} for number in range(arguments.orders)]
    with tempfile.TemporaryDirectory() as folder:
        async with Stack(services, copy_template(Path(folder))) as stack:
            await run(stack, orders[:100])  # to warm up
            await run(stack, orders)
            if arguments.invoices:
                await run_invoices(stack, arguments.invoices)


if __name__ == "__main__":
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--orders", type=int, default=2000)
    options.add_argument("--invoices", type=Path, metavar="CSV")
    uvloop.run(main(options.parse_args()))
