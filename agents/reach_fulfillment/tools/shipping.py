"""The built-in carrier. It prices from the rate card and buys no real label."""

import hashlib
import json
from functools import lru_cache

from pydantic import AwareDatetime, TypeAdapter

from reach_agents import ToolContext, statements_beside, tool
from reach_fulfillment.messages import Label, Quotes, Removed
from reach_fulfillment.orders import Code, Destination, Shipment
from reach_fulfillment.planning import Rate, Warehouse, quote
from reach_fulfillment.tools.database import pool
from reach_fulfillment.tools.policy import read_policy

SQL = statements_beside(__file__)

_card = TypeAdapter(tuple[list[Warehouse], list[Rate]])


@tool(effect="read")
async def quote_rates(destination: Destination, at: AwareDatetime) -> Quotes:
    """List each carrier's price and dates, from each warehouse, for an order placed `at` a time."""
    [(warehouses, rates)] = await (await pool()).fetch(SQL["rate_card"], destination.country)
    card = _read_card(warehouses, rates)
    return Quotes(offers=quote(*card, destination, at, read_policy().open_on_holidays))


@lru_cache(maxsize=32)
def _read_card(warehouses: str, rates: str) -> tuple[list[Warehouse], list[Rate]]:
    return _card.validate_json(f"[{warehouses},{rates}]")


@tool(
    effect="write",
    idempotent=True,
    retries=5,
    simulate={"tracking": "SIMULATED"},
    undo={
        "tool": "shipments.void",
        "args": {"reservation": "args.reservation", "tracking": "result.tracking"},
    },
)
async def create_shipment(
    reservation: Code, shipment: Shipment, destination: Destination, ctx: ToolContext
) -> Label:
    """Record a shipment of reserved stock, under a made-up tracking number."""
    tracking = hashlib.blake2b(ctx.idempotency_key.encode(), digest_size=8).hexdigest().upper()
    await (await pool()).execute(
        SQL["create_shipment"],
        ctx.idempotency_key,
        ctx.task_id,
        reservation,
        tracking,
        shipment.warehouse,
        shipment.carrier,
        shipment.service,
        json.dumps(shipment.items),
        shipment.weight_kg,
        shipment.cost,
        shipment.leaves,
        shipment.arrives,
        destination.model_dump_json(),
    )
    return Label(tracking=tracking)


@tool(effect="write", idempotent=True, retries=5)
async def void_shipment(reservation: Code, tracking: Code) -> Removed:
    """Take back a label, so that its stock can be released."""
    found = await (await pool()).fetchval(SQL["void_shipment"], tracking)
    return Removed(removed=bool(found))
