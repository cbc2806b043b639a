"""ShipEngine's rates as offers.

A rate is the price of one weight, so each becomes a flat offer for parcels up to that weight.
However the planner divides the order, it then never counts on less than a parcel will cost.
"""

import asyncio
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal

from pydantic import AwareDatetime

from reach_agents import ToolContext, ToolError, tool
from reach_fulfillment.messages import Quotes
from reach_fulfillment.orders import Destination, Items, Shipment
from reach_fulfillment.planning import Offer, Rate, Warehouse, quote
from reach_fulfillment.tickets import progress_of
from reach_fulfillment.tools.policy import read_policy
from reach_fulfillment.wording import listed

from .answers import CarrierRate, RatedShipment
from .api import send
from .consignments import Consignment
from .services import Account, account

_GUESSES = 4


@dataclass
class _Findings:
    """From one warehouse."""

    offers: list[tuple[str, Offer]] = field(default_factory=list)  # each with its currency
    objections: list[str] = field(default_factory=list)
    outages: list[str] = field(default_factory=list)


@tool(effect="read", timeout="60s", retries=4, backoff="1s", workflows=["order", "shipment"])
async def quote_rates(
    destination: Destination, at: AwareDatetime, ctx: ToolContext, items: Items | None = None
) -> Quotes:
    """List ShipEngine's prices and dates for `items`, or else for the calling task's goods."""
    goods = await Consignment.of(items or await _goods_of_task(ctx), destination)
    carriers = await account()
    found = await asyncio.gather(*(_survey(goods, each, carriers, at) for each in _origins(goods)))
    priced = [pair for each in found for pair in each.offers]
    currencies = Counter(currency for currency, _ in priced)
    wanted = goods.settings.currency or max(currencies, key=currencies.__getitem__, default=None)
    offers = [offer for currency, offer in priced if currency == wanted]
    objections = [objection for each in found for objection in each.objections]
    objections += [f"a price is in {each}, not {wanted}" for each in currencies if each != wanted]
    if objections and not offers:
        # With no offers the order would fail, though a person may well put this right.
        reasons = listed(list(dict.fromkeys(objections)))
        raise ToolError("no_rates", f"ShipEngine has no rate to {destination.address}: {reasons}")
    return Quotes(offers=offers)


async def _goods_of_task(ctx: ToolContext) -> Items:
    if not ctx.task_id:
        raise ToolError("invalid_arguments", "outside a task, give items as {sku: quantity}")
    task = await ctx.tasks.get(ctx.task_id)
    if task.workflow == "shipment":
        return Shipment.model_validate(task.data).items
    if not (progress := progress_of(task)):
        raise ToolError("not_ready", "the order is being amended", retryable=True)
    return progress.outstanding


def _origins(goods: Consignment) -> list[Warehouse]:
    """Those that are sold out count too: the planner dates a backorder by their offers."""
    stocking = {code for product in goods.products.values() for code in product.available}
    origins = [each for code, each in goods.warehouses.items() if code in stocking or not stocking]
    # Customs details are demanded only of a shop that has to cross a border for this order.
    clear = [each for each in origins if goods.can_clear_customs(each)]
    for sku, units in goods.items.items():
        shelves = goods.products[sku].available
        near = sum(shelves.get(each.code, 0) for each in clear)
        if near < min(units, sum(shelves.values())):
            return origins
    return clear or origins


async def _survey(
    goods: Consignment, warehouse: Warehouse, carriers: Account, at: datetime
) -> _Findings:
    found = _Findings(outages=list(carriers.outages))
    if carriers.services:
        weights, least = _weights(goods, warehouse)
        for weight in weights:
            await _ask(goods, warehouse, weight, carriers, at, found)
        if not found.offers and not found.outages and least < min(weights):
            await _ask(goods, warehouse, least, carriers, at, found)  # smaller parcels may do
        # No rate tells a service's limit, so look between what was taken and what was not.
        refused = max(weights)
        for _ in range(_GUESSES if least else 0):
            taken = max((offer.max_kg or 0 for _, offer in found.offers), default=refused)
            if not taken < (weight := (taken + refused) / 2 // least * least) < refused:
                break
            offers = len(found.offers)
            await _ask(goods, warehouse, weight, carriers, at, found)
            refused = weight if len(found.offers) == offers else refused
    if found.outages and not found.offers:
        reasons = listed(list(dict.fromkeys(found.outages)))
        message = f"ShipEngine cannot get rates from {warehouse.code} just now: {reasons}"
        raise ToolError("unavailable", message, retryable=True)
    return found


def _weights(goods: Consignment, warehouse: Warehouse) -> tuple[list[Decimal], Decimal]:
    """The likely parcels' weights, and the least at which every unit could still go."""
    whole = held = unit = Decimal(0)
    for sku, units in goods.items.items():
        product = goods.products[sku]
        whole += product.weight_kg * units
        held += product.weight_kg * min(units, product.available.get(warehouse.code, 0))
        unit = max(unit, product.weight_kg)
    full = max(min(whole, goods.settings.max_parcel_kg), unit)
    weights = {full}
    if full and (rest := (held or whole) % full):
        weights.add(rest)
    if (substitute := max((each.weight_kg for each in goods.products.values()), default=0)) > full:
        weights.add(Decimal(substitute))
    return sorted(weights), unit


async def _ask(
    goods: Consignment,
    warehouse: Warehouse,
    weight: Decimal,
    carriers: Account,
    at: datetime,
    found: _Findings,
) -> None:
    open_on_holidays = read_policy().open_on_holidays

    def dated(**terms: object) -> list[Offer]:
        rate = Rate.model_validate({"zone": "*", "max_kg": weight} | terms)
        return quote([warehouse], [rate], goods.destination, at, open_on_holidays)

    if not (collections := dated(carrier="any", service="any", price=0, days=0)):
        found.objections.append(f"{warehouse.code} is closed on all the days that carriers collect")
        return
    request = {
        "rate_options": {"carrier_ids": sorted({each.carrier_id for each in carriers.services})},
        "shipment": goods.describe(warehouse, weight, collections[0].leaves)
        | {"validate_address": "no_validation"},
    }
    answer = (await send("POST", "/v1/rates", RatedShipment, json=request)).rate_response
    for problem in answer.errors:
        (found.outages if problem.is_outage else found.objections).append(problem.message)
    if answer.status != "completed" and not answer.errors:
        found.outages.append(f"the request's status is {answer.status}")
    found.objections += [why for rate in answer.invalid_rates for why in rate.error_messages]
    services = {(each.carrier_id, each.code): each for each in carriers.services}
    for rate in answer.rates:
        service, price = services.get((rate.carrier_id, rate.service_code or "")), rate.price
        if (fault := _fault(rate)) or not (service and price):
            found.objections.append(f"{rate.service_code}: {fault or 'no such service or price'}")
            continue
        days = rate.delivery_days or 0
        [offer] = dated(
            carrier=service.carrier, service=service.name, price=price.amount, days=days
        )
        if promised := rate.estimated_delivery_date:
            offer.arrives, offer.days = max(promised.date(), offer.leaves), rate.delivery_days
        found.offers.append((price.currency, offer))


def _fault(rate: CarrierRate) -> str | None:
    if rate.error_messages or rate.validation_status == "invalid":
        return "; ".join(rate.error_messages) or "invalid"
    if rate.package_type not in (None, "package"):
        return "only for an envelope or the carrier's own box"
    if not (rate.delivery_days or rate.estimated_delivery_date):
        return "no delivery date"
    return None
