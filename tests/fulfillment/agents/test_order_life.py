"""An order until it leaves: holds, amendments, later copies, and their races with a dispatch."""

import asyncio
import random
from collections import Counter

import pytest

from reach_agents import ReachError
from reach_fulfillment import actions
from tests.support.shops import to_leeds

pytestmark = pytest.mark.slow

ANN = {"name": "Ann Lee", "street": "18 Albert Road\nFlat 4", "town": "Leeds", "country": "GB"}
MOVED = {"street": "9 Quay St", "town": "Bristol", "postcode": "BS1 2JL", "country": "GB"}
UNPAID = {"awaiting_payment": "its payment is pending"}
PAID = {"awaiting_payment": None}


def copy(sku, quantity=1, *, to=ANN, at=None, **sale):
    sale = {"number": sku, "updated_at": at and f"2030-01-01T00:00:{at:02}Z"} | sale
    return {"lines": [{"sku": sku, "quantity": quantity}], "destination": to, "sale": sale}


async def send(shop, data):
    return await shop.run("order", data, key=data["sale"]["number"])


async def alerts(shop, task):
    return [item.summary for item in await shop.reach.inbox(task_id=task.id, kind="alert")]


async def test_goods_stay_on_hand_until_they_leave_and_then_it_is_too_late(shop):
    await shop.add_product("LAMP", London=10)
    task = await shop.run("order", to_leeds(LAMP=8))
    assert (task.state, await shop.levels("LAMP")) == ("planned", (10, 8))
    assert not await shop.reach.tasks(parent_id=task.id)
    assert ((await shop.dispatch(task)).state, await shop.levels("LAMP")) == ("shipped", (2, 0))
    for change in (shop.reach.cancel(task.id), shop.act(task, "order.amended", {"note": "hi"})):
        with pytest.raises(ReachError) as refusal:
            await change
        assert refusal.value.code == "too_late"


async def test_a_held_order_keeps_its_stock_and_label_and_cannot_leave(shop):
    await shop.add_product("KEPT", London=5)
    task = await shop.run("order", to_leeds(KEPT=5))
    held = await shop.act(task, "order.paused", {"reason": "ring them"})
    assert (held.data["holds"], await shop.levels("KEPT")) == ({"person": "ring them"}, (5, 5))
    with pytest.raises(ReachError, match="it is held"):
        await shop.dispatch(task)
    freed = await shop.act(task, "order.released")
    assert (freed.state, freed.data["shipments"]) == ("planned", task.data["shipments"])


async def test_an_amendment_voids_the_label_and_slip_and_keeps_the_last_units(shop):
    await shop.add_product("MOVE", London=5)
    task = await shop.run("order", to_leeds(MOVE=5) | {"destination": ANN | {"phone": "0113"}})
    await shop.act(task, "order.paused")
    held = await shop.act(task, "order.amended", {"destination": "9 Quay St, Bristol BS1 2JL"})
    assert (held.state, await shop.labelled("MOVE"), await shop.levels("MOVE")) == (
        "held",
        0,
        (5, 5),
    )
    to = (await shop.act(task, "order.released")).data["order"]["destination"]
    assert (to["name"], to["phone"], to["town"]) == ("Ann Lee", "0113", "Bristol")
    assert "Albert" not in str(to)
    assert (await shop.labelled("MOVE"), await shop.levels("MOVE")) == (5, (5, 5))
    with pytest.raises(ReachError, match="out of date"):
        await actions.dispatch(shop.reach, task)
    await shop.act(task, "order.amended", {"lines": [{"sku": "MOVE", "quantity": 2}]})
    assert await shop.levels("MOVE") == (5, 2)
    await shop.reach.cancel(task.id)
    await shop.reach.wait(task.id, settled=True)
    assert (await shop.labelled("MOVE"), await shop.levels("MOVE")) == (0, (5, 0))


