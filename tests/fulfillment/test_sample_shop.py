import tomllib
from datetime import datetime, timedelta
from importlib.resources import files
from zoneinfo import ZoneInfo

from reach_agents.formats import InputFile
from reach_fulfillment.files.shop import read_shop
from reach_fulfillment.orders import Line, Order, Progress
from reach_fulfillment.planning import Market, Policy, Stocked, quote, rank_alternatives
from tests.fulfillment.planning.markets import LEEDS

SHOP = files("reach_fulfillment.template") / "shop"


def test_an_order_for_friday_ships_at_any_hour_of_the_week_and_on_holidays():
    shop = read_shop(InputFile(path.name, path.read_bytes()) for path in SHOP.glob("*.csv"))
    warehouses, rates = ([row for _, row in rows] for rows in (shop.warehouses, shop.rates))
    policy = Policy(**tomllib.loads((SHOP / "policy.toml").read_text()))
    products = {
        product.sku: Stocked(
            **product._asdict(),
            available={s.warehouse: s.units for s in shop.stock if s.sku == product.sku},
        )
        for product in shop.products
    }
    lines = [Line(sku="MUG-BLUE", quantity=2), Line(sku="KETTLE", quantity=1)]
    for hours in [*range(7 * 24), *range(7 * 24 + 20, 366 * 24, 24)]:
        now = datetime(2027, 3, 1, tzinfo=ZoneInfo("Europe/London")) + timedelta(hours=hours)
        friday = now.date() + timedelta(days=(4 - now.weekday()) % 7)
        market = Market(products, quote(warehouses, rates, LEEDS, now, policy.open_on_holidays))
        progress = Progress(order=Order(lines=lines, destination=LEEDS, deadline=friday))
        best = rank_alternatives(progress, market, policy)[0]
        assert best.within_policy, now
        assert best.arrives <= friday or (now.date() == friday and now.hour >= 17), now
