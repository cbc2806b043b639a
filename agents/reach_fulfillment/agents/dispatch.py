"""Parcels leave the warehouse. Each goes on as a child task, as does whatever was backordered."""

from typing import Any

from pydantic import BaseModel

from reach_agents import Context, Event, ToolError
from reach_fulfillment.agents.bookings import NOT_APPROVED, reservation_of
from reach_fulfillment.agents.changes import hold_unapproved, refuse
from reach_fulfillment.agents.rests import follow_with, inherited
from reach_fulfillment.messages import Leaving
from reach_fulfillment.orders import Booked, Parcel, Progress
from reach_fulfillment.tickets import progress_of, ticket_of


class Gone(BaseModel):
    slips: list[str] | None = None  # all of the order's, if none is named


async def dispatch(event: Event[Gone], ctx: Context) -> None:
    progress, slips = progress_of(ctx.task), event.data.slips
    if not progress or ctx.task.state not in ("planned", "part_shipped", "shipped"):
        await refuse(event, f"it must not leave, as it is {ctx.task.state} now", ctx)
    elif unknown := set(slips or ()) - {parcel.slip for parcel in progress.shipments}:
        await refuse(event, f"slip {min(unknown)} is out of date; print the order again", ctx)
    elif leaving := [p for p in progress.unsent if not slips or p.slip in slips]:
        try:
            await hand_over(leaving, progress, {}, ctx)
        except ToolError as error:
            if error.code not in NOT_APPROVED:
                raise
            await refuse(event, f"it must not leave: {error.message}", ctx)
            if ctx.task.state == "planned":
                await hold_unapproved(error, ticket_of(ctx.task), {}, ctx)


async def hand_over(
    leaving: list[Booked], progress: Progress, data: dict[str, Any], ctx: Context
) -> None:
    taken = [Leaving(**dict(p) | {"reservation": reservation_of(p, ctx)}) for p in leaving]
    await ctx.call("stock.dispatch", {"parcels": taken})
    for parcel, lines in progress.packed:
        if parcel in leaving:
            parcel.dispatched = True
            sent = Parcel(**dict(parcel), **inherited(progress, ctx), lines=lines)
            ctx.spawn("shipment", sent)
    if progress.later and not progress.unsent:
        follow_with(progress.later, progress, ctx)
    state = "part_shipped" if progress.unsent else "shipped"
    ctx.transition(state, data | {"shipments": progress.shipments})
