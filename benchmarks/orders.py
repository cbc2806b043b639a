"""Score and time the order parser on a folder with products.csv and orders.jsonl.

An order is right if its SKUs and summed quantities match with no question, or if it asks where
`lines` is null. It is silently wrong if it differs and asks nothing. Where an order has
`place`, `deadline` or `address_has`, those must match too. With warehouses.csv in the folder, its
countries decide between towns, and the orders are read on 2 January 2027.
"""

import argparse
import json
import random
import statistics
import time
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

from reach_fulfillment.files.catalog import read_catalog, read_home
from reach_fulfillment.parsing import Catalog, Product, parse_order

NOW = datetime(2026, 3, 4, 10, tzinfo=UTC)
NOW_WITH_WAREHOUSES = datetime(2027, 1, 2, 16, tzinfo=UTC)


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


def setting_of(folder):
    if not (warehouses := folder / "warehouses.csv").exists():
        return {"now": NOW}
    return {"now": NOW_WITH_WAREHOUSES, "home": read_home(warehouses)}


def is_at(place, expected):
    """`expected` is town/country, with * for any town, and perhaps a latitude after them."""
    town, country, *latitude = expected.split("/")
    names = (
        {"*", place.town.casefold(), place.town.casefold().removesuffix(" city")} if place else ()
    )
    if town.casefold() not in names or place.country != country:
        return False
    return not latitude or (
        place.latitude is not None and abs(place.latitude - float(latitude[0])) <= 1
    )


def matches(parsed, order):
    deadlines = order["deadline"].split("|") if order.get("deadline") else ["None"]
    return (
        totals(line.model_dump() for line in parsed.lines) == totals(order["lines"])
        and (not order.get("place") or is_at(parsed.place, order["place"]))
        and ("deadline" not in order or str(parsed.deadline) in deadlines)
        and all(part in (parsed.destination or "") for part in order.get("address_has") or [])
    )


def verdict(parsed, order):
    # Where places are scored, the agent asks for an address that the message does not give.
    if parsed.question or ("place" in order and not parsed.destination):
        return "right" if order["lines"] is None else "asked needlessly"
    return "right" if order["lines"] is not None and matches(parsed, order) else "silently wrong"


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

    setting = setting_of(arguments.folder)
    verdicts, times = Counter(), []
    for order in orders:
        started = time.perf_counter()
        parsed = parse_order(order["text"], catalog, **setting)
        times.append((time.perf_counter() - started) * 1000)
        verdicts[outcome := verdict(parsed, order)] += 1
        verdicts["through"] += outcome == "right" and order["lines"] is not None
        if arguments.misses and outcome != "right":
            print(
                f"{outcome}: {order['text']!r}\n    "
                f"{parsed.question or parsed.model_dump_json(exclude_defaults=True)}"
            )
    for outcome in ("right", "asked needlessly", "silently wrong"):
        count = verdicts[outcome]
        print(f"{outcome}: {count} of {len(orders)} ({count / len(orders):.1%})")
    clear = sum(order["lines"] is not None for order in orders)
    print(
        f"clear orders through unasked: {verdicts['through']} of {clear} "
        f"({verdicts['through'] / clear:.1%})"
    )
    slow = statistics.quantiles(times, n=100)[98]
    print(f"median {statistics.median(times):.2f} ms, 99th percentile {slow:.2f} ms")


if __name__ == "__main__":
    main()
