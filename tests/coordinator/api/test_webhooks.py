"""Signed deliveries, and CloudEvents."""

import asyncio
import contextlib
import hmac
import json
import os
import subprocess
import sys
import time
from base64 import b64encode
from datetime import UTC, datetime, timedelta

import pytest
from cloudevents.core.bindings.http import to_binary_event, to_structured_event
from cloudevents.core.v1.event import CloudEvent
from pydantic import ValidationError
from standardwebhooks import Webhook

from reach_agents import ReachError
from reach_contracts.config import Config
from tests.coordinator.api.project import SECRETS


def shopify(order, secret=SECRETS["SHOPIFY_SECRET"], topic="orders/create"):
    body = json.dumps(order).encode()
    signature = b64encode(hmac.digest(secret.encode(), body, "sha256")).decode()
    headers = {"X-Shopify-Hmac-Sha256": signature, "X-Shopify-Topic": topic}
    return {"content": body, "headers": headers}


def woocommerce(order, secret=SECRETS["WOOCOMMERCE_SECRET"]):
    signed = shopify(order, secret)
    headers = {"X-WC-Webhook-Signature": signed["headers"]["X-Shopify-Hmac-Sha256"]}
    return signed | {"headers": headers | {"X-WC-Webhook-Delivery-ID": "one for a whole second"}}


def standard(id, payload, age=0):
    body, sent = json.dumps(payload), datetime.now(UTC) - timedelta(seconds=age)
    signature = Webhook(SECRETS["STANDARD_SECRET"]).sign(id, sent, body)
    headers = {"webhook-id": id, "webhook-timestamp": str(int(sent.timestamp()))}
    return {"content": body, "headers": headers | {"webhook-signature": f"v1,b2xk {signature}"}}


