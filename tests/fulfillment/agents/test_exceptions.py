"""Short stock, carriers that refuse, parcels that go quiet, and taking an order back."""

import pytest

from reach_agents import ReachError
from reach_coordinator.testing import eventually
from tests.support.http_server import HttpServer, reply
from tests.support.shops import ordered, to_leeds

pytestmark = pytest.mark.slow

BUILT_IN_CARRIER = 'kind = "python"\nrun = "reach_fulfillment.tools.shipping:create_shipment"'
IMPATIENT = {'# awaiting_scan = { after = "4d"': 'awaiting_scan = { after = "0.3s"'}


async def test_a_fresh_shop_has_an_empty_inbox_and_low_stock_alerts_once(shop):
    await shop.add_product("SCARCE", "Scarce thing", London=5)
    assert not await shop.reach.inbox()
    await shop.run("order", to_leeds(SCARCE=2))
    await eventually(shop.reach.inbox)
    await shop.run("order", to_leeds(SCARCE=1))
    await shop.add_product("SCARCER", London=1)

    async def both():
        items = await shop.reach.inbox()
        return any("SCARCER" in item.summary for item in items) and items

    first, second = await eventually(both)
    assert "3 left of Scarce thing" in first.summary
    for item in (first, second):
        assert item.kind == "alert"
        await shop.reach.decide(item.id, "resolve")
        await shop.reach.wait(item.task_id, timeout=60, settled=True)
    assert not await shop.reach.inbox()


async def test_a_substitute_ships_only_once_a_person_chooses_it(shop):
    task = await shop.run("order", to_leeds(**{"MUG-GREEN": 4}))
    assert "1) send 4 x Blue mug for Green mug (3.20, arrives" in task.waiting_for[0].detail
    with pytest.raises(ReachError, match="does not fit"):
        await shop.answer(task, "7")
    task = await shop.answer(task, "1")
    assert (task.state, task.data["shipments"][0]["items"]) == ("planned", {"MUG-BLUE": 4})


@pytest.mark.parametrize(
    ("data", "choice"),
    [
        (to_leeds(KETTLE=1, NOPE=1), "1) leave out 1 x NOPE for good"),
        (to_leeds(KETTLE=1) | {"deadline": "2001-01-01"}, "days late"),
    ],
)
async def test_what_the_policy_forbids_is_asked(shop, data, choice):
    task = await shop.run("order", data)
    assert choice in task.waiting_for[0].detail
    assert (await shop.answer(task, 1)).data["shipments"][0]["items"] == {"KETTLE": 1}


@pytest.mark.parametrize("answers", [["1"], ["gnome", "mug-blue"], ["Blue mug"]])
async def test_an_unknown_sku_is_corrected(shop, answers):
    task = await shop.run("order", to_leeds(WOK=1, **{"MUG-BLEU": 2}))
    assert "1) send 2 x Blue mug (MUG-BLUE)" in (await shop.question(task)).summary
    assert ordered(await shop.answer(task, *answers)) == {"WOK": 1, "MUG-BLUE": 2}


async def test_the_rest_of_a_partial_shipment_follows_a_restock(shop):
    await shop.add_product("PART", London=8)
    task = await shop.ship(to_leeds(PART=10))
    rest = await shop.reaches(await shop.child(task, "order"), "backordered")
    assert (task.state, await shop.labelled("PART")) == ("shipped", 8)
    await shop.restock("PART", Manchester=7)
    await shop.reaches(rest, "planned")
    assert (await shop.labelled("PART"), await shop.available("PART")) == (10, 5)


async def test_a_restock_serves_the_oldest_backorders_that_it_can_fill(shop):
    await shop.add_product("QUEUE")
    async with shop.changed({"restock = false": "restock = true"}, "shop/policy.toml"):
        big, first, second = [await shop.run("order", to_leeds(QUEUE=n)) for n in (9, 2, 2)]
    await shop.restock("QUEUE", London=3)
    await shop.reaches(first, "planned")
    for task in (big, second):
        assert (await shop.reach.task(task.id)).state == "backordered"
        await shop.reach.cancel(task.id)
        await shop.reach.wait(task.id, timeout=60, settled=True)
    assert not await shop.sql("SELECT FROM shop.backorders WHERE items ? 'QUEUE'")


