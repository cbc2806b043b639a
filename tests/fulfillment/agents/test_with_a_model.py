"""The exception handler and the after-sales assistant, with a scripted model."""

import asyncio
import json
import re

import pytest

from reach_agents import ReachError, ToolError
from reach_agents.evaluation import Evaluation, Suite, summarize
from reach_agents.loop.prompt import NEWEST
from reach_coordinator.testing import eventually
from reach_fulfillment.agents.after_sales import loop
from tests.support.loop_project import answers, calls, offered, results
from tests.support.model_server import ModelServer, refuses
from tests.support.shops import Shop, edit, to_leeds

pytestmark = pytest.mark.slow

STAFF = {"id": "staff", "admin": True}


@pytest.fixture(scope="module")
async def server():
    async with ModelServer() as server:
        yield server


@pytest.fixture(scope="module")
async def shop(services, tmp_path_factory, server):
    changes = {"# env = { EXC": "env = { EXC", '"backorders.*"]': '"backorders.*", "model.orders"]'}
    shop = Shop(services, tmp_path_factory.mktemp("shop"), changes)
    setup = shop.folder / "after-sales/setup.toml"
    edit(setup, {"http://127.0.0.1:8080": server.url})
    with (shop.folder / "reach.toml").open("a") as config:
        config.write(f"{setup.read_text()}\n{server.table('orders')}[routing]\nembedder = false\n")
    edit(shop.folder / "shop/policy.toml", {"wait_for_restock = false": "wait_for_restock = true"})
    async with shop:
        yield shop


def request_in(body):
    return body["messages"][1]["content"].partition(NEWEST)[2]


def picks(words):
    def model(body):
        listed = json.loads(request_in(body))["alternatives"]
        number = next(each["number"] for each in listed if words in each["summary"])
        return answers({"number": number, "why": "as they asked"})

    return model


async def short_order(shop, sku):
    await shop.add_product(sku, London=9)
    return await shop.run("order", to_leeds(**{sku: 10}) | {"text": "All in one box, please"})


async def waiting_order(shop, server, key, **options):
    await shop.add_product(f"P{key}", London=0)
    server.script("orders", picks("wait for a restock"))
    task = await shop.run("order", to_leeds(**{f"P{key}": 1}), key=key, **options)
    assert task.state == "backordered"
    return task


async def approve(shop, task):
    [item] = await shop.reach.inbox(task_id=task.id, kind="approval")
    await shop.reach.decide(item.id, "approve")
    return await shop.reach.wait(task.id, timeout=60, settled=True)


async def test_the_model_chooses_among_what_the_policy_allows(shop, server):
    server.script("orders", picks("for good"), answers({"number": 9, "why": ""}), picks("wait"))
    task = await short_order(shop, "BOX")

    assert task.state == "backordered"
    assert task.data["amendments"][0]["summary"].endswith("(the model: as they asked)")
    first, _, last = server.asked("orders")
    assert "All in one box" in request_in(first)
    assert not [name for name in offered(first) if "backorders" in name]
    forbidden, unknown = (each["error"] for each in results(last))
    assert ("policy does not allow" in forbidden, "no alternative 9" in unknown) == (True, True)


async def test_a_model_that_insists_on_breaking_the_policy_brings_a_person(shop, server):
    server.script("orders", picks("for good"))
    task = await short_order(shop, "CUT")

    context = (await shop.question(task)).detail["context"]
    assert (context["model"]["reason"], len(context["trace"])) == ("errors", 3)
    assert await shop.labelled("CUT") == 0
    assert (await shop.answer(task, 1)).state == "planned"
    assert sum("one box" in request_in(body) for body in server.asked("orders")) == 3


async def test_the_rules_decide_if_the_model_cannot_be_had(shop, server):
    server.script("orders", refuses(402, "no credit"))
    task = await short_order(shop, "DOWN")

    assert task.data["amendments"][0]["changes"] in (["partial"], ["backorder"])
    assert await shop.reach.inbox(task_id=task.id) == []


