"""Orders in from the storefronts, and tracking back to them and to the customer."""

import asyncio

import httpx2
import pytest

from reach_coordinator.testing import eventually
from reach_fulfillment.actions import find_order
from reach_fulfillment.connections import connect
from tests.support.mocks.shopify import Shopify
from tests.support.mocks.smtp import MailServer
from tests.support.mocks.woocommerce import WooCommerce
from tests.support.shops import Shop, edit, to_leeds

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
async def shop(services, tmp_path_factory):
    async with Shopify() as shopify, WooCommerce() as woo, MailServer() as mail:
        shop = Shop(services, tmp_path_factory.mktemp("shop"))
        shop.shopify, shop.woo, shop.mail = shopify, woo, mail
        shop.env |= shopify.env | woo.env | mail.env
        for name in ("email", "shopify", "woocommerce"):
            connect(shop.folder, name)
        # A write is looked up only once its deadline has passed.
        quick = {'"20s"': '"2s"', '"30s"': '"2s"', "verify.tool": "verify.after = 0\nverify.tool"}
        edit(shop.folder / "reach.toml", quick | {'CUSTOMER = "no"': 'CUSTOMER = "yes"'})
        async with shop, httpx2.AsyncClient(base_url=await shop.start_server()) as shop.http:
            yield shop


async def deliver(shop, hook, delivery):
    answer = await shop.http.post(f"/webhooks/{hook}", **delivery)
    assert answer.status_code == 200, answer.text
    return answer.json()


async def place(shop, hook, delivery):
    id = (await deliver(shop, hook, delivery))["task_id"]
    return await shop.reach.wait(id, timeout=60, settled=True)


async def parcels_of(shop, order):
    """Dispatch it, and wait until all has been told."""
    await shop.dispatch(order)
    parcels = await shop.reach.tasks(parent_id=order.id, workflow="shipment")
    for task in (order, *parcels):
        await shop.reach.wait(task.id, timeout=60, settled=True)
        assert not await shop.reach.inbox(task_id=task.id)
    return parcels


async def item_for(shop, order, kind):
    await shop.dispatch(order)
    parcel = await shop.child(order, "shipment")
    [item] = await eventually(lambda: shop.reach.inbox(task_id=parcel.id, kind=kind))
    return item


def fulfillments(shop, name):
    return [each for each in shop.shopify.fulfillments if each["order"] == name]


def notes(shop, number):
    return [each for each in shop.woo.notes if each["order"] == number]


def from_a_file(store, number, **units):
    return to_leeds(**units) | {"sale": {"number": number, "store": store}}


async def test_each_parcel_is_fulfilled_with_its_own_lines_and_the_customer_is_mailed(shop):
    await shop.add_product("SPLIT", Manchester=3, London=2)
    body = shop.shopify.add_order("#1001", {"SPLIT": 5}, email="split@example.com")
    parcels = await parcels_of(shop, await place(shop, "shopify", shop.shopify.webhook(body)))
    sent = {each.data["tracking"]: each.data["items"] for each in parcels}
    assert len(sent) == 2
    assert {each["tracking"][0]: each["items"] for each in fulfillments(shop, "#1001")} == sent
    [mail] = [each for each in shop.mail.mails if each["To"] == "split@example.com"]
    assert "3 x Widget" in mail.get_content()
    assert "1001" in mail["Subject"]
    assert all(tracking in mail.get_content() for tracking in sent)


async def test_an_order_is_found_by_name_and_a_parcel_may_span_locations(shop):
    shop.shopify.add_order("#2002", {"kettle": 1}, {"Blue mug": 2})
    shop.shopify.add_order("#20021", {"KETTLE": 1})
    shop.shopify.tokens.clear()
    mails = len(shop.mail.mails)
    order = await shop.run("order", from_a_file("shopify", "#2002", KETTLE=1, **{"MUG-BLUE": 2}))
    await parcels_of(shop, order)
    made = [(each["items"], each["mails"]) for each in fulfillments(shop, "#2002")]
    assert made == [({"kettle": 1}, 1), ({"Blue mug": 2}, 0)]
    assert len(shop.mail.mails) == mails


async def test_throttling_and_lost_answers_double_nothing(shop):
    shop.shopify.mishaps[:], shop.woo.mishaps[:] = ["throttled", "lost", "internal"], ["lost"]
    orders = [from_a_file("shopify", name, KETTLE=1) for name in ("#3001", "#3002")]
    for each in orders:
        shop.shopify.add_order(each["sale"]["number"], {"KETTLE": 2})
    shop.woo.add_order("3003", {"KETTLE": 1})
    orders.append(from_a_file("woocommerce", "3003", KETTLE=1))
    tasks = await asyncio.gather(*(shop.run("order", each) for each in orders))
    await asyncio.gather(*(parcels_of(shop, task) for task in tasks))
    assert not shop.shopify.mishaps + shop.woo.mishaps
    told = fulfillments(shop, "#3001"), fulfillments(shop, "#3002"), notes(shop, "3003")
    assert list(map(len, told)) == [1, 1, 1]


