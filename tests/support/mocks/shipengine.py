"""ShipEngine on loopback. It refuses what ShipEngine refuses, and keeps to its OpenAPI document.

    async with ShipEngine() as carrier:          # give `carrier.env` to the core
        carrier.fail("POST /v1/labels", LOSE_ANSWER)
        carrier.scan(carrier.live[0]["tracking_number"], "DE")

Leaving the block fails if a request or an answer broke the document.
"""

import os
import re
import uuid
from collections import defaultdict, deque
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

import jsonschema_rs
import tomlkit
import yaml

from reach_fulfillment.connections.shipengine.labels import buy_label
from tests.support.http_server import HttpServer, reply

KEY = "TEST_loopback/only+key"
LOSE_ANSWER = "do it, then hang up"
HANG_UP = "hang up first"
DOCUMENT = Path(
    os.environ.get("SHIPENGINE_OPENAPI")
    or Path(__file__).parents[4] / "shared/data/openapi/shipengine.yaml"
)

# code: carrier id, name, price, price a kilogram, days, most kilograms
SERVICES = {
    "heron_ground": ("se-1", "Heron Ground", 5, 1, 4, 20),
    "heron_next_day_air": ("se-1", "Heron Next Day Air", 20, 2, 1, 20),
    "otter_parcel": ("se-2", "Otter Parcel", 7, 1, 3, 20),
}
CARRIERS = {"se-1": "Heron", "se-2": "Otter"}
_ADDRESS = ("name", "phone", "address_line1", "city_locality", "postal_code", "country_code")
_NOW = "2030-01-01T00:00:00Z"
# The document requires these, but ShipEngine's guides leave them out of these requests.
_NOT_REQUIRED = {
    "calculate_rates_request_body": {"shipment_id"},
    "address_validating_shipment": {"carrier_id", "service_code"},
    "shipment": {"warehouse_id", "advanced_options", "tags"},
    "calculate_rates_response_body": {"tags"},  # which it does not define either
}


def hurry(folder, check_seconds=0.5):
    """Shorten the waits of a project that has been connected to ShipEngine."""
    config = tomlkit.parse((path := folder / "reach.toml").read_text())
    config["limits"]["shipengine"]["tokens"] = "1000/s"
    config["agents"]["tracker"]["env"]["CHECK_MINUTES"] = str(check_seconds / 60)
    for name in ("rates.quote", "shipments.create", "shipments.void", "shipengine.scan"):
        config["tools"][name]["backoff"] = "10ms"
    buying = config["tools"]["shipments.create"]
    buying["timeout"] = "2s"  # the look-up waits for it to pass
    buying["verify"] = buy_label.reach_tool["verify"] | {"after": "1ms"}
    path.write_text(config.as_string())


def problem(message, kind="validation", code="invalid_field_value", source="shipengine"):
    return {"error_source": source, "error_type": kind, "error_code": code, "message": message}


class Refusal(Exception):
    """An error answer. Pass one to `fail`."""

    def __init__(self, status, message, kind="validation", code="invalid_field_value", **headers):
        self.status, self.headers = status, headers
        self.body = {"request_id": str(uuid.uuid4()), "errors": [problem(message, kind, code)]}


