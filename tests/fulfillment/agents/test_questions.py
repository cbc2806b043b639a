"""What the parser cannot settle goes to a person."""

import pytest

from tests.support.shops import ordered, to_leeds


async def test_a_question_lists_its_candidates_and_a_number_picks_one(shop):
    task = await shop.run("order", {"text": "2 mugs and a kettle to Leeds"})
    item = await shop.question(task)
    assert (task.state, task.waiting_for[0].item_id) == ("received", item.id)
    assert "1) 2 x Blue mug (MUG-BLUE)" in item.summary
    assert ordered(await shop.answer(task, "1")) == {"KETTLE": 1, "MUG-BLUE": 2}


@pytest.mark.parametrize(
    ("text", "answers", "expected"),
    [
        ("2 mugs to Leeds", ["red mug"], {"MUG-RED": 2}),
        ("2 mugs to Leeds", ["99", "gnome", "MUG-RED"], {"MUG-RED": 2}),
        ("2 mugs to Leeds", ["blue"], {"MUG-BLUE": 2}),
        (
            "2 mugs to Leeds",
            ["not blue", "2 blue mugs but hold them", "the red one"],
            {"MUG-RED": 2},
        ),
        ("2 mugs to Leeds", ["2 blue mugs to York", "3 red"], {"MUG-RED": 3}),
        ("a wok", ["same as last time", "to be confirmed", "not Leeds", "York"], {"WOK": 1}),
        ("send blue mugs to Leeds", [4], {"MUG-BLUE": 4}),
        ("send mugs to Leeds", ["1", "a dozen"], {"MUG-BLUE": 12}),
        ("a red kettle to Leeds", ["kettle"], {"KETTLE": 1}),
        ("a wok and 2 mugs to Leeds", ["a wok and 2 red mugs"] * 2, {"WOK": 1, "MUG-RED": 2}),
        ("a wok to Leeds. Cancel the gnome", ["ok"], {"WOK": 1}),
        ("how much is a wok?", ["2 woks", "Xqzzy", "1 Park Row\x00, Leeds"], {"WOK": 2}),
        ("a wok to Leeds by 31 February", ["none"], {"WOK": 1}),
        ("两个马克杯寄到上海", ["红色马克杯"], {"MUG-RED": 2}),
    ],
)
async def test_typed_answers_resume_the_order(shop, text, answers, expected):
    task = await shop.run("order", {"text": text})
    assert ordered(await shop.answer(task, *answers)) == expected


async def test_an_answer_keeps_what_the_customer_wrote_about_the_line(shop):
    task = await shop.run("order", {"text": "2 mugs engraved Sam, to Leeds"})
    [line] = (await shop.answer(task, "red mug")).data["order"]["lines"]
    assert line == {"sku": "MUG-RED", "quantity": 2, "note": "engraved Sam"}


async def test_what_a_person_skips_is_on_record(shop):
    task = await shop.run("order", {"text": "a kettle with a gnome to Leeds"})
    task = await shop.answer(task, "skip")
    assert ordered(task) == {"KETTLE": 1}
    assert task.data["amendments"][0]["summary"] == 'a person left out "a gnome"'


async def test_an_address_in_an_unknown_town_is_kept_and_a_date_is_read(shop):
    task = await shop.run("order", {"text": "a wok by 31 February", "destination": "1 Xqzzy Lane"})
    order = (await shop.answer(task, "York", "2040-03-01")).data["order"]
    assert order["destination"]["address"] == "1 Xqzzy Lane, York"
    assert order["deadline"] == "2040-03-01"


async def test_an_answer_can_name_a_product_added_since_the_question(shop):
    task = await shop.run("order", {"text": "2 qanuns to Leeds"})
    await shop.add_product("ZITHER", "Zither", London=50)
    assert ordered(await shop.answer(task, "zither")) == {"ZITHER": 2}


@pytest.mark.parametrize("decision", [("resolve", "Cancel"), ("reject",)])
async def test_a_person_can_call_an_order_off(shop, decision):
    task = await shop.run("order", {"text": "3 gnomes to Leeds"})
    await shop.reach.decide((await shop.question(task)).id, *decision)
    assert "3 gnomes" in (await shop.reaches(task, "failed")).data["reason"]


@pytest.mark.parametrize(
    ("data", "reason"), [({"text": 7}, "text"), (to_leeds(KETTLE=-1), "lines.0.quantity")]
)
async def test_malformed_data_fails_with_its_cause(shop, data, reason):
    task = await shop.run("order", data)
    assert task.state == "failed"
    assert reason in task.data["reason"]


@pytest.mark.parametrize(("prefix", "priority"), [("URGENT: ", "urgent"), ("", "normal")])
async def test_urgency_sets_the_priority_of_the_order_and_its_parcel(shop, prefix, priority):
    task = await shop.ship({"text": f"{prefix}a kettle to Leeds"})
    assert (task.priority, (await shop.child(task, "shipment")).priority) == (priority, priority)


