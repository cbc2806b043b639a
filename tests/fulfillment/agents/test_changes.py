"""Changes that meet a parcel which has left, a person's own work, or a second order."""

import json

import pytest

from reach_agents import ReachError
from reach_fulfillment import actions
from reach_fulfillment.paperwork.printing import papers
from tests.fulfillment.agents.test_order_life import ANN, MOVED, alerts, copy, send
from tests.support.shops import ordered, to_leeds

pytestmark = pytest.mark.slow


async def part_shipped(shop, sku):
    """Two units have left London, and three wait in Manchester."""
    await shop.add_product(sku, Manchester=3, London=2)
    task = await send(shop, copy(sku, 5, at=1))
    [slip] = [each["slip"] for each in task.data["shipments"] if each["warehouse"] == "London"]
    return await actions.dispatch(shop.reach, task, [slip])


async def books(shop, sku):
    return *await shop.levels(sku), await shop.labelled(sku)


async def test_the_storefront_cancels_what_has_not_left(shop):
    task = await part_shipped(shop, "HALF")
    after = await send(shop, copy("HALF", 5, standing="cancelled", at=2))
    assert (after.state, await books(shop, "HALF")) == ("shipped", (3, 0, 2))
    assert "cancelled it" in (await alerts(shop, task))[0]
    assert not await shop.reach.tasks(parent_id=task.id, workflow="order")
    [unsent] = [each["slip"] for each in task.data["shipments"] if not each["dispatched"]]
    assert "out of date" in (await shop.command("shop", "dispatch", unsent, status=1)).err


async def test_the_storefront_redirects_what_has_not_left_and_its_echo_changes_nothing(shop):
    task = await part_shipped(shop, "ECHO")
    assert (await send(shop, copy("ECHO", 3, reduced=True, at=2))).state == "part_shipped"
    await send(shop, copy("ECHO", 3, reduced=True, to=MOVED, at=3))
    rest = await shop.reaches(await shop.child(task, "order"), "planned")
    to = rest.data["order"]["destination"]
    assert (ordered(rest), to["town"], to["name"]) == ({"ECHO": 3}, "Bristol", "Ann Lee")
    assert await books(shop, "ECHO") == (3, 3, 5)


async def test_a_refund_of_what_has_not_left_holds_it(shop):
    task = await part_shipped(shop, "LESS")
    await send(shop, copy("LESS", 1, reduced=True, at=2))
    await shop.reaches(await shop.child(task, "order"), "held")


async def test_a_person_amends_holds_and_cancels_the_rest_by_the_orders_number(shop):
    task = await part_shipped(shop, "HAND")
    said = await shop.command("shop", "amend", "HAND", "--line", "HAND=1", "--address", "York, UK")
    assert "HAND (rest)  planned" in said.out and "York" in said.out
    assert await books(shop, "HAND") == (3, 1, 3)
    assert "HAND (rest)  held" in (await shop.command("shop", "hold", "HAND")).out
    other = await part_shipped(shop, "STOP")
    await shop.command("shop", "cancel", "HAND", "STOP")
    for each in (task, other):
        assert (await shop.child(each, "order")).state == "cancelled"
        assert (await shop.child(each, "shipment")).state == "awaiting_scan"
        assert await books(shop, each.key) == (3, 0, 2)


async def test_the_commands_show_a_backordered_rest_and_what_was_not_printed(shop):
    await shop.add_product("SHORT", London=10)
    await send(shop, copy("SHORT", 2))
    await shop.command("shop", "print")
    said = await shop.command("shop", "amend", "SHORT", "--line", "SHORT=11")
    assert "to follow: 1 x SHORT" in said.out
    said = await shop.command("shop", "dispatch", "--all")
    assert "Not printed, so not dispatched: SHORT." in said.err
    await shop.command("shop", "dispatch", "--all", "--unprinted")
    assert "SHORT (rest)  held" in (await shop.command("shop", "hold", "SHORT")).out


async def test_all_means_every_parcel_that_any_run_has_printed(shop):
    await shop.add_product("EARLY", Manchester=3, London=2)
    await shop.add_product("OTHER", London=9)
    split, single = await send(shop, copy("EARLY", 5)), await send(shop, copy("OTHER", 1))
    await shop.command("shop", "print", "EARLY", "--warehouse", "London", "-o", "elsewhere")
    await papers(shop.reach, [single])  # as the console does
    late = await shop.run("order", to_leeds(OTHER=1))
    for _ in range(2):
        await shop.command("shop", "dispatch", "--all")
        states = [(await shop.reach.task(task.id)).state for task in (split, single, late)]
        assert states == ["part_shipped", "shipped", "planned"]


async def test_an_amendment_takes_a_sku_in_any_case(shop):
    await shop.add_product("Case-1", London=9)
    task = await shop.run("order", to_leeds(WOK=1))
    amended = await shop.act(task, "order.amended", {"lines": to_leeds(wok=2)["lines"]})
    assert ordered(amended) == {"WOK": 2}
    await shop.command("shop", "amend", task.id, "--line", "CASE-1=3", "--line", "wok=0")
    assert ordered(await shop.reach.task(task.id)) == {"Case-1": 3}