class ShipEngine:
    def __init__(self):
        self.key = KEY
        self.labels = []  # all that were bought, each with the `shipment` that was asked for
        self.down = set()  # ids of carriers that give no rates
        self.currencies = dict.fromkeys(CARRIERS, "usd")
        self.approves_voids = True
        self.violations = []
        self.server = HttpServer()
        self.server.answer = self._answer
        self._faults = defaultdict(deque)
        self._scans = defaultdict(list)
        self._routes = {
            "GET /v1/carriers": self._carriers,
            "POST /v1/rates": self._rates,
            "POST /v1/labels": self._buy,
            "GET /v1/labels": self._list,
            "GET /v1/labels/external_shipment_id/{external_shipment_id}": self._find,
            "PUT /v1/labels/{label_id}/void": self._void,
            "GET /v1/labels/{label_id}/track": self._track,
        }

    async def __aenter__(self):
        await self.server.__aenter__()
        self.env = {"SHIPENGINE_URL": self.server.url, "SHIPENGINE_API_KEY": KEY}
        return self

    async def __aexit__(self, *_):
        await self.server.__aexit__()
        assert not self.violations

    @property
    def live(self):
        return [label for label in self.labels if not label["voided"]]

    def fail(self, route, *faults):
        """The route's next requests meet these: LOSE_ANSWER, HANG_UP or a `Refusal`."""
        assert route in self._routes
        self._faults[route] += faults

    def scan(self, tracking, code):
        """`code` is ShipEngine's: NY, AC, IT, DE and so on."""
        self._scans[tracking].append(code)

    def _answer(self, request):
        asked = f"{request.method} {request.target.partition('?')[0]}"
        for route in self._routes:
            if match := re.fullmatch(re.sub(r"\{\w+\}", "([^/]+)", route), asked):
                break
        else:
            self.violations.append(f"{asked} is not served")
            return reply(status=404)
        fault = self._faults[route].popleft() if self._faults[route] else None
        if fault == HANG_UP:
            return None
        try:
            if request.headers.get("api-key") != self.key:
                said = f"The key {request.headers.get('api-key')} is not valid."
                raise Refusal(401, said, "security", "unauthorized")
            if isinstance(fault, Refusal):
                raise fault
            if broken := request_faults(route, request.query, request.body and request.json):
                self.violations += broken
                raise Refusal(400, broken[0])
            status, body, headers = 200, self._routes[route](request, *match.groups()), {}
        except Refusal as refusal:
            status, body, headers = refusal.status, refusal.body, refusal.headers
        self.violations += _answer_faults(route, status, body)
        return None if fault == LOSE_ANSWER else reply(body, status, **headers)

    def _carriers(self, _):
        carriers = [
            {
                "carrier_id": carrier_id,
                "friendly_name": name,
                "services": [
                    {"service_code": code, "name": terms[1]}
                    for code, terms in SERVICES.items()
                    if terms[0] == carrier_id
                ],
            }
            for carrier_id, name in CARRIERS.items()
        ]
        return {"carriers": carriers, "request_id": str(uuid.uuid4()), "errors": []}

    def _rates(self, request):
        shipment, asked = request.json["shipment"], request.json["rate_options"]["carrier_ids"]
        weight = _checked_weight(shipment)
        if set(asked) - set(CARRIERS):
            raise Refusal(400, "No such carrier.", code="invalid_identifier")
        rates = [
            self._rate(code, weight)
            for code, terms in SERVICES.items()
            if terms[0] in set(asked) - self.down
        ]
        valid = [rate for rate in rates if not rate["error_messages"]]
        # As the US post does, a service is also priced for packaging that the shop does not use.
        envelopes = [
            rate | {"package_type": "flat_rate_envelope", "shipping_amount": _money(1)}
            for rate in valid[:1]
        ]
        errors = [
            problem(f"{CARRIERS[each]} timed out.", "system", "unspecified", "carrier")
            for each in sorted(self.down)
        ]
        return {
            "shipment_id": "se-100",
            "ship_date": shipment["ship_date"],
            "created_at": _NOW,
            "modified_at": _NOW,
            "shipment_status": "pending",
            "return_to": shipment["ship_from"],
            "confirmation": "none",
            "customs": None,
            "advanced_options": {},
            "insurance_provider": "none",
            "packages": shipment["packages"],
            "total_weight": shipment["packages"][0]["weight"],
            "rate_response": {
                "status": "completed" if not errors else "partial" if rates else "error",
                "rates": valid + envelopes,
                "invalid_rates": [rate for rate in rates if rate["error_messages"]],
                "errors": errors,
            },
        }

    def _rate(self, code, weight):
        carrier_id, name, price, per_kg, days, most = SERVICES[code]
        currency = self.currencies[carrier_id]
        return {
            "rate_id": "se-200",
            "rate_type": "shipment",
            "carrier_id": carrier_id,
            "shipping_amount": _money(price + per_kg * weight, currency),
            "other_amount": _money(0.5, currency),
            "insurance_amount": _money(0),
            "confirmation_amount": _money(0),
            "zone": None,
            "package_type": None,
            "delivery_days": days,
            "guaranteed_service": False,
            "negotiated_rate": False,
            "service_type": name,
            "service_code": code,
            "trackable": True,
            "carrier_code": CARRIERS[carrier_id].lower(),
            "carrier_nickname": "Ours",
            "carrier_friendly_name": CARRIERS[carrier_id],
            "validation_status": "valid" if weight <= most else "invalid",
            "warning_messages": [],
            "error_messages": [] if weight <= most else [f"{name} takes up to {most} kg."],
        }

    def _buy(self, request):
        shipment = request.json["shipment"]
        weight, code = _checked_weight(shipment), shipment.get("service_code")
        if code not in SERVICES or SERVICES[code][0] != shipment.get("carrier_id"):
            raise Refusal(400, f"The carrier has no service {code}.")
        if (external := shipment.get("external_shipment_id")) and self._with_id(external):
            raise Refusal(400, "That external_shipment_id is in use.", code="identifier_conflict")
        if faults := (rate := self._rate(code, weight))["error_messages"]:
            raise Refusal(400, faults[0], "business_rules")
        number, cost = len(self.labels) + 1, rate["shipping_amount"]
        label = {
            "label_id": f"se-{1000 + number}",
            "status": "completed",
            "shipment_id": f"se-{5000 + number}",
            "ship_date": shipment["ship_date"],
            "created_at": _NOW,
            "shipment_cost": _money(cost["amount"] + 0.5, cost["currency"]),
            "insurance_cost": _money(0),
            "tracking_number": f"LOOP{number:08}",
            "is_international": bool(shipment.get("customs")),
            "is_return_label": False,
            "rma_number": None,
            "batch_id": "se-0",
            "carrier_id": rate["carrier_id"],
            "carrier_code": rate["carrier_code"],
            "service_code": code,
            "package_code": "package",
            "charge_event": "carrier_default",
            "voided": False,
            "voided_at": None,
            "label_image_id": None,
            "label_format": "pdf",
            "label_layout": "4x6",
            "display_scheme": "label",
            "trackable": True,
            "tracking_status": "in_transit",
            "label_download": {"href": f"{self.server.url}/v1/downloads/{number}.pdf"},
            "form_download": None,
            "insurance_claim": None,
            "packages": shipment["packages"],
            "shipment": shipment,
        }
        self.labels.append(label)
        return _shown(label)

    def _list(self, request):
        number = request.query.get("tracking_number")
        labels = [_shown(each) for each in self.labels if number in (None, each["tracking_number"])]
        page = {"href": f"{self.server.url}/v1/labels"}
        links = {"first": page, "last": page, "prev": {}, "next": {}}
        return {"labels": labels, "total": len(labels), "page": 1, "pages": 1, "links": links}

    def _find(self, _, external):
        return _shown(_one(self._with_id(external)))

    def _void(self, _, label_id):
        label = self._label(label_id)
        if label["voided"] or not self.approves_voids:
            return {"approved": False, "message": "This label cannot be refunded."}
        label.update(voided=True, voided_at=_NOW, status="voided")
        return {"approved": True, "message": "Refund requested."}

    def _track(self, _, label_id):
        number = self._label(label_id)["tracking_number"]
        codes = ["NY", *self._scans[number]]
        events = [
            {
                "occurred_at": (datetime(2030, 1, 1, tzinfo=UTC) + timedelta(hours=n)).isoformat(),
                "city_locality": "Dayton",
                "state_province": "OH",
                "postal_code": "45402",
            }
            for n in reversed(range(len(codes)))
        ]
        return {
            "tracking_number": number,
            "status_code": codes[-1],
            "carrier_status_code": "X",
            "estimated_delivery_date": _NOW,
            "events": events,
        }

    def _label(self, label_id):
        return _one([each for each in self.labels if each["label_id"] == label_id])

    def _with_id(self, external):
        return [
            each for each in self.labels if each["shipment"].get("external_shipment_id") == external
        ]


