"""The messages in messages/ were written for this project and are model-labelled."""

from pathlib import Path

import pytest

from benchmarks.orders import read_orders, setting_of, verdict
from reach_fulfillment.files.catalog import read_catalog
from reach_fulfillment.parsing import Catalog, parse_order

FOLDER = Path(__file__).parent / "messages"
# The share of each shop's clear orders that must go through unasked.
FLOORS = {
    "homeware": 0.85,
    "school": 0.75,
    "cafe": 0.75,
    "merchandise": 0.8,
    "nursery": 0.7,
    "kitchen": 0.6,
    # These two measure how the parser does on unseen mail. Do not work from their misses.
    "workwear": 0.6,
    "sportswear": 0.45,
}


@pytest.mark.parametrize(("shop", "floor"), FLOORS.items())
def test_no_message_is_misread_and_enough_clear_orders_go_through(shop, floor):
    catalog, setting = (
        Catalog(read_catalog(FOLDER / shop / "products.csv")),
        setting_of(FOLDER / shop),
    )
    verdicts = [
        (order, verdict(parse_order(order["text"], catalog, **setting), order))
        for order in read_orders(FOLDER / shop)
    ]
    assert [order["text"] for order, found in verdicts if found == "silently wrong"] == []
    clear = [found for order, found in verdicts if order["lines"]]
    assert clear.count("right") >= floor * len(clear)
