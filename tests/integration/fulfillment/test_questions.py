"""What the parser cannot settle goes to a model, if there is one, and then to a person."""

import json

import pytest

from tests.integration.fulfillment.shops import Shop, to_leeds
from tests.model_server import ModelServer, refuses, says


def ordered(task):
    assert task.state == "planned", task.waiting_for
    return {line["sku"]: line["quantity"] for line in task.data["order"]["lines"]}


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


@pytest.fixture(scope="module")
async def advised(services, tmp_path_factory):
    async with ModelServer() as server:
        changes = {
            '"Europe/London" }': '"Europe/London", ORDER_MODEL = "orders" }',
            "[limits.carriers]": server.table("orders") + "[limits.carriers]",
        }
        async with Shop(services, tmp_path_factory.mktemp("advised"), changes) as shop:
            shop.model = server
            yield shop


def reads(sku=None, point=0, **order):
    matches = [{"point": point, "sku": sku}]
    return says(json.dumps({"matches": matches, "order": to_leeds(**order)["lines"]}))


async def test_the_model_hears_only_of_what_the_rules_cannot_settle(advised):
    advised.model.script("orders", reads("KETTLE", KETTLE=500))
    assert ordered(await advised.run("order", {"text": "a wok to Leeds"})) == {"WOK": 1}
    assert not advised.model.asked("orders")

    text = "a wok and 2 water boilers to Leeds"
    assert ordered(await advised.run("order", {"text": text})) == {"WOK": 1, "KETTLE": 2}
    [system, user] = advised.model.asked("orders")[0]["messages"]
    assert "boilers" not in system["content"]
    assert json.loads(user["content"])["message"] == text


@pytest.mark.parametrize(
    "answer",
    [reads(), reads("NOPE", NOPE=2), reads("KETTLE", point=5), says("Sure!"), refuses(401, "no")],
    ids=["unsure", "invented", "other point", "prose", "broken"],
)
async def test_an_answer_that_fails_the_checks_leaves_it_to_a_person(advised, answer):
    advised.model.script("orders", answer)
    task = await advised.run("order", {"text": "2 water boilers to Leeds"})
    asked = len(advised.model.asked("orders"))
    assert ordered(await advised.answer(task, "kettle")) == {"KETTLE": 2}
    assert len(advised.model.asked("orders")) == asked > 0


async def test_the_models_reading_of_a_whole_message_waits_for_a_person(advised):
    advised.model.script("orders", reads("KETTLE", KETTLE=3))
    task = await advised.run("order", {"text": "how much is a kettle?", "destination": "Leeds"})
    assert "3 x Kettle" in (await advised.question(task)).summary
    assert ordered(await advised.answer(task, "ok")) == {"KETTLE": 3}