def _one(labels):
    if not labels:
        raise Refusal(404, "No such label.", code="invalid_identifier")
    return labels[0]


def _shown(label):
    return {key: value for key, value in label.items() if key != "shipment"}


def _money(amount, currency="usd"):
    return {"currency": currency, "amount": round(amount, 2)}


def _checked_weight(shipment):
    for side in ("ship_from", "ship_to"):
        address = shipment.get(side, {})
        for part in _ADDRESS:
            if not address.get(part):
                raise Refusal(400, f"{side}.{part} is required.", code="field_value_required")
        if address["country_code"] == "US" and len(address.get("state_province", "")) != 2:
            raise Refusal(400, f"{side}.state_province must be two letters.")
    abroad = shipment["ship_from"]["country_code"] != shipment["ship_to"]["country_code"]
    if abroad and not (shipment.get("customs") or {}).get("customs_items"):
        raise Refusal(400, "Customs items are required.", "business_rules")
    [package] = shipment["packages"]
    if package["weight"]["unit"] != "kilogram" or package["weight"]["value"] <= 0:
        raise Refusal(400, "The weight is not valid.")
    return package["weight"]["value"]


def request_faults(route, query, body):
    """How a request breaks the document. With no document, it is taken to be right."""
    if not DOCUMENT.exists():
        return []
    known = {each["name"] for each in _operation(route).get("parameters", [])}
    faults = [f"{route}: no parameter {name}" for name in query.keys() - known]
    return faults + (_faults(route, "request", body) if body else [])