async def reach(stack, *args):
    """What the command tells its user."""
    command = [sys.executable, "-m", "reach_coordinator.cli", *args]
    options = {"cwd": stack.folder, "env": os.environ | stack.env, "text": True}
    done = await asyncio.to_thread(subprocess.run, command, capture_output=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stderr


def cloudevent(id, source="/till"):
    return {"specversion": "1.0", "id": id, "source": source, "type": "com.example.sale"}


async def test_a_shopify_order_is_one_task_however_it_is_redelivered(stack, http):
    order = {"id": 820982911946154508, "note": "你好"}
    first = await asyncio.gather(
        *(http["nobody"].post("/webhooks/shop", **shopify(order)) for _ in range(4))
    )
    changed = await http["nobody"].post("/webhooks/shop", **shopify(order | {"note": "later"}))
    [task] = await stack.reach.tasks(key="shop-820982911946154508")
    assert task.data == order
    assert sorted(each.json()["status"] for each in first) == ["created"] + ["duplicate"] * 3
    assert (changed.status_code, changed.json()) == (
        200,
        {"status": "duplicate", "task_id": task.id},
    )


async def test_a_storefronts_copies_reach_one_task_under_the_orders_number(stack, http):
    async def send(name, delivery):
        return (await http["nobody"].post(f"/webhooks/{name}", **delivery)).json()["status"]

    items = [{"sku": "MUG", "quantity": 2}]
    unpaid = {"id": 7, "name": "#7", "financial_status": "pending", "line_items": items}
    copies = [unpaid, unpaid | {"financial_status": "paid"}, unpaid]
    statuses = [await send("sales", shopify(copy)) for copy in copies]
    assert statuses == ["created", "revised", "duplicate"]
    [task] = await stack.reach.tasks(key="#7")
    assert task.data["lines"] == items
    assert await send("sales", shopify(unpaid | {"name": "#8", "test": True})) == "created"
    assert [task.test for task in await stack.reach.tasks(key="#8")] == [True]

    order = {"id": 7, "number": "7", "status": "processing", "line_items": items}
    assert await send("woo", woocommerce(order)) == "created"
    [task] = await stack.reach.tasks(key="eu:7")
    assert task.data["sale"]["store"] == "woocommerce"


async def test_a_file_revises_what_a_webhook_brought_and_says_so(stack, http, tmp_path):
    def order(number, quantity):
        return {"name": number, "line_items": [{"sku": "MUG", "quantity": quantity}]}

    await http["nobody"].post("/webhooks/sales", **shopify(order("#20", 1) | {"id": 20}))
    copies = [order("#20", 2), order("#21", 1), order("#21", 3), order("#22", 1) | {"test": True}]
    (file := tmp_path / "orders.json").write_text(json.dumps(copies))
    command = ("submit", "--workflow", "sale", "--file", str(file))
    first = await reach(stack, *command)
    assert "Submitted 2; 0 had been submitted before" in first
    [twice], [test] = [await stack.reach.tasks(key=key) for key in ("#21", "#22")]
    assert (twice.data["lines"][0]["quantity"], test.test) == (1, True)
    again = await reach(stack, *command)
    assert "Submitted 0; 4 had been" in again
    assert "older copies: #20, #21." in again  # no agent here has applied them


async def test_woocommerces_deliveries_in_one_second_each_count_and_its_ping_does_not(stack, http):
    receipts = [await http["nobody"].post("/webhooks/woo", **woocommerce({"n": n})) for n in "aba"]
    assert [each.json()["status"] for each in receipts] == ["created", "created", "duplicate"]
    position = await stack.reach.position()
    ping = await http["nobody"].post("/webhooks/woo", data={"webhook_id": "12"})
    assert (ping.status_code, await stack.reach.position()) == (200, position)


async def test_a_delivery_that_is_not_rightly_signed_stores_nothing(stack, http):
    position = await stack.reach.position()
    paid = {"order": "x", "amount": 1}
    for name, delivery in [
        ("shop", shopify({"id": 1}, "another secret")),
        ("shop", shopify({"id": 1}) | {"content": b'{"id": 2}'}),
        ("shop", {"content": b"{", "headers": {"X-Shopify-Hmac-Sha256": b"\xff"}}),
        ("shop", {"data": {"webhook_id": "12"}}),
        ("woo", {"data": {"webhook_id": "12", "id": "1"}}),
        ("woo", woocommerce({"id": 1}, "another secret")),
        ("woo", shopify({"id": 1}, SECRETS["WOOCOMMERCE_SECRET"])),
        ("unset", shopify({"id": 1}, "")),
        ("unknown", shopify({"id": 1})),
        ("paid", standard("old", paid, age=400)),
        ("paid", standard("early", paid, age=-400)),
        ("paid", standard("altered", paid) | {"content": b"{}"}),
        ("paid", {"json": paid}),
        ("cloud", {"json": cloudevent("unsigned")}),
    ]:
        assert (await http["nobody"].post(f"/webhooks/{name}", **delivery)).status_code == 401
    assert await stack.reach.position() == position


async def test_a_delivery_is_ignored_by_its_condition_and_refused_without_its_key(http):
    other = await http["nobody"].post("/webhooks/shop", **shopify({}, topic="carts/update"))
    assert other.json()["status"] == "ignored"
    for order in ({}, {"id": None}, {"id": ""}, {"id": "\0"}, [], {"id": 1e30}):
        response = await http["nobody"].post("/webhooks/shop", **shopify(order))
        assert response.status_code == 422, order


async def test_a_huge_id_makes_an_exact_key(stack, http):
    for id in (10**30, 10**30 + 1):
        assert await status_of(http, "shop", shopify({"id": id})) == "created"
        assert len(await stack.reach.tasks(key=f"shop-{id}")) == 1


async def test_a_standard_webhook_counts_once_under_either_set_of_headers(stack, http):
    await stack.reach.submit("order", {}, key="o-9")
    delivery = standard("msg_9", {"order": "o-9", "amount": 1})
    svix = {name.replace("webhook", "svix"): each for name, each in delivery["headers"].items()}
    assert await status_of(http, "paid", delivery | {"headers": svix}) == "delivered"
    assert await status_of(http, "paid", delivery, {"svix-id": "other"}) == "duplicate"
    assert await status_of(http, "paid", delivery | {"headers": svix}, {"webhook-id": "x"}) == 401


async def test_slack_gets_its_challenge_back_and_a_retry_counts_once(http):
    def slack(payload, age=0, secret=SECRETS["SHOPIFY_SECRET"]):
        body, sent = json.dumps(payload), str(int(time.time()) - age)
        digest = hmac.digest(secret.encode(), f"v0:{sent}:{body}".encode(), "sha256")
        headers = {"X-Slack-Signature": f"v0={digest.hex()}", "X-Slack-Request-Timestamp": sent}
        return {"content": body, "headers": headers}

    hello = {"type": "url_verification", "challenge": "abc"}
    assert (await http["nobody"].post("/webhooks/slack", **slack(hello))).json() == {
        "challenge": "abc"
    }
    assert await status_of(http, "slack", slack(hello, secret="another")) == 401
    assert await status_of(http, "slack", slack({"event_id": "Ev1"}, age=60)) == "delivered"
    assert await status_of(http, "slack", slack({"event_id": "Ev1", "n": 2})) == "duplicate"


async def test_a_scheme_of_ones_own_takes_json_and_forms(stack, http):
    for body in (b'{"order": "f1"}', b"order=f2", b"payload=%7B%22order%22%3A%22f3%22%7D"):
        digest = hmac.digest(SECRETS["SHOPIFY_SECRET"].encode(), body, "sha512")
        delivery = {"content": body, "headers": {"X-Sig": digest.hex().upper()}}
        assert await status_of(http, "own", delivery) == "created"
    assert [task.data for task in await stack.reach.tasks(key="f3")] == [{"order": "f3"}]


async def test_a_standard_webhook_reaches_its_task_once(stack, http):
    task = await stack.reach.submit("order", {}, key="o-7")
    for amount, status in ((3, "delivered"), (4, "duplicate")):
        delivery = standard("msg_1", {"order": "o-7", "amount": amount})
        response = await http["nobody"].post("/webhooks/paid", **delivery)
        assert response.json() == {"status": status, "task_id": task.id}
    events = (await stack.reach.task(task.id)).events
    assert [each.data for each in events if each.type == "payment.received"] == [{"cents": 300}]


async def test_a_second_id_header_does_not_make_a_signed_delivery_new(stack, http):
    task = await stack.reach.submit("order", {}, key="o-8")
    delivery = standard("msg_2", {"order": "o-8", "amount": 1})
    signed, other = [*delivery["headers"].items()], [("webhook-id", "msg_3")]
    for headers in (signed, signed + other, other + signed):
        await http["nobody"].post("/webhooks/paid", **delivery | {"headers": headers})
    events = (await stack.reach.task(task.id)).events
    assert [each.type for each in events].count("payment.received") == 1


async def test_a_signed_cloudevent_counts_once_whatever_its_unsigned_headers_say(http):
    async def send(delivery, id=None):
        binary = {f"ce-{name}": value for name, value in cloudevent(id).items()} if id else {}
        delivery = delivery | {"headers": delivery["headers"] | binary}
        response = await http["nobody"].post("/webhooks/signed", **delivery)
        return response.json().get("status", response.status_code)

    sale, same_again = standard("msg_4", {"total": 5}), standard("msg_5", {"total": 5})
    statuses = [await send(sale, "a"), await send(sale, "b"), await send(same_again, "c")]
    assert statuses == ["created", "duplicate", "created"]
    structured = standard("msg_6", cloudevent("d"))
    assert [await send(structured), await send(structured, "e")] == ["created", 415]


async def status_of(http, name, delivery, unsigned=()):
    delivery = delivery | {"headers": delivery["headers"] | dict(unsigned)}
    response = await http["nobody"].post(f"/webhooks/{name}", **delivery)
    return response.json().get("status", response.status_code)


def unsigned_headers(id):
    names = ("X-Shopify-Event-Id", "X-Shopify-Webhook-Id", "X-WC-Webhook-Delivery-ID")
    binary = {f"ce-{name}": value for name, value in cloudevent(id).items()}
    return dict.fromkeys((*names, "X-Shopify-Topic", "ce-type", "ce-subject"), id) | binary


@pytest.mark.parametrize(
    ("name", "sign"),
    [
        ("topics", shopify),
        ("shop-paid", shopify),
        ("shop-cloud", shopify),
        ("other-store", woocommerce),
    ],
)
async def test_a_signed_body_counts_once_and_another_counts_whatever_the_headers(http, name, sign):
    statuses = [
        await status_of(http, name, sign({"order": name, "n": n}), unsigned_headers(id))
        for n, id in [(1, "a"), (1, "a"), (1, "b"), (2, "a")]
    ]
    assert [each == "duplicate" for each in statuses] == [False, True, True, False]
    assert statuses[0] == statuses[3] in ("created", "held", "delivered")


async def test_webhooks_that_do_the_same_for_one_secret_share_their_count(http):
    body = {"order": "shared"}
    assert await status_of(http, "twin", shopify(body)) == "created"
    assert await status_of(http, "topics", shopify(body)) == "duplicate"
    assert await status_of(http, "other-store", woocommerce(body)) == "created"
    # An order that is paid at the checkout comes with one body for both topics.
    assert await status_of(http, "shop-paid", shopify(body, topic="orders/paid")) == "held"


@pytest.mark.parametrize(
    ("headers", "stored_as"),
    [
        ({"X-Shopify-Event-Id": "e1", "X-Shopify-Webhook-Id": "w1"}, "orders/create:e1"),
        ({"X-Shopify-Webhook-Id": "w2"}, "w2"),
    ],
)
async def test_a_delivery_that_the_first_release_stored_counts_once(
    stack, http, headers, stored_as
):
    body = {"order": stored_as}
    task = await stack.reach.submit("order", body, key=f"twin:{stored_as}")
    await stack.reach.publish("payment.received", body, id=f"shop-paid:{stored_as}", key=stored_as)
    await stack.sql("UPDATE names SET space = '#event' WHERE name = $1", f"shop-paid:{stored_as}")
    for name in ("twin", "shop-paid"):
        assert await status_of(http, name, shopify(body), headers) == "duplicate"
    with contextlib.suppress(ReachError):  # it may have ended by itself
        await stack.reach.cancel(task.id)
    await stack.reach.wait(task.id, settled=True)
    await stack.reach.forget(task.id)
    assert await status_of(http, "twin", shopify(body), headers) == "duplicate"
    for id in ("e2", "e" * 5000):
        other, headers = shopify(body | {"n": id}), {"X-Shopify-Event-Id": id}
        assert await status_of(http, "twin", other, headers) == "created"


async def test_a_new_tasks_key_cannot_come_from_what_is_not_signed(http):
    binary = standard("msg_7", {"total": 5})
    assert await status_of(http, "by-subject", binary, unsigned_headers("a")) == 422
    structured = standard("msg_8", cloudevent("f") | {"subject": "signed"})
    assert await status_of(http, "by-subject", structured) == "created"


@pytest.mark.parametrize("path", ["/webhooks/cloud", "/api/cloudevents"])
async def test_a_cloudevent_counts_once_in_whichever_form(stack, http, path):
    attributes = cloudevent(f"café {path}") | {"datacontenttype": "application/json"}
    receipts = []
    for render in (to_binary_event, to_structured_event):
        message = render(CloudEvent(dict(attributes), {"total": 5}))
        response = await http["operator"].post(path, headers=message.headers, content=message.body)
        receipts.append(response.json())
    batch = [attributes, attributes | {"source": "/other"}]
    headers = {"Content-Type": "application/cloudevents-batch+json"}
    receipts += (await http["operator"].post(path, json=batch, headers=headers)).json()
    assert [each["status"] == "duplicate" for each in receipts] == [False, True, True, False]
    if path == "/webhooks/cloud":
        assert (await stack.reach.task(receipts[0]["task_id"])).data == {"total": 5}


async def test_a_batch_with_a_malformed_event_stores_none(stack, http):
    position, batch = await stack.reach.position(), [cloudevent("good"), {"id": "bad"}]
    headers = {"Content-Type": "application/cloudevents-batch+json"}
    response = await http["operator"].post("/webhooks/cloud", json=batch, headers=headers)
    assert (response.status_code, await stack.reach.position()) == (422, position)


async def test_with_no_core_to_store_it_a_delivery_is_not_accepted(stack, http):
    await stack.kill("core")
    refused = await http["nobody"].post("/webhooks/shop", **shopify({"id": "outage"}))
    await stack.start_core()
    assert refused.status_code == 503
    assert (await http["nobody"].post("/webhooks/shop", **shopify({"id": "outage"}))).is_success
    assert len(await stack.reach.tasks(key="shop-outage")) == 1


@pytest.mark.parametrize(
    ("table", "problem"),
    [
        ({"signature": "shopify", "event": "a"}, "needs a secret"),
        ({"signature": {"header": "s", "id_header": "i"}, "event": "a"}, "signs must hold"),
        ({"signature": "token"}, "either workflow or event"),
        ({"signature": "token", "event": "a", "scope": "eu"}, "put it in the key"),
        ({"signature": "token", "workflow": "nowhere"}, "unknown workflow"),
        ({"signature": "token", "event": "a", "key": "shop-{id}"}, "did you mean body.id"),
    ],
)
def test_a_wrong_table_is_explained(table, problem):
    with pytest.raises(ValidationError, match=problem):
        Config.model_validate({"webhooks": {"hook": table}})


async def test_a_webhook_that_would_take_anothers_body_is_refused(stack):
    written = (await stack.reach.config()).as_written()
    del written["webhooks"]["shop-paid"]["when"]
    with pytest.raises(ReachError, match=r"webhooks\.shop-paid: it would take a body"):
        await stack.reach.apply(Config.model_validate(written))
