import tomllib
from datetime import datetime, timedelta
from importlib.resources import files
from zoneinfo import ZoneInfo

import pytest

from reach_agents import ToolError
from reach_fulfillment.orders import Line, Order, Progress
from reach_fulfillment.planning import Market, Policy, Stocked, quote, rank_alternatives
from reach_fulfillment.tools.seeding import TABLES, StockRow, read_rows
from tests.unit.fulfillment.markets import LEEDS

SHOP = files("reach_fulfillment.template") / "shop"


def test_an_order_for_friday_ships_at_any_hour_of_the_week():
    shop = {name: list(read_rows(SHOP / f"{name}.csv", row)) for name, row in TABLES.items()}
    policy = Policy(**tomllib.loads((SHOP / "policy.toml").read_text()))
    products = {
        product.sku: Stocked(
            **product.model_dump(),
            available={s.warehouse: s.available for s in shop["stock"] if s.sku == product.sku},
        )
        for product in shop["products"]
    }
    lines = [Line(sku="MUG-BLUE", quantity=2), Line(sku="KETTLE", quantity=1)]
    for hours in range(7 * 24):
        now = datetime(2027, 3, 1, tzinfo=ZoneInfo("Europe/London")) + timedelta(hours=hours)
        friday = now.date() + timedelta(days=(4 - now.weekday()) % 7)
        market = Market(products, quote(shop["warehouses"], shop["rates"], LEEDS, now))
        progress = Progress(order=Order(lines=lines, destination=LEEDS, deadline=friday))
        best = rank_alternatives(progress, market, policy)[0]
        assert best.within_policy, now
        assert best.arrives <= friday or (now.date() == friday and now.hour >= 17), now


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffwarehouse,sku,available\r\nA,mug,3\r\n",
        "SKU; Warehouse ;Available\n\n;;\nmug;A; 3\n",
        "warehouse\tsku\tavailable\t\nA\tmug\t3\t",
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, text):
    (tmp_path / "stock.csv").write_bytes(text.encode())
    rows = list(read_rows(tmp_path / "stock.csv", StockRow))
    assert rows == [StockRow(warehouse="A", sku="mug", available=3)]


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("warehouse,sku,available\nA,mug,3\nA,cup,many\n", "line 3: available"),
        ("warehouse,sku,available\nA,mug,3,000\n", "line 2 has more cells"),
        ("warehouse,sku,qty\n", "unknown column 'qty'"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, text, fault):
    (tmp_path / "stock.csv").write_text(text)
    with pytest.raises(ToolError, match=fault):
        list(read_rows(tmp_path / "stock.csv", StockRow))