def _answer_faults(route, status, body):
    return _faults(route, "200" if status == 200 else "400", body) if DOCUMENT.exists() else []


def _faults(route, side, body):
    errors = _validator(route, side).iter_errors(body)
    return [f"{route} {side} at {error.instance_path}: {error.message}" for error in errors]


@cache
def _document():
    return yaml.load(DOCUMENT.read_bytes(), yaml.CSafeLoader)


def _operation(route):
    method, path = route.split()
    return _document()["paths"][path][method.lower()]


def _target(reference):
    _, _, section, name = reference.split("/")
    return _document()["components"][section][name]


@cache
def _validator(route, side):
    operation = _operation(route)
    answers = {str(status): each for status, each in operation["responses"].items()}
    holder = operation["requestBody"] if side == "request" else answers[side]
    holder = _target(holder["$ref"]) if "$ref" in holder else holder
    unsent = "readOnly" if side == "request" else "writeOnly"
    schema = _strict(holder["content"]["application/json"]["schema"], unsent)
    return jsonschema_rs.Draft4Validator(schema, validate_formats=True)


def _merged(schema):
    """The document closes schemas and then extends them, which only holds of their union."""
    if "$ref" in schema:
        whole = _merged(_target(schema["$ref"]))
        waived = _NOT_REQUIRED.get(schema["$ref"].rpartition("/")[2], set())
        return whole | {"required": whole["required"] - waived}
    whole = {"properties": {}, "required": set()}
    parts = [_merged(part) for key in ("allOf", "oneOf") for part in schema.get(key, [])]
    for part in [*parts, schema]:
        properties = whole["properties"] | part.get("properties", {})
        required = whole["required"] | set(part.get("required", []))
        whole |= part | {"properties": properties, "required": required}
    return {key: value for key, value in whole.items() if key not in ("allOf", "oneOf")}


def _strict(schema, unsent):
    schema = _merged(schema)
    properties, required = schema.pop("properties"), schema.pop("required")
    absent = {name for name, each in properties.items() if _merged(each).get(unsent)}
    if properties:
        schema["additionalProperties"] = False
        schema["properties"] = {
            name: _strict(each, unsent) for name, each in properties.items() if name not in absent
        }
    if required - absent:
        schema["required"] = sorted(required - absent)
    if "items" in schema:
        schema["items"] = _strict(schema["items"], unsent)
    schema = {key: each for key, each in schema.items() if key not in ("example", "default")}
    return {"anyOf": [schema, {"type": "null"}]} if schema.get("nullable") else schema