async def test_an_amendment_takes_the_place_of_a_question_and_keeps_earlier_answers(shop):
    task = await shop.answer(await shop.run("order", {"text": "2 mugs to Leeds"}), "red mug")
    amended = await shop.act(task, "order.amended", {"destination": "Bristol, UK"})
    assert (amended.state, amended.data["order"]["lines"][0]["sku"]) == ("planned", "MUG-RED")
    for data in ({"text": "3 gnomes to Leeds"}, to_leeds(**{"MUG-GREEN": 4})):
        await shop.question(task := await shop.run("order", data))
        amended = await shop.act(task, "order.amended", {"lines": to_leeds(WOK=1)["lines"]})
        assert amended.state == "planned" and not await shop.reach.inbox(task_id=task.id)


async def test_each_warehouse_sends_its_own_parcel(shop):
    await shop.add_product("TWO", Manchester=3, London=2)
    task = await shop.run("order", to_leeds(TWO=5))
    [slip] = [each["slip"] for each in task.data["shipments"] if each["warehouse"] == "London"]
    part = await actions.dispatch(shop.reach, await actions.find_order(shop.reach, slip), [slip])
    assert (part.state, await shop.levels("TWO")) == ("part_shipped", (3, 3))
    with pytest.raises(ReachError, match="too late"):
        await shop.reach.cancel(task.id)
    assert ((await shop.dispatch(task)).state, await shop.levels("TWO")) == ("shipped", (0, 0))
    assert len(await shop.reach.tasks(parent_id=task.id)) == 2


async def test_the_policy_can_skip_the_wait_and_ship_cash_on_delivery(shop):
    await shop.add_product("COD", London=9)
    data = copy("COD", holds={"cash_on_delivery": "it is cash on delivery"})
    assert (await shop.run("order", data)).state == "held"
    bold = {f"{key} = false": f"{key} = true" for key in ("at_once", "on_delivery")}
    async with shop.changed(bold, "shop/policy.toml"):
        assert (await shop.run("order", data)).state == "shipped"
    assert await shop.levels("COD") == (8, 0)


async def test_an_unpaid_order_takes_no_stock_until_the_copy_that_clears_it(shop):
    await shop.add_product("LATE", London=9)
    task = await send(shop, copy("LATE", holds=UNPAID | {"risk": "high"}, at=1))
    assert (task.state, await shop.levels("LATE")) == ("held", (9, 0))
    assert (await send(shop, copy("LATE", holds=PAID, at=3))).data["holds"] == {"risk": "high"}
    assert (await send(shop, copy("LATE", holds=PAID | {"risk": None}))).state == "planned"
    assert (await send(shop, copy("LATE", 7, holds=UNPAID, at=2))).state == "planned"
    assert await shop.levels("LATE") == (9, 1)


async def test_nobody_is_asked_about_a_draft_until_it_is_released(shop):
    task = await send(shop, copy("DRAFT", to=None, holds={"status": "it is a draft"}))
    assert task.state == "held" and not await shop.reach.inbox(task_id=task.id)
    await shop.act(task, "order.released")
    assert "Where" in (await shop.question(task)).summary


async def test_a_copy_does_not_take_back_what_a_person_did(shop):
    await shop.add_product("OURS", London=9)
    task = await send(shop, copy("OURS", holds=UNPAID, at=1))
    await shop.act(task, "order.amended", {"destination": MOVED})
    await shop.act(task, "order.released")
    task = await send(shop, copy("OURS", 3, holds=UNPAID, at=2))
    assert (task.state, task.data["order"]["destination"]["town"]) == ("planned", "Bristol")
    assert await shop.levels("OURS") == (9, 3)


async def test_an_export_keeps_the_notes_that_only_the_webhook_had(shop):
    await shop.add_product("NAMED", London=9)
    engraved = {"sku": "NAMED", "quantity": 1, "note": "engraved Sam"}
    first = await send(shop, copy("NAMED", at=1) | {"lines": [engraved]})
    assert (await send(shop, copy("NAMED"))).data["shipments"] == first.data["shipments"]
    lines = (await send(shop, copy("NAMED", 3))).data["order"]["lines"]
    assert lines == [engraved, {"sku": "NAMED", "quantity": 2, "note": None}]