async def test_the_assistant_follows_a_changed_order_number(shop, server):
    def model(body):
        """Acts on the last number in the prompt, so it is right only if the prompt is."""
        if results(body):
            return answers(json.dumps(results(body)))
        number = re.findall(r"\b100\d\b", body["messages"][1]["content"])[-1]
        tool = "orders.cancel" if "Cancel" in request_in(body) else "orders.get"
        return calls((tool, {"order": number}))

    first = await waiting_order(shop, server, "1001")
    second = await waiting_order(shop, server, "1002")
    server.script("your-model", model)
    chat = await shop.run("support", {"text": "Where is order 1001?"}, key="chat", user=STAFF)
    assert "P1001" in chat.data["answer"]

    for text in ("Sorry, I meant 1002", "Cancel it"):
        await shop.reach.publish("customer.said", {"text": text}, key="chat")
        await shop.reach.wait(chat.id, timeout=60, settled=True)
    chat = await approve(shop, chat)

    assert [(c["tool"], c["args"]) for c in chat.data["calls"]] == [
        ("orders.cancel", {"order": "1002"})
    ]
    states = [(await shop.reach.task(task.id)).state for task in (first, second)]
    assert states == ["backordered", "cancelled"]


async def test_a_customer_reaches_only_their_own_orders(shop):
    order = await shop.run("order", to_leeds(KETTLE=1), key="2001", user={"id": "a"})

    async def call(user, tool, **args):
        return (await shop.reach.call(tool, args, agent="after-sales", user={"id": user})).data

    [parcel] = (await call("a", "orders.get", order="2001"))["parcels"]
    assert parcel["status"] == "planned"
    await shop.dispatch(order)
    [parcel] = (await call("a", "orders.get", order="2001"))["parcels"]
    assert (parcel["status"], parcel["items"]) == ("awaiting_scan", {"KETTLE": 1})
    assert [each["order"] for each in await call("a", "orders.recent")] == ["2001"]
    assert await call("b", "orders.recent") == []
    for user, tool, number, cause in (
        ("b", "orders.get", "2001", "there is no order"),
        ("b", "orders.expedite", "2001", "there is no order"),
        ("a", "orders.get", "nonsense", "there is no order"),
        ("a", "orders.expedite", "2001", "already shipped"),
    ):
        with pytest.raises(ToolError, match=cause):
            await call(user, tool, order=number)


async def test_a_conversation_with_no_user_reaches_no_order(shop, server):
    await shop.run("order", to_leeds(KETTLE=1), key="2004", user={"id": "a"})
    server.script("your-model", calls(("orders.expedite", {"order": "2004"})), answers())
    chat = await shop.run("support", {"text": "Hurry order 2004 up"})
    assert (chat.state, "--user" in chat.data.get("reason", "")) == ("answered", True)

    for tool in (each for each in (await shop.reach.config()).tools if each.startswith("orders.")):
        args = {"orders.recent": {}, "orders.redirect": {"order": "2004", "address": "York"}}
        with pytest.raises(ReachError, match="only for a task that acts for a user"):
            await shop.reach.call(tool, args.get(tool, {"order": "2004"}), agent="after-sales")


async def test_a_customer_is_not_told_of_a_fraud_risk(shop):
    sale = {"number": "2002", "holds": {"risk": "likely fraud", "payment": "only part is paid"}}
    await shop.run("order", to_leeds(KETTLE=1) | {"sale": sale}, key="2002", user={"id": "c"})

    async def look(user):
        asked = shop.reach.call("orders.get", {"order": "2002"}, agent="after-sales", user=user)
        return (await asked).data

    shown = await look({"id": "c"})
    assert (shown["state"], shown["holds"]["payment"]) == ("held", "only part is paid")
    assert not re.search("risk|fraud", json.dumps(shown))
    assert (await look({"id": "boss", "admin": True}))["holds"] == sale["holds"]


