"""A Shopify store on loopback: its token endpoint, its Admin GraphQL API and its webhooks."""

import gzip
import hmac
import itertools
import json
import re
import uuid
from base64 import b64encode
from collections import Counter
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from urllib.parse import parse_qsl

import graphql

from tests.support.http_server import HttpServer, reply

VERSION = "2026-10"
# `make shopify-schema` fetches it.
ADMIN_SCHEMA = Path.home() / f".cache/agent-reach-shopify/admin_{VERSION}.json.gz"

# What is served here, for when Shopify's own schema is absent.
_SERVED = """
type Query { order(id: ID!): Order, fulfillmentOrder(id: ID!): Part
             orders(first: Int!, query: String): Orders }
type Orders { nodes: [Order!]! }
type Order { id: ID!, name: String!, test: Boolean!, fulfillments: [Fulfillment!]!
             fulfillmentOrders(first: Int!): Parts! }
type Parts { nodes: [Part!]! }
type Part { id: ID!, status: String!, supportedActions: [Action!]!
            lineItems(first: Int!, after: String): Lines!
            fulfillments(first: Int!): Fulfillments! }
type Action { action: String }
type Lines { nodes: [Line!]!, pageInfo: Page! }
type Page { hasNextPage: Boolean!, endCursor: String }
type Line { id: ID!, sku: String, productTitle: String!, variantTitle: String
            remainingQuantity: Int! }
type Fulfillments { nodes: [Fulfillment!]! }
type Fulfillment { id: ID!, status: String!, trackingInfo: [Tracking!]! }
type Tracking { number: String, url: String }
type Mutation {
  fulfillmentCreate(fulfillment: FulfillmentInput!): Outcome
  fulfillmentTrackingInfoUpdate(
    fulfillmentId: ID!, trackingInfoInput: FulfillmentTrackingInput!, notifyCustomer: Boolean
  ): Outcome }
type Outcome { userErrors: [Fault!]! }
type Fault { message: String! }
input FulfillmentInput { lineItemsByFulfillmentOrder: [Share!]!, notifyCustomer: Boolean
                         trackingInfo: FulfillmentTrackingInput }
input Share { fulfillmentOrderId: ID!, fulfillmentOrderLineItems: [FulfillmentOrderLineItemInput!] }
input FulfillmentOrderLineItemInput { id: ID!, quantity: Int! }
input FulfillmentTrackingInput { company: String, number: String, numbers: [String!]
                                 url: String, urls: [String!] }
"""


@cache
def schema():
    if not ADMIN_SCHEMA.exists():
        return graphql.build_schema(_SERVED)
    introspection = json.loads(gzip.decompress(ADMIN_SCHEMA.read_bytes()))["data"]
    return graphql.build_client_schema(introspection, assume_valid=True)


@cache
def faults_in(query):
    rules = [*graphql.specified_rules, graphql.NoDeprecatedCustomRule]
    return [error.formatted for error in graphql.validate(schema(), graphql.parse(query), rules)]