async def test_a_woken_backorder_keeps_its_units_until_it_is_planned(shop):
    await shop.add_product("WOKEN")
    async with shop.changed({"restock = false": "restock = true"}, "shop/policy.toml"):
        task = await shop.run("order", to_leeds(WOKEN=2))
    await shop.reach.pause("fulfillment")
    await shop.restock("WOKEN", London=3)
    await shop.reaches(task, "parsed")
    stock = await shop.reach.call("stock.check", {"skus": ["WOKEN"]}, agent="parser")
    await shop.reach.resume("fulfillment")
    assert stock.data["products"]["WOKEN"]["available"] == {"London": 1}
    await shop.reaches(task, "planned")
    assert ordered(await shop.run("order", to_leeds(WOKEN=1))) == {"WOKEN": 1}


async def test_a_backorder_that_waits_too_long_goes_back_to_a_person(shop):
    await shop.add_product("NEVER")
    async with shop.changed({'after = "30d"': 'after = "0.2s"'}):
        task = await shop.run("order", to_leeds(NEVER=1))
        await shop.answer(task, "1")
        assert (await shop.question(task)).summary.startswith("No restock came in time")
    await shop.restock("NEVER", London=9)
    assert (await shop.answer(task, "retry")).state == "planned"


@pytest.fixture
async def carrier(shop):
    """`shipments.create` over HTTP. It refuses whatever `refuses` is true of."""
    async with HttpServer() as server:
        server.refuses = lambda _: False

        def label(request):
            if server.refuses(request.json["shipment"]):
                return reply({"error": "no collections today"}, 409)
            return reply({"tracking": f"WEB-{request.headers['idempotency-key']}"})

        server.answer = lambda r: label(r) if r.target == "/labels" else reply({"removed": True})
        post = f'kind = "http"\nmethod = "POST"\nidempotent = true\nurl = "{server.url}'
        undo = 'undo = { tool = "shipments.void", args = { tracking = "result.tracking" } }'
        changes = {
            BUILT_IN_CARRIER: f'{post}/labels"\n{undo}',
            BUILT_IN_CARRIER.replace("create_", "void_"): f'{post}/void"',
        }
        async with shop.changed(changes):
            yield server


async def test_a_carrier_over_http_takes_the_place_of_the_built_in_one(shop, carrier):
    task = await shop.run("order", {"text": "2 blue mugs to Leeds"})
    [request] = carrier.requests
    assert request.json["shipment"]["items"] == {"MUG-BLUE": 2}
    assert request.json["destination"]["town"] == "Leeds"
    assert task.data["shipments"][0]["tracking"].startswith("WEB-")


async def test_what_a_carrier_refuses_is_released_and_sent_by_another(shop, carrier):
    await shop.add_product("SPLIT", Manchester=3, London=2)
    carrier.refuses = lambda s: (s["carrier"], s["warehouse"]) == ("Penny Post", "Manchester")
    task = await shop.run("order", to_leeds(SPLIT=4))
    carriers = {each["warehouse"]: each["carrier"] for each in task.data["shipments"]}
    assert (task.state, carriers["Manchester"]) == ("planned", "Swift")
    assert await shop.available("SPLIT") == 1


async def test_giving_up_voids_the_labels_and_releases_the_stock(shop, carrier):
    await shop.add_product("HALF", Manchester=3, London=2)
    carrier.refuses = lambda _: len(carrier.requests) > 1
    task = await shop.run("order", to_leeds(HALF=5))
    [sent] = task.data["shipments"]
    assert (await shop.answer(task, "cancel")).state == "failed"
    assert carrier.requests[-1].json == {"tracking": sent["tracking"]}
    assert await shop.available("HALF") == 5


async def test_cancelling_undoes_the_built_in_label_and_reservation(shop):
    await shop.add_product("UNDO", Manchester=3, London=2)
    second_waits = "\napproval = \"args.shipment.warehouse == '{}'\""
    plan = await shop.reach.inject("order.received", to_leeds(UNDO=5))
    last = (await shop.reach.wait(plan.id, timeout=60)).data["shipments"][-1]["warehouse"]
    async with shop.changed({BUILT_IN_CARRIER: BUILT_IN_CARRIER + second_waits.format(last)}):
        task = await shop.run("order", to_leeds(UNDO=5))
        assert await shop.available("UNDO") == 0 < await shop.labelled("UNDO")
        await shop.reach.cancel(task.id)
        await shop.reach.wait(task.id, timeout=60, settled=True)
    assert (await shop.labelled("UNDO"), await shop.available("UNDO")) == (0, 5)