async def test_a_replacement_adds_its_number_and_a_wait_adds_nothing(shop):
    shop.shopify.add_order("#4001", {"KETTLE": 1})
    shop.woo.add_order("4002", {"KETTLE": 1})
    orders = [
        from_a_file("shopify", "#4001", KETTLE=1),
        from_a_file("woocommerce", "4002", KETTLE=1),
    ]
    impatient = {'# awaiting_scan = { after = "4d"': 'awaiting_scan = { after = "0.5s"'}
    async with shop.changed(impatient):
        lost = [await shop.child(await shop.ship(data), "shipment") for data in orders]
        for parcel in lost:
            await shop.question(parcel)
    for parcel in lost:
        assert (await shop.answer(parcel, "2")).data["waited"]
        await parcels_of(shop, await shop.reaches(await shop.child(parcel, "order"), "planned"))
    [fulfillment] = fulfillments(shop, "#4001")
    assert (len(set(fulfillment["tracking"])), fulfillment["mails"]) == (2, 2)
    assert ["replaces" in each["note"] for each in notes(shop, "4002")] == [False, True]


async def test_a_refusal_reaches_a_person_and_can_be_retried(shop):
    body = shop.shopify.add_order("#5001", {"KETTLE": 1})
    shop.shopify.on_hold.add("#5001")
    order = await place(shop, "shopify", shop.shopify.webhook(body))
    item = await item_for(shop, order, "dead_step")
    assert "1 x KETTLE of order #5001" in item.summary
    assert (await shop.reach.task(order.id)).state == "shipped"
    shop.shopify.on_hold.clear()
    await shop.reach.decide(item.id, "retry")
    await eventually(lambda: fulfillments(shop, "#5001"))


async def test_goods_that_shopify_has_no_line_for_are_reported(shop):
    shop.shopify.add_order("#5002", {"KETTLE": 1, "MUG-RED": 1})
    order = await shop.run("order", from_a_file("shopify", "#5002", KETTLE=1, **{"MUG-BLUE": 1}))
    assert "1 x MUG-BLUE" in (await item_for(shop, order, "alert")).summary
    assert [each["items"] for each in fulfillments(shop, "#5002")] == [{"KETTLE": 1}]


async def test_a_high_risk_holds_an_order_even_if_it_comes_first(shop):
    body = shop.shopify.add_order("#6001", {"KETTLE": 1})
    for hook, delivery in [
        ("shopify-risk", shop.shopify.risk(body, "low")),
        ("shopify", shop.shopify.webhook(body, "draft_orders/create")),
    ]:
        assert (await deliver(shop, hook, delivery))["status"] == "ignored"
    await deliver(shop, "shopify-risk", shop.shopify.risk(body))
    order = await place(shop, "shopify", shop.shopify.webhook(body))
    assert "fraud" in str((await shop.reaches(order, "held")).data["holds"])


async def test_woocommerce_completes_an_order_only_when_its_rest_has_left(shop):
    await shop.add_product("SCARCE", Manchester=2)
    body = shop.woo.add_order("7001", {"SCARCE": 3})
    order = await place(shop, "woocommerce", shop.woo.webhook(body))
    [first] = await parcels_of(shop, await shop.answer(order, "1"))
    assert shop.woo.orders["7001"]["status"] == "processing"
    await shop.restock("SCARCE", Manchester=1)
    [second] = await parcels_of(
        shop, await shop.reaches(await shop.child(order, "order"), "planned")
    )
    assert shop.woo.orders["7001"]["status"] == "completed"
    told = [(each["note"].split()[1], each["customer_note"]) for each in notes(shop, "7001")]
    assert told == [(first.data["tracking"], True), (second.data["tracking"], True)]


async def test_an_order_in_woocommerces_trash_is_cancelled(shop):
    body = shop.woo.add_order("7002", {"KETTLE": 1})
    order = await place(shop, "woocommerce", shop.woo.webhook(body))
    await deliver(
        shop, "woocommerce-deleted", shop.woo.webhook({"id": body["id"]}, "order.deleted")
    )
    await shop.reaches(order, "cancelled")


async def test_plain_permalinks_are_named_as_a_cause(shop, monkeypatch):
    monkeypatch.setattr(shop.woo, "plain_permalinks", True)
    body = shop.woo.add_order("7003", {"KETTLE": 1})
    order = await place(shop, "woocommerce", shop.woo.webhook(body))
    assert "Permalinks" in (await item_for(shop, order, "dead_step")).summary


async def test_a_test_order_tells_nobody(shop):
    heard = len(shop.shopify.requests), len(shop.mail.mails)
    body = shop.shopify.add_order("#8001", {"KETTLE": 1}, test=True)
    assert await parcels_of(shop, await place(shop, "shopify", shop.shopify.webhook(body)))
    assert (len(shop.shopify.requests), len(shop.mail.mails)) == heard


async def test_an_exported_order_ships_only_if_shopify_has_it_as_real_and_not_on_hold(shop):
    for name in ("#7001", "#7002", "#7003"):
        shop.shopify.add_order(name, {"WOK": 1}, test=name == "#7002")
    shop.shopify.on_hold.add("#7003")
    rows = [f"#700{n},paid,1,WOK,Nora Quill,12 Harrow Row,Leeds,GB" for n in range(1, 5)]
    headings = "Name,Financial Status,Lineitem quantity,Lineitem sku,Shipping Name,"
    headings += "Shipping Address1,Shipping City,Shipping Country"
    await shop.command("submit", "--file", export="\n".join([headings, *rows]))
    found = [await find_order(shop.reach, f"#700{n}") for n in range(1, 5)]
    real, *others = [await shop.reach.wait(t.id, timeout=60, settled=True) for t in found]

    assert [task.state for task in (real, *others)] == ["planned", "held", "held", "held"]
    for task, why in zip(others, ("a test order", "is on hold", "0 orders named"), strict=True):
        [alert] = await shop.reach.inbox(task_id=task.id)
        assert why in alert.summary
    assert (await shop.act(others[1], "order.released")).state == "planned"
