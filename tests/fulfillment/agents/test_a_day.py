"""A shop's whole day, from two storefronts to the carrier and back to the customer."""

import asyncio
import json
import re
from collections import Counter

import httpx2
import pytest

from reach_coordinator.testing import eventually
from reach_fulfillment.actions import find_order
from reach_fulfillment.connections import connect
from tests.support.mocks import shipengine
from tests.support.mocks.shopify import Shopify
from tests.support.mocks.smtp import MailServer
from tests.support.mocks.woocommerce import WooCommerce
from tests.support.shops import Shop

pytestmark = pytest.mark.slow

FILES = {
    "shop/warehouses.csv": """\
        code,country,street,town,postcode,phone
        Derby,GB,2 Siddals Road,Derby,DE1 2PY,01332 496000
    """,
    "shop/products.csv": "sku,name,price,weight_kg\nLAMP,Desk lamp,40,2\nVASE,Glass vase,25,1\n",
    "shop/stock.csv": "warehouse,sku,on hand\nDerby,LAMP,10\nDerby,VASE,20\n",
    "shop/rates.csv": "carrier,service,zone,price,days\nUnused,Post,GB,1,1\n",
}
SHOPIFY_HEADINGS = (
    "Name,Email,Financial Status,Fulfillment Status,Shipping Method,Lineitem quantity,"
    "Lineitem name,Lineitem sku,Shipping Name,Shipping Address1,Shipping Address2,Shipping City,"
    "Shipping Zip,Shipping Province,Shipping Country,Shipping Phone,Cancelled at"
)
WOO_HEADINGS = (
    "Order Number,Order Status,Email (Billing),First Name (Shipping),Last Name (Shipping),"
    "Address 1&2 (Shipping),City (Shipping),Postcode (Shipping),Country Code (Shipping),"
    "Shipping Method Title,SKU,Quantity (- Refund)"
)


def shopify_export(*orders):
    parts = (
        "name",
        "address1",
        "address2",
        "city",
        "zip",
        "province_code",
        "country_code",
        "phone",
    )
    rows = [
        [order["name"], order["email"], order["financial_status"], "unfulfilled", "Standard"]
        + [str(line["quantity"]), line["sku"], line["sku"]]
        + [order["shipping_address"][part] for part in parts]
        + [order["cancelled_at"] or ""]
        for order in orders
        for line in order["line_items"]
    ]
    return "\n".join([SHOPIFY_HEADINGS, *map(",".join, rows)])


def woo_export(*orders):
    parts = ("first_name", "last_name", "address_1", "city", "postcode", "country")
    rows = [
        [order["number"], order["status"], order["billing"]["email"]]
        + [order["shipping"][part] for part in parts]
        + ["Flat rate", line["sku"], str(line["quantity"])]
        for order in orders
        for line in order["line_items"]
    ]
    return "\n".join([WOO_HEADINGS, *map(",".join, rows)])


@pytest.fixture(scope="module")
async def shop(services, tmp_path_factory):
    async with (
        Shopify() as shopify,
        WooCommerce() as woo,
        MailServer() as mail,
        shipengine.ShipEngine() as carrier,
    ):
        shop = Shop(services, tmp_path_factory.mktemp("day"))
        shop.shopify, shop.woo, shop.mail, shop.carrier = shopify, woo, mail, carrier
        shop.write(FILES)
        shop.env |= shopify.env | woo.env | mail.env | carrier.env
        for name in ("shopify", "woocommerce", "shipengine", "email"):
            connect(shop.folder, name)
        shipengine.hurry(shop.folder, check_seconds=0.5)
        async with shop, httpx2.AsyncClient(base_url=await shop.start_server()) as shop.http:
            yield shop


async def states(shop):
    orders = await shop.reach.tasks(workflow="order")
    rested = [await shop.reach.wait(each.id, timeout=60, settled=True) for each in orders]
    assert len({each.key for each in rested}) == len(rested)
    return {each.key: each.state for each in rested}


async def stock(shop):
    rows = map(
        json.loads, (await shop.command("shop", "export", "stock", "--json")).out.splitlines()
    )
    return {row["sku"]: (row["on_hand"], row["reserved"], row["available"]) for row in rows}