async def test_a_size_is_picked_by_any_of_its_names(shop):
    for size in "SL":
        await shop.add_product(f"HOOD-{size}", f"Hoodie - Grey / {size}", London=50)
    task = await shop.run("order", {"text": "2 grey hoodies to Leeds"})
    assert ordered(await shop.answer(task, "large")) == {"HOOD-L": 2}


async def test_a_date_answer_with_more_to_it_is_asked_for_again(shop):
    task = await shop.run("order", {"text": "a wok to Leeds by 31 February"})
    vague = ["not Friday", "Friday if the payment clears", "to be confirmed"]
    task = await shop.answer(task, *vague, "by 1 March 2040")
    assert task.data["order"]["deadline"] == "2040-03-01"


LEFT_OVER = "2 blue mugs to Leeds by 1 March 2040. The vicar has the other key."


@pytest.mark.parametrize(
    ("answer", "lines", "town", "note"),
    [
        ("ok", {"MUG-BLUE": 2}, "Leeds", None),
        ("note", {"MUG-BLUE": 2}, "Leeds", "vicar"),
        ("3 woks", {"WOK": 3}, "Leeds", None),
        ("3 woks to York", {"WOK": 3}, "York", None),
    ],
)
async def test_leftovers_are_quoted_beside_what_was_understood(shop, answer, lines, town, note):
    task = await shop.run("order", {"text": LEFT_OVER})
    question = (await shop.question(task)).detail["question"]
    for part in ("vicar has the other key", "2 x Blue mug", "to Leeds", "01 Mar 2040"):
        assert part in question
    task = await shop.answer(task, answer)
    order = task.data["order"]
    assert (ordered(task), order["destination"]["town"]) == (lines, town)
    assert note in order["note"] if note else not order["note"]


async def test_an_order_held_by_an_answer_stays_so_until_it_is_released(shop):
    task = await shop.run("order", {"text": "2 woks to Leeds. Hold until payment clears"})
    task = await shop.answer(task, "hold")
    task = await shop.act(task, "order.amended", {"destination": "York"})
    assert (task.state, task.data["shipments"]) == ("held", [])
    assert "payment clears" in task.data["holds"]["person"]
    assert ordered(await shop.act(task, "order.released")) == {"WOK": 2}


async def test_an_order_held_before_its_items_are_known_is_asked_about_on_release(shop):
    task = await shop.answer(await shop.run("order", {"text": "how much is a wok?"}), "hold")
    assert (task.state, await shop.reach.inbox(task_id=task.id)) == ("held", [])
    task = await shop.act(task, "order.released")
    assert (await shop.answer(task, "handled")).state == "closed"


def mailed(text, **mail):
    return {"text": f"Subject: Order\n\n{text}", "mail": {"id": "m@example.com"} | mail}


@pytest.mark.parametrize(
    ("data", "quoted"),
    [
        (mailed("Do not send before the shop reopens"), "shop reopens"),
        (mailed("The attached order is a draft."), "draft"),
        (mailed("Please also send 2 kettles"), "2 x Kettle"),
        (mailed("Thanks", unread=["the attachment terms.pdf"]), "terms.pdf"),
    ],
)
async def test_what_comes_with_attached_lines_is_accounted_for(shop, data, quoted):
    task = await shop.run("order", data | to_leeds(PLATE=1))
    assert quoted in (await shop.question(task)).detail["question"]
    assert ordered(await shop.answer(task, "ok")) == {"PLATE": 1}


@pytest.mark.parametrize(
    "text",
    ["", "Hello,\n\nPlease find this week's order attached.\n\nThanks,\nAnn", "订单见附件。"],
)
async def test_a_mere_greeting_beside_attached_lines_is_no_question(shop, text):
    sender = f"ann{len(text)}@example.com"
    data = mailed(text, sender=sender) | to_leeds(PLATE=1)
    task = await shop.run("order", data)
    assert ordered(task) == {"PLATE": 1}
    assert task.data["order"]["destination"]["email"] == sender


async def test_a_delivery_note_reaches_the_order(shop):
    task = await shop.run("order", {"text": "A plate to Leeds. Please leave it with a neighbour."})
    assert "neighbour" in task.data["order"]["note"]


async def test_a_message_about_an_order_links_it_and_changes_nothing(shop):
    order = await shop.ship(to_leeds(PLATE=2), key="#70415")
    tracking = order.data["shipments"][0]["tracking"]
    thread = await shop.run(
        "order", mailed("a plate to York", sender="bo@example.com"), key="mail:t"
    )
    for data, about, decision in [
        ({"text": "Please cancel order 70415"}, order, ("resolve", "handled")),
        ({"text": f"Where is my parcel {tracking}?"}, order, ("reject",)),
        (mailed("Make that 3 plates to York", replies_to=["t"]), thread, ("resolve", "handled")),
        (mailed("Cancel my order", sender="bo@example.com"), thread, ("resolve", "handled")),
    ]:
        message = await shop.run("order", data)
        item = await shop.question(message)
        assert f"{about.key} ({about.state}, id {about.id})" in item.detail["question"]
        assert [each["task_id"] for each in item.detail["context"]["orders"]] == [about.id]
        await shop.reach.decide(item.id, *decision)
        assert (await shop.reaches(message, "closed")).data["about"] == [about.id]
        assert (await shop.reach.task(about.id)).data == about.data