async def test_the_rest_of_an_order_is_held_when_its_storefront_cancels_it(shop, server):
    await shop.add_product("REST", London=9)
    server.script("orders", picks("ship the rest now"), picks("wait for a restock"))
    data = to_leeds(REST=10) | {"sale": {"number": "2003"}}
    order = await shop.run("order", data, key="2003")
    await shop.dispatch(order)
    rest = await shop.reaches(await shop.child(order, "order"), "backordered")

    await shop.run(
        "order", data | {"sale": {"number": "2003", "standing": "cancelled"}}, key="2003"
    )
    await shop.reaches(rest, "held")


async def test_an_order_is_expedited_redirected_and_repeated(shop, server):
    leeds = to_leeds(WOK=1)
    old = await shop.run(
        "order", leeds | {"destination": {"name": "Ann", "town": "Leeds"}}, key="3001"
    )
    await shop.run("order", leeds | {"note": "for Mum", "sale": {"number": "3002"}}, key="3002")
    server.script(
        "your-model",
        calls(("orders.expedite", {"order": "3001"})),
        calls(("orders.redirect", {"order": "3001", "address": "York"})),
        calls(("orders.repeat", {"order": "3002"})),
        answers(),
    )
    chat = await shop.run(
        "support", {"text": "Make 3001 urgent, change its address; reorder 3002"}, user=STAFF
    )
    for _ in range(2):
        await approve(shop, chat)

    *_, redirected, repeated = results(server.asked("your-model")[-1])
    assert (redirected["result"]["order"], redirected["result"]["state"]) == ("3001", "planned")
    old = await shop.reach.task(old.id)
    where = old.data["order"]["destination"]
    assert (where["town"], where["name"], old.priority) == ("York", "Ann", "urgent")
    [again] = await shop.reach.tasks(key=repeated["result"]["new_order"])
    again = (await shop.reaches(again, "planned")).data
    assert again["shipments"][0]["items"] == {"WOK": 1}
    assert (again.get("sale"), again["order"].get("note")) == (None, None)


async def test_a_redirect_that_loses_to_a_dispatch_fails(shop, server):
    order = await shop.run("order", to_leeds(WOK=1), key="3003")
    server.script(
        "your-model", calls(("orders.redirect", {"order": "3003", "address": "York"})), answers()
    )
    chat = await shop.run("support", {"text": "Change the address of 3003"}, user=STAFF)

    async def both_wait():
        return len((await shop.reach.task(order.id)).steps) == 2

    await shop.reach.pause("fulfillment")
    await shop.reach.publish("order.dispatched", task_id=order.id)
    approving = asyncio.create_task(approve(shop, chat))
    await eventually(both_wait)
    await shop.reach.resume("fulfillment")
    await approving

    [redirected] = results(server.asked("your-model")[-1])
    assert "already shipped" in redirected["error"]


async def test_repeating_an_order_that_was_split_orders_all_of_it(shop, server):
    server.script("orders", picks("ship the rest now"))
    split = await short_order(shop, "SPLIT")
    assert split.data["later"]
    server.script("your-model", calls(("orders.repeat", {"order": split.id})), answers())
    await approve(shop, await shop.run("support", {"text": f"Reorder {split.id}"}, user=STAFF))

    [repeated] = results(server.asked("your-model")[-1])
    [again] = await shop.reach.tasks(key=repeated["result"]["new_order"])
    assert sum(line["quantity"] for line in again.data["lines"]) == 10


async def test_each_sample_case_can_be_passed_with_the_tools_and_results_it_is_shown(shop, server):
    suite = Suite.read(shop.folder / "after-sales/cases.toml")
    expected = {request.say: request for case in suite.cases for request in case.requests}

    def model(body):
        request = expected[request_in(body)]
        if request.escalates:
            return calls(("reach.escalate", {"reason": "a refund"}))
        if results(body) or not request.calls:
            return answers(json.dumps(results(body)))
        return calls(*((call.tool, call.args) for call in request.calls))

    server.script("your-model", model)
    played = await Evaluation(shop.reach, await shop.reach.config(), suite, loop).run("both")

    assert [fault for each in played for fault in each.faults] == []
    assert (summarize(played).cases, summarize(played).tool_choice) == (21, 1)