async def test_each_order_ships_once_and_the_stock_balances(shop):
    shopify, woo, carrier = shop.shopify, shop.woo, shop.carrier

    async def deliver(*bodies):
        """Each twice at once, as a sender that has timed out does."""
        for body in bodies:
            hook = "shopify" if "financial_status" in body else "woocommerce"
            sent = (
                shopify.webhook(body, "orders/updated") if hook == "shopify" else woo.webhook(body)
            )
            answers = [shop.http.post(f"/webhooks/{hook}", **sent) for _ in range(2)]
            assert [each.status_code for each in await asyncio.gather(*answers)] == [200, 200]

    plain = shopify.add_order("#1001", {"LAMP": 4, "VASE": 1})
    dropped = shopify.add_order("#1002", {"LAMP": 1})
    moving = shopify.add_order("#1003", {"VASE": 2})
    unpaid = shopify.add_order("#1004", {"VASE": 3}, financial_status="pending")
    never_paid = shopify.add_order("#1005", {"VASE": 9}, financial_status="pending")
    growing, trashed = woo.add_order("1001", {"LAMP": 1}), woo.add_order("1002", {"VASE": 5})
    on_hold = woo.add_order("1003", {"LAMP": 2}, status="on-hold")
    cancelled = woo.update(trashed, status="cancelled")
    grown = woo.update(growing, {"LAMP": 2})

    # The morning. Two updates overtake their orders, and the answer for one label is lost.
    carrier.fail("POST /v1/labels", shipengine.LOSE_ANSWER)
    await deliver(plain, dropped, moving, unpaid, never_paid, cancelled, trashed, grown, growing)
    await deliver(on_hold)
    morning = dict.fromkeys(["#1001", "#1002", "#1003", "1001"], "planned")
    morning |= {"#1004": "held", "#1005": "held", "1002": "cancelled", "1003": "held"}
    assert await states(shop) == morning
    assert await stock(shop) == {"LAMP": (10, 7, 3), "VASE": (20, 3, 17)}
    early_export = shopify_export(plain, dropped, moving, unpaid, never_paid)

    # Noon: the shelves are counted, and one vase is found broken.
    await shop.command("shop", "import", count="sku,on hand\nLAMP,10\nVASE,19")
    assert await stock(shop) == {"LAMP": (10, 7, 3), "VASE": (19, 3, 16)}

    new_home = {"address1": "9 Quay Street", "address2": "", "city": "Bristol", "zip": "BS1 2JL"}
    dropped = shopify.update(dropped, cancelled_at=dropped["updated_at"])
    moved = shopify.update(moving, shipping_address=moving["shipping_address"] | new_home)
    paid, cleared = (
        shopify.update(unpaid, financial_status="paid"),
        woo.update(on_hold, status="processing"),
    )
    await deliver(dropped, moved, moving, paid, unpaid, cleared)
    afternoon = morning | {"#1002": "cancelled", "#1004": "planned", "1003": "planned"}
    assert await states(shop) == afternoon
    bought = len(carrier.labels)

    # The same orders by file, as they are now and as they were in the morning.
    await shop.command(
        "submit", "--file", now=shopify_export(plain, dropped, moved, paid, never_paid)
    )
    await shop.command("submit", "--file", woo=woo_export(grown, cancelled, cleared))
    await shop.command("submit", "--file", early=early_export)
    assert (await states(shop), len(carrier.labels)) == (afternoon, bought)
    assert await stock(shop) == {"LAMP": (10, 8, 2), "VASE": (19, 6, 13)}

    # The evening: print, scan two slips, and send the rest.
    pages = (await shop.command("shop", "print")).out.split()
    printed = "".join((shop.folder / page).read_text() for page in pages)
    slips = sorted(set(re.findall(r"\bP[0-9A-F]{14}\b", printed)))
    assert len(slips) == 5 and "9 Quay Street" in printed and "#1005" not in printed
    await shop.command("shop", "dispatch", *slips[:2])
    await shop.command("shop", "dispatch", "--all")
    await shop.command("shop", "dispatch", slips[0])
    sent = [key for key, state in afternoon.items() if state == "planned"]
    assert await states(shop) == afternoon | dict.fromkeys(sent, "shipped")
    assert await stock(shop) == {"LAMP": (2, 0, 2), "VASE": (13, 0, 13)}
    late = await shop.command("shop", "amend", "#1001", "--address", "York", status=1)
    assert "it is shipped" in late.err

    orders = {key: await find_order(shop.reach, key) for key in sent}
    tracking = {key: task.data["shipments"][0]["tracking"] for key, task in orders.items()}
    live = {label["tracking_number"]: label["shipment"]["ship_to"] for label in carrier.live}
    assert sorted(live) == sorted(tracking.values())
    assert len(carrier.labels) == len(live) + 2  # voided: the cancelled one, and the old address
    assert live[tracking["#1003"]]["city_locality"] == "Bristol"
    assert live[tracking["#1001"]]["address_line2"] == "Flat 3"

    await eventually(lambda: len(shop.mail.mails) == 5 and len(shopify.fulfillments) == 3)
    await eventually(
        lambda: [woo.orders[n]["status"] for n in ("1001", "1003")] == ["completed"] * 2
    )
    told = [(each["order"], *each["tracking"]) for each in shopify.fulfillments]
    told += [(n["order"], t) for n in woo.notes for t in tracking.values() if t in n["note"]]
    assert sorted(told) == sorted(tracking.items())
    mailed = Counter(t for m in shop.mail.mails for t in tracking.values() if t in m.get_content())
    assert mailed == Counter(tracking.values())

    # The stores echo what we told them, and the carrier delivers.
    await deliver(shopify.update(plain, fulfillment_status="fulfilled"), woo.update(grown))
    carrier.scan(tracking["#1001"], "DE")
    await shop.reaches(await shop.child(orders["#1001"], "shipment"), "delivered")
    assert await states(shop) == afternoon | dict.fromkeys(sent, "shipped")
    assert [
        item.summary for item in await shop.reach.inbox() if "Low stock" not in item.summary
    ] == []
    assert not carrier.violations
    moved = "SELECT sku, sum(units) FROM shop.movements GROUP BY sku"
    assert dict(map(tuple, await shop.sql(moved))) == {"LAMP": 2, "VASE": 13}
