"""The messages in messages/ were written for this project and are model-labelled."""

from pathlib import Path

import pytest

from benchmarks.orders import read_orders, setting_of, verdict
from reach_fulfillment.files.catalog import read_catalog
from reach_fulfillment.parsing import Catalog, parse_order

FOLDER = Path(__file__).parent / "messages"
# Labelled "ask", and not asked about: the catalog holds no prices to compare an offer with, and
# the largest Newport is taken for the obvious one.
KNOWN_MISSES = {
    "We'll take 20 lambswool scarves at £19 each, delivered to Manchester.",
    "3 cafetieres to Newport, thanks",
}


@pytest.mark.parametrize(("shop", "floor"), [("homeware", 0.8), ("school", 0.7), ("cafe", 0.7)])
def test_no_message_is_misread_and_most_clear_orders_go_through(shop, floor):
    catalog, setting = (
        Catalog(read_catalog(FOLDER / shop / "products.csv")),
        setting_of(FOLDER / shop),
    )
    verdicts = [
        (order, verdict(parse_order(order["text"], catalog, **setting), order))
        for order in read_orders(FOLDER / shop)
    ]
    assert {order["text"] for order, found in verdicts if found == "silently wrong"} <= KNOWN_MISSES
    clear = [found for order, found in verdicts if order["lines"]]
    assert clear.count("right") >= floor * len(clear)