class Shopify(HttpServer):
    """`fulfillments` has a dict for each: `order` (its name), `items`, `company`, `tracking` (a
    list) and `mails`, the number that Shopify has sent the customer about it.

    Each of `mishaps` strikes one write: "throttled", or "lost" or "internal" after it took effect.
    """

    secret = "shopify-signing-key"

    def __init__(self):
        super().__init__()
        self.answer = self._answer
        self.fulfillments, self.mishaps, self.tokens = [], [], set()
        self.on_hold = set()  # orders' names
        self._orders, self._parts = {}, {}
        self._ids = itertools.count(5_800_000_000_001)
        schema()

    @property
    def env(self):
        return {
            "SHOPIFY_SECRET": self.secret,
            "SHOPIFY_URL": self.url,
            "SHOPIFY_CLIENT_ID": "shopify-app-id",
            "SHOPIFY_CLIENT_SECRET": "shopify-app-secret",
        }

    def add_order(self, name, *locations, **fields):
        """A paid order, as its webhook's body. Each location is `{sku: quantity}`.

        A SKU with a space in it is the title of a product that has none.
        """
        id, now = next(self._ids), datetime.now(UTC).isoformat(timespec="seconds")
        order = {
            "id": id,
            "admin_graphql_api_id": f"gid://shopify/Order/{id}",
            "name": name,
            "order_number": int(re.sub(r"\D", "", name)),
            "email": "nora@example.com",
            "created_at": now,
            "updated_at": now,
            "cancelled_at": None,
            "closed_at": None,
            "test": False,
            "currency": "GBP",
            "financial_status": "paid",
            "fulfillment_status": None,
            "payment_gateway_names": ["shopify_payments"],
            "note": None,
            "shipping_address": {
                "first_name": "Nora",
                "last_name": "Quill",
                "name": "Nora Quill",
                "company": None,
                "address1": "12 Harrow Row",
                "address2": "Flat 3",
                "city": "Leeds",
                "province": "England",
                "province_code": "ENG",
                "zip": "LS1 4AB",
                "country": "United Kingdom",
                "country_code": "GB",
                "phone": "+441134960123",
            },
            "shipping_lines": [{"title": "Standard", "code": "Standard", "price": "3.95"}],
            "fulfillments": [],
            "refunds": [],
        }
        self._orders[order["admin_graphql_api_id"]] = order
        self._allocate(order, locations)
        order |= fields
        return dict(order)

    def update(self, order, *locations, **fields):
        """A later copy of an order. Locations, if given, replace its lines."""
        kept = self._orders[order["admin_graphql_api_id"]]
        if locations:
            self._allocate(kept, locations)
        later = datetime.fromisoformat(kept["updated_at"]) + timedelta(minutes=1)
        kept |= {"updated_at": later.isoformat()} | fields
        return dict(kept)

    def webhook(self, body, topic="orders/create"):
        """The `content` and `headers` of one delivery."""
        content = json.dumps(body).encode()
        signature = hmac.digest(self.secret.encode(), content, "sha256")
        headers = {
            "Content-Type": "application/json",
            "X-Shopify-Topic": topic,
            "X-Shopify-Shop-Domain": "quill-and-kettle.myshopify.com",
            "X-Shopify-API-Version": VERSION,
            "X-Shopify-Event-Id": str(uuid.uuid4()),
            "X-Shopify-Webhook-Id": str(uuid.uuid4()),
            "X-Shopify-Hmac-Sha256": b64encode(signature).decode(),
        }
        return {"content": content, "headers": headers}

    def risk(self, order, level="high"):
        """A delivery for /webhooks/shopify-risk."""
        body = {
            "provider_id": None,
            "provider_title": None,
            "risk_level": level,
            "created_at": order["created_at"],
            "order_id": order["id"],
            "admin_graphql_api_order_id": order["admin_graphql_api_id"],
        }
        return self.webhook(body, "orders/risk_assessment_changed")

    def _allocate(self, order, locations):
        self._parts = {id: part for id, part in self._parts.items() if part[0] is not order}
        order["line_items"] = []
        for items in locations:
            lines = {}
            self._parts[self._gid("FulfillmentOrder")] = order, lines
            for code, units in items.items():
                id, sku = self._gid("FulfillmentOrderLineItem"), None if " " in code else code
                lines[id] = {"id": id, "sku": sku, "productTitle": code, "remainingQuantity": units}
                order["line_items"].append(
                    {"id": next(self._ids), "sku": sku, "name": code, "title": code}
                    | dict.fromkeys(("quantity", "current_quantity", "fulfillable_quantity"), units)
                    | {"requires_shipping": True, "gift_card": False, "properties": []}
                )

    def _gid(self, kind):
        return f"gid://shopify/{kind}/{next(self._ids)}"

    def _answer(self, request):
        if (request.method, request.target) == ("POST", "/admin/oauth/access_token"):
            return self._grant(dict(parse_qsl(request.body.decode())))
        if (request.method, request.target) != ("POST", f"/admin/api/{VERSION}/graphql.json"):
            return reply({"errors": "Not Found"}, 404)
        if request.headers.get("x-shopify-access-token") not in self.tokens:
            return reply({"errors": "[API] Invalid API key or access token"}, 401)
        if errors := faults_in(query := request.json["query"]):
            return reply({"errors": errors})
        mishap = self.mishaps.pop(0) if self.mishaps and query.startswith("mutation") else None
        if mishap == "throttled":
            return _failure("THROTTLED")
        root = {
            "order": lambda _, id: self._order(self._orders[id]) if id in self._orders else None,
            "orders": self._search,
            "fulfillmentOrder": lambda _, id: self._part(id) if id in self._parts else None,
            "fulfillmentCreate": lambda _, fulfillment: _outcome(self._create(**fulfillment)),
            "fulfillmentTrackingInfoUpdate": lambda _, **args: _outcome(self._retrack(**args)),
        }
        document, variables = graphql.parse(query), request.json.get("variables")
        result = graphql.execute_sync(schema(), document, root, variable_values=variables)
        if mishap == "internal":
            return _failure("INTERNAL_SERVER_ERROR")
        return None if mishap == "lost" else reply(result.formatted)

    def _grant(self, form):
        if form != {
            "grant_type": "client_credentials",
            "client_id": self.env["SHOPIFY_CLIENT_ID"],
            "client_secret": self.env["SHOPIFY_CLIENT_SECRET"],
        }:
            return reply({"error": "invalid_request"}, 400)
        self.tokens.add(token := uuid.uuid4().hex)
        return reply({"access_token": token, "scope": "read_orders", "expires_in": 86399})

    def _search(self, _, first, query, **__):
        name = json.loads(query.removeprefix("name:")).lstrip("#")
        alike = [self._order(each) for each in self._orders.values() if name in each["name"]]
        return _page(alike[::-1], first)

    def _order(self, order):
        parts = [self._part(id) for id, (owner, _) in self._parts.items() if owner is order]
        return {
            "id": order["admin_graphql_api_id"],
            "name": order["name"],
            "test": order["test"],
            "fulfillments": [_node(f) for f in self.fulfillments if f["order"] == order["name"]],
            "fulfillmentOrders": lambda _, first, **__: _page(parts, first),
        }

    def _part(self, id):
        order, lines = self._parts[id]
        made = [_node(each) for each in self.fulfillments if id in each["parts"]]
        if order["cancelled_at"] or not any(each["remainingQuantity"] for each in lines.values()):
            status = "CLOSED"
        elif order["name"] in self.on_hold:
            status = "ON_HOLD"
        else:
            status = "IN_PROGRESS" if made else "OPEN"
        actions = {"CLOSED": [], "ON_HOLD": ["RELEASE_HOLD"]}.get(status, ["CREATE_FULFILLMENT"])
        return {
            "id": id,
            "status": status,
            "supportedActions": [{"action": each} for each in actions],
            "lineItems": lambda _, first, after=None, **__: _page(
                list(lines.values()), first, after
            ),
            "fulfillments": lambda _, first, **__: _page(made, first),
        }

    def _create(self, lineItemsByFulfillmentOrder, trackingInfo, notifyCustomer=False):
        if len(lineItemsByFulfillmentOrder) != 1:
            return "All fulfillment orders must be assigned to the same location."
        [share] = lineItemsByFulfillmentOrder
        if (id := share["fulfillmentOrderId"]) not in self._parts:
            return "Fulfillment order does not exist."
        if (status := self._part(id)["status"]) not in ("OPEN", "IN_PROGRESS"):
            return f"Fulfillment order {id} has an unfulfillable status= {status.lower()}."
        order, lines = self._parts[id]
        left = {key: line["remainingQuantity"] for key, line in lines.items()}
        named = share.get("fulfillmentOrderLineItems") or ()
        wanted = {each["id"]: each["quantity"] for each in named} or +Counter(left)
        if not all(0 < units <= left.get(key, 0) for key, units in wanted.items()):
            return "Invalid fulfillment order line item quantity requested."
        items = Counter()
        for key, units in wanted.items():
            lines[key]["remainingQuantity"] -= units
            items[lines[key]["productTitle"]] += units
        made = {"id": self._gid("Fulfillment"), "order": order["name"], "parts": [id], "mails": 0}
        self.fulfillments.append(made | {"items": dict(items)})
        return self._retrack(made["id"], trackingInfo, notifyCustomer)

    def _retrack(self, fulfillmentId, trackingInfoInput, notifyCustomer=False):
        for each in self.fulfillments:
            if each["id"] == fulfillmentId:
                each["tracking"] = trackingInfoInput.get("numbers") or [trackingInfoInput["number"]]
                each["company"] = trackingInfoInput.get("company")
                each["mails"] += bool(notifyCustomer)
                return None
        return "Fulfillment does not exist."


def _node(fulfillment):
    tracking = [{"number": number} for number in fulfillment["tracking"]]
    return {"id": fulfillment["id"], "status": "SUCCESS", "trackingInfo": tracking}


def _page(nodes, first, after=None):
    if first > 250:
        raise ValueError("first cannot exceed 250")
    end = int(after or 0) + first
    info = {"hasNextPage": end < len(nodes), "endCursor": str(end)}
    return {"nodes": nodes[end - first : end], "pageInfo": info}


def _outcome(refusal):
    return {"userErrors": [{"message": refusal}] if refusal else []}


def _failure(code):
    return reply({"errors": [{"message": code.capitalize(), "extensions": {"code": code}}]})