@pytest.mark.parametrize(
    ("sku", "tool", "when"),
    [
        ("FRAUD1", "shipping:create_shipment", "\"args.shipment.warehouse == 'London'\""),
        ("FRAUD2", "shipping:create_shipment", "\"args.shipment.warehouse == 'Manchester'\""),
        ("FRAUD3", "stock:reserve", "true"),
    ],
)
async def test_a_rejected_booking_is_held_with_nothing_taken_until_released(shop, sku, tool, when):
    await shop.add_product(sku, Manchester=7, London=6)
    async with shop.changed({f'{tool}"': f'{tool}"\napproval = {when}'}):
        task = await shop.run("order", to_leeds(**{sku: 9}))
        [approval] = await shop.reach.inbox(task_id=task.id)
        await shop.reach.decide(approval.id, "reject", note="fraud, do not ship")
        task = await shop.act(await shop.reaches(task, "held"), "order.amended", {"service": ""})
        assert (task.state, await shop.reach.inbox(task_id=task.id)) == ("held", [])
        assert "fraud, do not ship" in task.data["holds"]["person"]
        assert (await shop.labelled(sku), await shop.available(sku)) == (0, 13)
    task = await shop.act(task, "order.released")
    assert {parcel["carrier"] for parcel in task.data["shipments"]} == {"Penny Post"}
    assert (await shop.labelled(sku), await shop.available(sku)) == (9, 4)


async def test_an_approval_that_expires_holds_the_order_and_says_so(shop):
    await shop.add_product("LAPSE", London=9)
    hasty = f'{BUILT_IN_CARRIER}\napproval = true\napproval_expires = "0.3s"'
    async with shop.changed({BUILT_IN_CARRIER: hasty}):
        task = await shop.reaches(await shop.run("order", to_leeds(LAPSE=2)), "held")
    [alert] = await shop.reach.inbox(task_id=task.id)
    assert ("nobody answered" in alert.summary, await shop.available("LAPSE")) == (True, 9)


async def test_a_rejected_dispatch_holds_the_order(shop):
    async with shop.changed({'stock:dispatch"': 'stock:dispatch"\napproval = true'}):
        task = await shop.run("order", to_leeds(WOK=1))
        await shop.reach.publish("order.dispatched", task_id=task.id)
        [approval] = await eventually(lambda: shop.reach.inbox(task_id=task.id))
        await shop.reach.decide(approval.id, "reject", note="stolen card")
        assert "stolen card" in (await shop.reaches(task, "held")).data["holds"]["person"]


async def test_scans_find_a_parcel_by_its_tracking_number(shop):
    task = await shop.ship(to_leeds(KETTLE=1))
    parcel, tracking = await shop.child(task, "shipment"), task.data["shipments"][0]["tracking"]
    for status in ("collected", "at the depot", "Delivered"):
        await shop.reach.publish("parcel.scanned", {"status": status}, key=tracking)
    moves = [move.to for move in (await shop.reaches(parcel, "delivered")).history]
    assert moves == ["awaiting_scan", "in_transit", "in_transit", "delivered"]


async def test_by_default_a_parcel_waits_for_its_first_scan_with_no_deadline(shop):
    parcel = await shop.child(await shop.ship(to_leeds(KETTLE=1)), "shipment")
    resting = await shop.reach.wait(parcel.id, timeout=60)
    assert [wait.kind for wait in resting.waiting_for] == ["event"]


async def test_a_parcel_with_no_scan_is_awaited_once_and_then_asked_about(shop):
    await shop.add_product("QUIET", London=9)
    async with shop.changed(IMPATIENT):
        parcel = await shop.child(await shop.ship(to_leeds(QUIET=2)), "shipment")
        assert "2) send it again by Penny Post" in (await shop.question(parcel)).summary
    parcel = await shop.answer(parcel, "2")
    assert (parcel.state, parcel.data["waited"]) == ("replaced", True)
    await shop.reaches(await shop.child(parcel, "order"), "planned")
    assert await shop.available("QUIET") == 5


async def test_a_late_scan_withdraws_the_question_about_its_parcel(shop):
    async with shop.changed(IMPATIENT):
        parcel = await shop.child(await shop.ship(to_leeds(KETTLE=1)), "shipment")
        question = await shop.question(parcel)
    await shop.reach.publish("parcel.scanned", key=parcel.data["tracking"])
    await shop.reaches(parcel, "in_transit")
    assert (await shop.reach.wait(parcel.id, timeout=60)).state == "in_transit"
    with pytest.raises(ReachError, match="lapsed"):
        await shop.reach.decide(question.id, "resolve", "2")
    assert not await shop.reach.tasks(parent_id=parcel.id)
