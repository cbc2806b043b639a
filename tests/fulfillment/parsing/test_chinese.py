"""The orders in chinese/ were written for this project and are model-labelled."""

from pathlib import Path

import pytest

from benchmarks.orders import read_orders, verdict
from reach_fulfillment.files.catalog import read_catalog
from reach_fulfillment.parsing import Catalog

FOLDER = Path(__file__).parent / "chinese"
CATALOG = Catalog(read_catalog(FOLDER / "products.csv"))


@pytest.mark.parametrize("order", read_orders(FOLDER))
def test_a_chinese_order_is_read_or_asked_about(parse, order):
    parsed = parse(order["text"], CATALOG)
    assert verdict(parsed, order) == "right", (order["text"], parsed)