async def test_a_cancellation_that_comes_first_keeps_the_order_from_starting(shop):
    await shop.add_product("GONE", London=9)
    await send(shop, copy("GONE", standing="cancelled", at=2))
    task = await send(shop, copy("GONE", at=1))
    assert (task.state, await alerts(shop, task)) == ("cancelled", [])
    await send(shop, copy("GONE", at=3))
    assert "opened it again" in (await alerts(shop, task))[0]
    assert await shop.levels("GONE") == (9, 0)


async def test_a_cancellation_after_the_first_part_left_holds_the_rest(shop):
    await shop.add_product("REST", London=8)
    task = await shop.dispatch(await send(shop, copy("REST", 10, at=1)))
    rest = await shop.reaches(await shop.child(task, "order"), "backordered")
    await send(shop, copy("REST", 2, reduced=True, at=2))
    assert not await alerts(shop, task)
    await send(shop, copy("REST", 2, standing="cancelled", at=3))
    assert "already shipped, but the storefront has cancelled it" in (await alerts(shop, task))[0]
    await shop.reaches(rest, "held")


async def test_another_stores_order_with_the_same_number_amends_nothing(shop):
    await shop.add_product("TWIN", London=9)
    await send(shop, copy("TWIN", store="shopify", id="1"))
    task = await send(shop, copy("TWIN", 5, store="shopify", id="2"))
    assert "another store" in (await alerts(shop, task))[0]
    assert await shop.levels("TWIN") == (9, 1)


async def test_an_order_fulfilled_elsewhere_keeps_its_label_until_a_person_looks(shop):
    await shop.add_product("ELSE", London=9)
    await send(shop, copy("ELSE", at=1))
    task = await send(shop, copy("ELSE", standing="fulfilled", at=2))
    assert (task.state, await shop.labelled("ELSE")) == ("held", 1)
    assert (await send(shop, copy("OLD", standing="fulfilled"))).state == "closed"


@pytest.mark.parametrize("seed", range(2))
async def test_copies_in_any_order_and_all_at_once_end_as_the_latest(shop, seed):
    chance, sku = random.Random(seed), f"MIX{seed}"
    await shop.add_product(sku, London=500)
    copies = [
        copy(sku, n, to=to, at=n, holds=holds, number=f"{sku}-{order}")
        for order in range(10)
        for n, to, holds in [(1, ANN, UNPAID), (2, ANN, PAID), (3, MOVED, PAID), (4, ANN, PAID)]
    ] * 2
    chance.shuffle(copies)
    ids = {task.id for task in await asyncio.gather(*(send(shop, each) for each in copies))}
    for task in [await shop.reach.wait(each, settled=True) for each in ids]:
        assert (task.state, task.data["order"]["destination"]["town"]) == ("planned", "Leeds")
    assert (await shop.levels(sku), await shop.labelled(sku)) == ((500, 40), 40)


async def test_a_change_that_races_a_dispatch_wins_whole_or_is_too_late(shop):
    await shop.add_product("RACE", London=1000)
    chance, amended = random.Random(7), {"lines": [{"sku": "RACE", "quantity": 5}]}

    async def after_a_moment(work):
        await asyncio.sleep(chance.random() / 20)
        try:
            return await work
        except ReachError as refusal:
            assert refusal.code in ("too_late", "wrong_state")

    async def race(number):
        task = await shop.run("order", to_leeds(RACE=2))
        change = (
            shop.act(task, "order.amended", amended) if number % 2 else shop.reach.cancel(task.id)
        )
        works = actions.dispatch(shop.reach, task), change
        sent, changed = await asyncio.gather(*map(after_a_moment, works))
        task = await shop.reach.wait(task.id, settled=True)
        assert bool(sent) != bool(changed)
        assert task.state == ("shipped" if sent else "planned" if number % 2 else "cancelled")
        return task.state

    ends = Counter(await asyncio.gather(*map(race, range(60))))
    assert len(ends) == 3
    assert await shop.levels("RACE") == (1000 - 2 * ends["shipped"], 5 * ends["planned"])
    assert await shop.labelled("RACE") == 2 * ends["shipped"] + 5 * ends["planned"]
