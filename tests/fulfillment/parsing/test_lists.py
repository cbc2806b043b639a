import random
from pathlib import Path

import pytest

from benchmarks.orders import NOW, read_orders
from reach_fulfillment.files.catalog import read_catalog
from reach_fulfillment.parsing import Catalog, orders, parse_order
from reach_fulfillment.parsing.lists import plain_lines

SHOPS = sorted((Path(__file__).parent / "messages").iterdir())
PLAIN = ["{count} x {name}", "{count}x {name} ", "{count} {name}", "- {count} x {name}"]
PLAIN += ["{count} x {sku}", "- {count}  {name}"]
OTHERS = ["{name} x {count}", "{count} x {name}, L", "no {name}", "{count}", "qty {count}", ""]
OTHERS += ["2 of each:", "sorry, make that", "{name}", "{count} large", "{count} x {name}?"]


@pytest.mark.parametrize("shop", SHOPS, ids=lambda shop: shop.name)
def test_the_short_cut_through_a_list_changes_no_reading(shop, monkeypatch):
    chance, products = random.Random(shop.name), read_catalog(shop / "products.csv")
    catalog, taken = Catalog(products), []

    def line():
        product, count = chance.choice(products), chance.choice([1, 2, 12, 30, 32, 500, 2026])
        form = chance.choice(PLAIN if chance.random() < 0.85 else OTHERS)
        return form.format(count=count, name=product.name, sku=product.sku)

    def noting(*arguments):
        taken.extend(found := plain_lines(*arguments))
        return found

    for order in chance.sample(read_orders(shop), 20):
        lines = order["text"].split("\n")
        at = chance.randint(0, len(lines))
        text = "\n".join([*lines[:at], *(line() for _ in range(8)), *lines[at:]])
        monkeypatch.setattr(orders, "plain_lines", noting)
        short = parse_order(text, catalog, now=NOW)
        monkeypatch.setattr(orders, "plain_lines", lambda *_: [])
        assert short == parse_order(text, catalog, now=NOW), text
    assert len(taken) > 20