async def test_a_new_order_in_an_old_thread_takes_one_click(shop):
    await shop.run("order", to_leeds(PLATE=1), key="mail:old")
    task = await shop.run("order", mailed("2 bowls to York", replies_to=["old"]))
    assert "2 x Rice bowl (BOWL); to York" in (await shop.question(task)).detail["question"]
    assert ordered(await shop.answer(task, "new")) == {"BOWL": 2}


async def test_a_settled_word_is_kept_as_an_alias_and_outlasts_an_import(shop):
    text = {"text": "2 pinnies to Leeds"}
    first, parked = await shop.run("order", text), await shop.run("order", text)
    assert ordered(await shop.answer(first, "apron")) == {"APRON": 2}
    assert (await shop.dispatch(first)).state == "shipped"
    offer = await shop.child(first, "alias")
    assert '"pinnies" mean Linen apron' in (await shop.question(offer)).summary
    assert (await shop.answer(offer, "keep")).state == "kept"
    assert (await shop.answer(parked, "cancel")).state == "failed"

    await shop.command("shop", "import", products="sku,name,aliases\nAPRON,Linen apron,apron")
    assert ordered(await shop.run("order", {"text": "3 pinnies to York"})) == {"APRON": 3}
    assert "pinnies" not in (await shop.command("shop", "aliases", "--forget", "Pinnies")).out
    assert "pinnies" in (await shop.question(await shop.run("order", text))).summary


async def test_goods_sold_in_packs_are_asked_for_in_packs(shop):
    await shop.add_product("NAP12", "Doilies 12 pack", London=50)
    for text, first in [
        ("24 doilies to Leeds", []),
        ("24 serviettes to Leeds", ["NAP12"]),
        ("24 serviettes to Leeds", ["Doilies 12 pack"]),
    ]:
        task = await shop.answer(await shop.run("order", {"text": text}), *first)
        question = (await shop.question(task)).detail["question"]
        assert "How many packs of 12" in question and "single items do you" not in question
        assert "2) 2 packs, 24 items in all; 24) 24 packs, 288 items in all" in question
        assert ordered(await shop.answer(task, "2")) == {"NAP12": 2}


async def test_a_stated_price_must_be_the_catalogs_as_it_is_now(shop):
    await shop.add_product("SIEVE", "Sieve", London=50)
    order = {"text": "2 sieves at £6 each to Leeds"}
    assert "£6 each" in (await shop.question(await shop.run("order", order))).summary
    await shop.sql("UPDATE shop.products SET price = 6 WHERE sku = 'SIEVE'")
    assert ordered(await shop.run("order", order)) == {"SIEVE": 2}


async def test_goods_named_beside_attached_lines_can_be_added_to_them(shop):
    task = await shop.run("order", mailed("Please also send 2 plates") | to_leeds(PLATE=2))
    lines = (await shop.answer(task, "add")).data["order"]["lines"]
    assert sum(line["quantity"] for line in lines) == 4


def sent_by(sender, subject, text="2 bowls to York"):
    mail = {"id": "m@example.com", "sender": f"{sender}@example.com"}
    return {"text": f"Subject: {subject}\n\n{text}", "mail": mail}


@pytest.mark.parametrize(("who", "text"), [("cy", "a plate to York"), ("di", "2 mugs to York")])
async def test_a_mail_that_may_revise_an_order_that_has_not_left_links_it(shop, who, text):
    first = await shop.run("order", sent_by(who, "Order", text))
    for subject in ["Re: Order", "Updated order", "修改订单", "Order", "New order", "订单", ""]:
        task = await shop.run("order", sent_by(who, subject))
        item = await shop.question(task)
        assert [each["task_id"] for each in item.detail["context"]["orders"]] == [first.id]
        assert (await shop.answer(task, "handled")).state == "closed"
    task = await shop.run("order", sent_by(who, "Re: Order"))
    assert ordered(await shop.answer(task, "new")) == {"BOWL": 2}
    assert ordered(await shop.run("order", sent_by(f"not-{who}", "Order"))) == {"BOWL": 2}


async def test_an_order_that_has_left_holds_up_no_later_mail(shop):
    await shop.ship(sent_by("ed", "Order"))
    assert ordered(await shop.run("order", sent_by("ed", "Re: Order"))) == {"BOWL": 2}
