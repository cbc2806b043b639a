"""Score and time the order parser on a folder with products.csv and orders.jsonl.

An order is right if its SKUs and summed quantities match with no question, or if it asks where
`lines` is null. It is silently wrong if it differs and asks nothing.
"""

import argparse
import json
import random
import statistics
import time
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

from reach_fulfillment.files.catalog import read_catalog
from reach_fulfillment.parsing import Catalog, Product, parse_order

NOW = datetime(2026, 3, 4, 10, tzinfo=UTC)


def read_orders(folder):
    lines = (folder / "orders.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines if line]


def padded(products, size):
    """The catalog, filled up with names drawn from its own words."""
    chance = random.Random(1)
    words = [word for product in products for word in product.name.split()]
    return products + [
        Product(f"PAD-{number}", " ".join(chance.choices(words, k=chance.randint(4, 6))))
        for number in range(size - len(products))
    ]


def totals(lines):
    summed = Counter()
    for line in lines:
        summed[line["sku"]] += line["quantity"]
    return summed


def verdict(parsed, expected):
    if parsed.question:
        return "right" if expected is None else "asked needlessly"
    found = totals(line.model_dump() for line in parsed.lines)
    return "right" if expected is not None and found == totals(expected) else "silently wrong"


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("folder", type=Path)
    options.add_argument("--half", choices=["odd", "even"], help="only these lines of the orders")
    options.add_argument("--products", type=int, default=0, help="pad the catalog to this size")
    options.add_argument("--misses", action="store_true", help="print each order not right")
    arguments = options.parse_args()

    orders = read_orders(arguments.folder)
    if arguments.half:
        orders = orders[arguments.half == "even" :: 2]
    products = padded(read_catalog(arguments.folder / "products.csv"), arguments.products)
    started = time.perf_counter()
    catalog = Catalog(products)
    print(f"{len(products):,} products indexed in {time.perf_counter() - started:.2f} s")

    verdicts, times = Counter(), []
    for order in orders:
        started = time.perf_counter()
        parsed = parse_order(order["text"], catalog, now=NOW)
        times.append((time.perf_counter() - started) * 1000)
        verdicts[outcome := verdict(parsed, order["lines"])] += 1
        if arguments.misses and outcome != "right":
            print(f"{outcome}: {order['text']!r}\n    {parsed.question or parsed.lines}")
    for outcome in ("right", "asked needlessly", "silently wrong"):
        count = verdicts[outcome]
        print(f"{outcome}: {count} of {len(orders)} ({count / len(orders):.1%})")
    slow = statistics.quantiles(times, n=100)[98]
    print(f"median {statistics.median(times):.2f} ms, 99th percentile {slow:.2f} ms")


if __name__ == "__main__":
    main()
