from collections import Counter
from datetime import UTC, datetime

import pytest

from reach_fulfillment.parsing import Catalog, Product, parse_order

WEDNESDAY = datetime(2026, 3, 4, 10, tzinfo=UTC)
SHOP = Catalog(
    [
        Product("MUG-B", "Blue mug", ["蓝色马克杯"]),
        Product("MUG-R", "Red mug", ["红色马克杯"]),
        Product("KET-1", "Electric kettle", ["kettle", "水壶"]),
        Product("POT-2", "Teapot"),
        Product("KNF-8", "Chef's knife 8 inch"),
        Product("SCI-1", "Kitchen scissors", ["scissors"]),
        Product("CND-6", "Set of 6 beeswax candles"),
        Product("PEG-24", "24 wooden clothes pegs"),
        Product("SLT-1", "Salt & pepper mill"),
        Product("LMP-D", "Desk lamp", ["lamp"]),
        Product("BAT-9", "9V battery"),
        Product("DIA-1", "Friday night diary"),
        Product("40417", "Linen apron"),
        Product("LAT", "Latte"),
        Product("ESP", "Espresso"),
        Product("MLK", "Milk"),
        Product("PIZ", "Pizza"),
        Product("NAC", "Nachos"),
        Product("CRM", "Crème brûlée"),
    ]
)


@pytest.fixture(scope="session")
def parse():
    return lambda text, catalog=SHOP: parse_order(text, catalog, now=WEDNESDAY)


@pytest.fixture(scope="session")
def ordered(parse):
    """Quantities by SKU, or the question if one is asked."""

    def quantities(text, catalog=SHOP):
        parsed, summed = parse(text, catalog), Counter()
        for line in parsed.lines:
            summed[line.sku] += line.quantity
        return parsed.question or dict(summed)

    return quantities
