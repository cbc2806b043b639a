"""A WooCommerce store on loopback: orders and their notes in REST v3, and its webhooks."""

import hmac
import itertools
import json
import re
from base64 import b64encode
from datetime import UTC, datetime, timedelta

from tests.support.http_server import HttpServer, reply

_STATUSES = ("pending", "processing", "on-hold", "completed", "cancelled", "refunded", "failed")


class WooCommerce(HttpServer):
    """`orders` is by number. `notes` has a dict for each: `order` (its number), `note` and
    `customer_note`, which is true if WooCommerce has mailed it.

    Each "lost" in `mishaps` drops the answer to one note, after it was stored.
    """

    secret = "woocommerce-signing-key"

    def __init__(self):
        super().__init__()
        self.answer = self._answer
        self.orders, self.notes, self.mishaps = {}, [], []
        self.plain_permalinks = False
        self._ids = itertools.count(70_001)

    @property
    def env(self):
        return {
            "WOOCOMMERCE_SECRET": self.secret,
            "WOOCOMMERCE_URL": self.url,
            "WOOCOMMERCE_KEY": "ck_for_tests",
            "WOOCOMMERCE_KEY_SECRET": "cs_for_tests",
        }

    def add_order(self, number, items, **fields):
        """A paid order of `{sku: quantity}`, as its webhook's body. Its id is not its number."""
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S")
        address = {
            "first_name": "Owen",
            "last_name": "Marsh",
            "company": "",
            "address_1": "8 Tanner Street",
            "address_2": "",
            "city": "York",
            "state": "",
            "postcode": "YO1 6JP",
            "country": "GB",
            "phone": "",
        }
        self.orders[number] = {
            "id": next(self._ids),
            "parent_id": 0,
            "number": number,
            "order_key": f"wc_order_{number}",
            "created_via": "checkout",
            "status": "processing",
            "currency": "GBP",
            "date_created_gmt": now,
            "date_modified_gmt": now,
            "payment_method": "stripe",
            "customer_note": "",
            "billing": address | {"email": "owen@example.com", "phone": "01904 496000"},
            "shipping": address,
            "line_items": self._lines(items),
            "shipping_lines": [{"method_id": "flat_rate", "method_title": "Flat rate"}],
            "refunds": [],
        } | fields
        return dict(self.orders[number])

    def update(self, order, items=None, **fields):
        """A later copy of an order."""
        kept = self.orders[order["number"]]
        later = datetime.fromisoformat(kept["date_modified_gmt"]) + timedelta(minutes=1)
        kept |= {"line_items": self._lines(items)} if items else {}
        kept |= {"date_modified_gmt": later.isoformat()} | fields
        return dict(kept)

    def webhook(self, body, topic="order.created"):
        """The `content` and `headers` of one delivery."""
        content = json.dumps(body).encode()
        signature = hmac.digest(self.secret.encode(), content, "sha256")
        headers = {
            "Content-Type": "application/json",
            "X-WC-Webhook-Source": f"{self.url}/",
            "X-WC-Webhook-Topic": topic,
            "X-WC-Webhook-Resource": topic.partition(".")[0],
            "X-WC-Webhook-Event": topic.partition(".")[2],
            "X-WC-Webhook-ID": "3",
            "X-WC-Webhook-Delivery-ID": f"{next(self._ids):032x}",
            "X-WC-Webhook-Signature": b64encode(signature).decode(),
        }
        return {"content": content, "headers": headers}

    def _lines(self, items):
        return [
            {"id": next(self._ids), "name": sku, "sku": sku, "quantity": units, "meta_data": []}
            for sku, units in items.items()
        ]

    def _answer(self, request):
        if self.plain_permalinks:
            return reply(b"<!doctype html><title>Shop</title>", content_type="text/html")
        path = request.target.partition("?")[0]
        if not (route := re.fullmatch(r"/wp-json/wc/v3/orders(?:/(\d+)(/notes)?)?", path)):
            return _refusal("rest_no_route", 404)
        login = f"{self.env['WOOCOMMERCE_KEY']}:{self.env['WOOCOMMERCE_KEY_SECRET']}"
        if request.headers.get("authorization") != f"Basic {b64encode(login.encode()).decode()}":
            return _refusal("woocommerce_rest_cannot_view", 401)
        if not route[1]:
            if int(request.query.get("per_page", 10)) > 100:
                return _refusal("rest_invalid_param", 400)
            found = (o for o in self.orders.values() if request.query["search"] in json.dumps(o))
            return reply([_fields(each, request) for each in found])
        if not (order := next((o for o in self.orders.values() if o["id"] == int(route[1])), None)):
            return _refusal("woocommerce_rest_shop_order_invalid_id", 404)
        if route[2]:
            return self._notes(order["number"], request)
        if request.method != "GET":
            if request.json["status"] not in _STATUSES:
                return _refusal("rest_invalid_param", 400)
            self.update(order, status=request.json["status"])
        return reply(_fields(order, request))

    def _notes(self, number, request):
        if request.method == "GET":
            return reply([_fields(each, request) for each in self.notes if each["order"] == number])
        if "id" in request.json or not isinstance(request.json.get("note"), str):
            return _refusal("rest_invalid_param", 400)
        note = {"order": number, "note": request.json["note"]}
        self.notes.append(note | {"customer_note": request.json.get("customer_note", False)})
        return None if self.mishaps and self.mishaps.pop() else reply(self.notes[-1], 201)


def _fields(resource, request):
    names = request.query.get("_fields")
    return {name: resource[name] for name in names.split(",")} if names else resource


def _refusal(code, status):
    return reply(
        {"code": code, "message": code.replace("_", " "), "data": {"status": status}}, status
    )
