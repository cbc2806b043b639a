"""The fulfillment agent: plan, reserve, label, wait for the warehouse, track.

Whatever gets in the way is an exception.
"""

import os
from typing import Any

from pydantic import BaseModel

from reach_agents import Agent, Context, Event, ToolError
from reach_fulfillment.agents import bookings, changes
from reach_fulfillment.agents.dispatch import dispatch, hand_over
from reach_fulfillment.agents.revisions import revise
from reach_fulfillment.agents.survey import policy_of, survey
from reach_fulfillment.connections.shopify.lookups import objection_to
from reach_fulfillment.orders import Progress, units_in
from reach_fulfillment.planning import Policy, plan_order
from reach_fulfillment.sales import Sale
from reach_fulfillment.tickets import Ticket, ticket_of

agent = Agent("fulfillment")
agent.on("order.paused")(changes.hold)
agent.on("order.released")(changes.release)
agent.on("order.amended")(changes.amend)
agent.on("order.revised")(revise)
agent.on("order.dispatched")(dispatch)

# After a lost race for stock, planning again here spares a round through the exception handler.
PLANS_TRIED = 5


class Scan(BaseModel):
    status: str = "in transit"


@agent.on("order.parsed")
async def fulfil(_: Event, ctx: Context) -> None:
    if ctx.outdated:
        return
    progress, ticket = Progress.model_validate(ctx.task.data), ticket_of(ctx.task)
    try:
        await _fulfil(progress, ticket, ctx)
    except ToolError as error:
        if error.code not in bookings.NOT_APPROVED:
            raise
        await _give_back(progress, ticket, ctx)
        await changes.hold_unapproved(error, ticket, {"shipments": [], "why": None}, ctx)


@agent.on("shipment.awaiting_scan")
async def name_parcel(event: Event, ctx: Context) -> None:
    ctx.alias(event.data["tracking"])


@agent.on("parcel.scanned")
async def track(event: Event[Scan], ctx: Context) -> None:
    if ctx.task.workflow == "shipment" and not ctx.task.final:
        delivered = event.data.status.strip().lower() == "delivered"
        ctx.transition("delivered" if delivered else "in_transit", {"status": event.data.status})


async def _fulfil(progress: Progress, ticket: Ticket, ctx: Context) -> None:
    data: dict[str, Any] = {"ticket": ticket} if ticket.outdated else {}
    await bookings.void(ticket.outdated, ctx)
    holds = await changes.binding_holds(ticket, ctx)
    if not holds and (sale := _to_look_up(progress, ticket, ctx)):
        data["ticket"], ticket.looked_up = ticket, True
        if reason := await objection_to(sale, ctx):
            holds["person"] = ticket.holds["person"] = reason
            await changes.alert_of_hold(reason, ctx)
    if holds:
        if units_in(ticket.outdated) != progress.outstanding:
            await _release_outdated(ticket, ctx)
        await changes.move("held", data | {"holds": holds}, ctx)
        return
    try:
        policy = await (_book(progress, ticket, ctx) if progress.outstanding else policy_of(ctx))
    except ToolError as error:
        if error.code not in bookings.OURS_TO_MEND:
            raise
        # A dead step would keep this agent from taking the amendment that mends it.
        ticket.holds["carrier"] = error.message
        held = {"ticket": ticket, "holds": {"carrier": error.message}}
        await changes.move("held", held | {"shipments": progress.shipments}, ctx)
        return
    if policy:
        await _finish(progress, policy, data, ctx)
    else:
        await _release_outdated(ticket, ctx)
        changed = {"shipments", "problem", "refused_by", "planned_cost"}
        ctx.transition("exception", data | progress.model_dump(include=changed))


def _to_look_up(progress: Progress, ticket: Ticket, ctx: Context) -> Sale | None:
    """A sale from Shopify's export. It is looked up once, so that a person's release stands."""
    sale, settled = progress.sale, ticket.looked_up or ctx.task.parent_id or ctx.task.test
    can_ask = os.environ.get("ASK_SHOPIFY") == "yes"
    return sale if sale and sale.exported and can_ask and not settled else None


async def _give_back(progress: Progress, ticket: Ticket, ctx: Context) -> None:
    """Stock whose release is not approved either stays on the ticket, for the next plan."""
    ticket.outdated += progress.shipments
    await bookings.void(ticket.outdated, ctx)
    try:
        await _release_outdated(ticket, ctx)
    except ToolError as error:
        if error.code not in bookings.NOT_APPROVED:
            raise


async def _book(progress: Progress, ticket: Ticket, ctx: Context) -> Policy | None:
    """The policy that it was planned under. With none, `progress.problem` says what went wrong."""
    for _ in range(PLANS_TRIED):
        market, policy = await survey(progress, ctx)
        plan = plan_order(progress, market.plus(ticket.outdated), policy)
        if isinstance(plan, str):
            progress.problem = plan
            return None
        if reservation := await bookings.reserve(plan, ticket.outdated, ctx):
            ticket.outdated, progress.why = [], plan.why
            return policy if await bookings.label(plan, reservation, progress, ctx) else None
    progress.problem = "another order took the stock first"
    return None


async def _release_outdated(ticket: Ticket, ctx: Context) -> None:
    await bookings.release(ticket.outdated, ctx)
    ticket.outdated = []


async def _finish(progress: Progress, policy: Policy, data: dict[str, Any], ctx: Context) -> None:
    for parcel in progress.shipments:
        if not parcel.slip:
            bookings.give_slip(parcel, ctx)
    data |= {"shipments": progress.shipments, "why": progress.why}
    if progress.backorder:
        await bookings.end_backorder(progress, ctx)
        data["backorder"] = None
    if policy.dispatch_at_once:
        await hand_over(progress.unsent, progress, data, ctx)
    else:
        ctx.transition("planned", data)
