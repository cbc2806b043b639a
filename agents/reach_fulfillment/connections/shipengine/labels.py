"""Buying, finding and voiding labels. ShipEngine has no idempotency key, so each has our own id."""

import hashlib
from datetime import datetime

from reach_agents import ToolContext, ToolError, tool
from reach_fulfillment.messages import Label, Removed
from reach_fulfillment.orders import Code, Destination, Shipment

from .answers import CarrierLabel, Labels, Verdict, total
from .api import send
from .consignments import Consignment
from .services import Service, account


@tool(
    effect="write",
    idempotent=False,
    timeout="45s",
    retries=3,
    backoff="1s",
    simulate={"tracking": "SIMULATED"},
    verify={"tool": "shipengine.label", "args": {"key": "idempotency_key"}, "found": "true"},
    undo={
        "tool": "shipments.void",
        "args": {"reservation": "args.reservation", "tracking": "result.tracking"},
    },
)
async def buy_label(
    reservation: Code, shipment: Shipment, destination: Destination, ctx: ToolContext
) -> Label:
    """Buy a label for one parcel. This spends money."""
    goods = await Consignment.of(shipment.items, destination)
    if not (warehouse := goods.warehouses.get(shipment.warehouse)):
        message = (
            f"the shop has no warehouse {shipment.warehouse}; import it, then `reach shop release`"
        )
        raise ToolError("invalid_shop", message)
    service = await _service_for(shipment)
    leaves = max(shipment.leaves, datetime.now(warehouse.timezone).date())
    parcel = goods.describe(warehouse, shipment.weight_kg, leaves)
    parcel |= {
        "carrier_id": service.carrier_id,
        "service_code": service.code,
        "external_shipment_id": _external_id(ctx.idempotency_key),
        "return_to": parcel["ship_from"],
        "confirmation": "none",
        "insurance_provider": "none",
    }
    # By default ShipEngine would rewrite the customer's address.
    request = {"shipment": parcel, "validate_address": "no_validation"}
    try:
        return _usable(await send("POST", "/v1/labels", CarrierLabel, spends=True, json=request))
    except ToolError as error:
        # What it refuses may be our id, because an earlier try took effect after its look-up.
        if error.code == "refused" and (earlier := await _bought_earlier(ctx.idempotency_key)):
            return earlier
        raise


@tool(effect="read", timeout="30s", retries=5, backoff="1s")
async def find_label(key: str) -> Label:
    """Find the label that a call with this idempotency key bought, or fail with not_found."""
    path = f"/v1/labels/external_shipment_id/{_external_id(key)}"
    return _usable(await send("GET", path, CarrierLabel))


@tool(effect="write", idempotent=True, timeout="45s", retries=5, backoff="1s")
async def void_label(reservation: Code, tracking: Code) -> Removed:
    """Void a label, so that ShipEngine refunds it."""
    label = await label_with(tracking)
    if label.is_void:
        return Removed(removed=False)
    verdict = await send("PUT", f"/v1/labels/{label.label_id}/void", Verdict, spends=True)
    if not verdict.approved:
        raise ToolError(
            "void_refused",
            f"the carrier did not void label {tracking}: {verdict.message or 'no reason given'}; "
            "do not use it, and ask the carrier for the refund",
        )
    return Removed(removed=True)


async def label_with(tracking: str) -> CarrierLabel:
    found = await send("GET", "/v1/labels", Labels, params={"tracking_number": tracking})
    labels = [label for label in found.labels if label.tracking_number == tracking]
    live = [label for label in labels if not label.is_void]
    if not labels:
        message = f"this ShipEngine account has no label {tracking}; was it made elsewhere?"
        raise ToolError("not_found", message)
    if len(live) > 1:
        message = f"{len(live)} labels share the number {tracking}; use ShipEngine's dashboard"
        raise ToolError("ambiguous", message)
    return (live or labels)[0]


async def _service_for(shipment: Shipment) -> Service:
    carriers = await account()
    for service in carriers.services:
        if (service.carrier, service.name) == (shipment.carrier, shipment.service):
            return service
    if carriers.outages:
        raise ToolError("unavailable", "; ".join(carriers.outages), retryable=True)
    message = f"the ShipEngine account has no service {shipment.service!r} of {shipment.carrier}"
    raise ToolError("refused", message)


async def _bought_earlier(key: str) -> Label | None:
    try:
        return await find_label(key)
    except ToolError as error:
        if error.code == "not_found":
            return None
        raise ToolError(error.code, error.message, maybe_applied=True) from None


def _external_id(key: str) -> str:
    """At most 50 characters."""
    return f"reach-{hashlib.blake2b(key.encode(), digest_size=20).hexdigest()}"


def _usable(label: CarrierLabel) -> Label:
    if label.status == "error":
        raise ToolError("not_found", f"ShipEngine could not make label {label.label_id}")
    if label.is_void or label.status != "completed" or not label.tracking_number:
        state = "void" if label.is_void else label.status
        message = f"ShipEngine's label {label.label_id} is {state}, and cannot be used"
        raise ToolError("not_ready", message, retryable=not label.is_void, maybe_applied=True)
    cost = total(label.shipment_cost, label.insurance_cost)
    return Label(
        tracking=label.tracking_number,
        cost=cost.amount if cost else None,
        label_url=label.label_download.href if label.label_download else None,
        tracking_url=label.tracking_url,
    )