async def test_a_storefronts_edit_keeps_the_lines_that_a_person_amended(shop):
    await shop.add_product("TEA", London=20)
    task = await send(shop, copy("TEA", 2, at=1))
    await shop.act(task, "order.amended", {"lines": to_leeds(TEA=6)["lines"]})
    task = await send(shop, copy("TEA", at=2) | {"lines": to_leeds(TEA=2, WOK=1)["lines"]})
    assert ordered(task) == {"TEA": 6, "WOK": 1}
    task = await send(shop, copy("TEA", at=3) | {"lines": to_leeds(TEA=3, WOK=1)["lines"]})
    assert task.state == "held" and "3 x TEA" in (await alerts(shop, task))[0]


async def test_a_file_that_fills_in_the_old_address_does_not_undo_a_persons_new_one(shop):
    task = await send(shop, copy("WOK", number="FILL"))
    await shop.act(task, "order.amended", {"destination": MOVED})
    task = await send(shop, copy("WOK", number="FILL", to=ANN | {"postcode": "LS1 4AB"}))
    assert (task.state, task.data["order"]["destination"]["town"]) == ("planned", "Bristol")


async def test_a_copy_in_doubt_is_not_what_ships_even_if_the_order_had_not_been_read(shop):
    await shop.add_product("DOUBT", London=9)
    await send(shop, copy("DOUBT", to=None, holds={"status": "it is a draft"}))
    dated = {"updated_at": "2020-01-01T00:00:00Z"}
    task = await send(shop, copy("DOUBT", 5, holds={"status": "it is a draft"}, **dated))
    assert "5 x DOUBT in place of 1 x DOUBT" in (await alerts(shop, task))[0]
    assert ordered(await shop.act(task, "order.released")) == {"DOUBT": 1}


@pytest.mark.parametrize("keys", [("1030", "#1030"), ("#1031", "1031")])
async def test_a_number_with_and_without_its_hash_does_not_ship_twice(shop, keys):
    first, second = [await send(shop, copy("WOK", number=key)) for key in keys]
    assert (first.state, second.state) == ("planned", "held")
    assert f"order {keys[0]}" in (await alerts(shop, second))[0]
    assert (await shop.act(second, "order.released")).state == "planned"
    assert f"#{min(keys, key=len)}" in (await shop.command("shop", "hold", min(keys, key=len))).err


async def test_a_new_note_outdates_the_slip_and_keeps_the_label(shop):
    await shop.add_product("NOTE", London=5)
    task = await shop.run("order", to_leeds(NOTE=1))
    noted = await shop.act(task, "order.amended", {"note": "gift wrap"})
    assert noted.data["shipments"][0]["tracking"] == task.data["shipments"][0]["tracking"]
    with pytest.raises(ReachError, match="out of date"):
        await actions.dispatch(shop.reach, task)
    slip = noted.data["shipments"][0]["slip"]
    assert "shipped" in (await shop.command("shop", "dispatch", slip)).out


async def test_an_order_whose_new_address_is_in_doubt_has_no_label_and_is_named(shop):
    await shop.add_product("LOST", London=5)
    task = await send(shop, copy("LOST"))
    await shop.act(task, "order.amended", {"destination": "somewhere"})
    assert (await shop.question(task)).summary.startswith("Order LOST: ")
    assert await books(shop, "LOST") == (5, 1, 0)
    rows = map(json.loads, (await shop.command("shop", "export", "--json")).out.splitlines())
    [row] = [row for row in rows if row["order"] == "LOST"]
    assert (row["items"], row["destination"]) == ("1 x LOST", "somewhere")


async def test_no_copy_changes_an_order_that_came_as_mail(shop):
    await shop.add_product("POST", London=5)
    for units in (1, 4):
        data = to_leeds(POST=units) | {"mail": {"id": "a@example.com"}}
        task = await shop.run("order", data, key="mail:a@example.com")
    assert ordered(task) == {"POST": 1}


async def test_an_order_does_not_ship_past_an_answer_whose_question_an_import_took_away(shop):
    task = await shop.run("order", {"text": "2 samovars to Leeds"})
    await shop.question(task)
    await shop.command("shop", "import", new="sku,name,price,weight_kg\nSAMOVAR,Samovar,9,1")
    await shop.restock("SAMOVAR", London=5)
    assert (await shop.answer(task, "cancel")).state == "received"
    assert "answer was not used" in (await shop.question(task)).summary
    assert (await shop.answer(task, "cancel")).state == "failed"


async def test_submit_names_the_copies_that_were_older(shop):
    await shop.add_product("AGED", London=5)
    heading = "order,sku,qty,city,country,payment status\n"
    await shop.command("submit", "--wait", "--file", a=f"{heading}A1,AGED,1,Leeds,GB,paid")
    said = await shop.command("submit", "--file", b=f"{heading}A1,AGED,1,Leeds,GB,pending")
    assert "older copies: A1." in said.err and "revised" not in said.err
    said = await shop.command("submit", "--file", c=f"{heading}A1,AGED,2,Leeds,GB,paid")
    assert "older" not in said.err and "revised" in said.err


async def test_an_export_says_how_many_units_a_note_is_for(shop):
    await shop.add_product("CUP", London=5)
    lines = [{"sku": "CUP", "quantity": 3}, {"sku": "CUP", "quantity": 1, "note": "engrave Sam"}]
    await shop.run("order", to_leeds() | {"lines": lines})
    assert "1 x CUP: engrave Sam" in (await shop.command("shop", "export", "shipments")).out
