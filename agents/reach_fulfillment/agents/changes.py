"""Holding, releasing and amending an order, for a person or for a later copy of it.

The agent that dispatches an order also takes these, one at a time, so the two cannot overlap.
"""

from typing import Any

from pydantic import BaseModel, ValidationError

from reach_agents import Context, Event, ToolError
from reach_fulfillment.agents import bookings, rests
from reach_fulfillment.agents.survey import policy_of
from reach_fulfillment.copies import Change
from reach_fulfillment.orders import CONTACT, Amendment, Progress
from reach_fulfillment.sales import Standing
from reach_fulfillment.stock_checks import stock_of
from reach_fulfillment.submissions import Details, parts_of
from reach_fulfillment.tickets import Ticket, progress_of, ticket_of
from reach_fulfillment.wording import first_fault

CHANGEABLE = ("received", "parsed", "planned", "held", "exception", "backordered")
# No news from the storefront is likely to clear these.
_FOR_A_PERSON = ("lines", "fault", "copies", "edits", "carrier")
_FULFILLED = (
    "the storefront says that it is fulfilled; if it left from here, release and dispatch it, "
    "or else cancel it"
)


class Pause(BaseModel):
    reason: str = "held by a person"


async def hold(event: Event[Pause], ctx: Context) -> None:
    await _for_a_person(event, Change(holds={"person": event.data.reason or "held"}), ctx)


async def release(event: Event, ctx: Context) -> None:
    await _for_a_person(event, Change(holds=dict.fromkeys(ticket_of(ctx.task).holds)), ctx)


async def amend(event: Event, ctx: Context) -> None:
    try:
        details = Details.model_validate(event.data).model_dump(mode="json", exclude_unset=True)
    except ValidationError as error:
        await refuse(event, f"the amendment is not valid: {first_fault(error)}", ctx)
        return
    if details.get("text"):
        details.setdefault("lines", None)
    if lines := details.get("lines"):
        stock = await stock_of((line["sku"] for line in lines), ctx)
        details["lines"] = [line | {"sku": stock.spelling_of(line["sku"])} for line in lines]
    await _for_a_person(event, Change(details), ctx)


async def refuse(event: Event[Any], reason: str, ctx: Context) -> None:
    """The event is for whoever waits for the outcome, and the alert for when nobody does."""
    ctx.emit("order.refused", {"event": event.id, "reason": reason})
    await ctx.alert(f"Order {ctx.task.key or ctx.task.id}: {reason}", {event.type: event.data})


async def alert_of_hold(reason: str, ctx: Context) -> None:
    await ctx.alert(f"Order {ctx.task.key or ctx.task.id} is held: {reason}")


async def hold_unapproved(
    error: ToolError, ticket: Ticket, data: dict[str, Any], ctx: Context
) -> None:
    """As a person's hold, which no amendment or news from the storefront clears."""
    ticket.holds["person"] = error.message
    if error.code == "expired":
        await alert_of_hold(error.message, ctx)
    await move("held", data | {"ticket": ticket, "holds": {"person": error.message}}, ctx)


def end_as_sold(standing: Standing, ctx: Context, **data: object) -> None:
    state = "cancelled" if standing == "cancelled" else "closed"
    ctx.transition(state, data | {"reason": f"it is {standing} at the storefront", "holds": {}})


async def binding_holds(ticket: Ticket, ctx: Context) -> dict[str, str]:
    waived = "cash_on_delivery" in ticket.holds and (await policy_of(ctx)).ship_cash_on_delivery
    return {k: why for k, why in ticket.holds.items() if not (waived and k == "cash_on_delivery")}


async def _for_a_person(event: Event[Any], change: Change, ctx: Context) -> None:
    task, ticket, progress = ctx.task, ticket_of(ctx.task), progress_of(ctx.task)
    if task.state in CHANGEABLE:
        ticket.relined |= "lines" in change.details
        ticket.redirected |= bool(parts_of(change.details.get("destination")).keys() - {*CONTACT})
        await apply(change, "a person", ticket, {}, ctx)
    elif not (progress and task.state == "part_shipped") or event.type == "order.released":
        await refuse(event, f"it is too late to change it, as it is {task.state}", ctx)
    elif not rests.owed(change, progress):
        await refuse(event, "its lines must be all that has left, and something more", ctx)
    else:
        amendments = progress.amendments + [_amendment(change, "a person")] * bool(change.details)
        await rests.split_off(change, progress, {"amendments": amendments}, ctx)


async def apply(
    change: Change, by: str, ticket: Ticket, data: dict[str, Any], ctx: Context
) -> None:
    task, progress = ctx.task, progress_of(ctx.task)
    data["ticket"] = ticket
    if change.standing == "fulfilled" and progress and progress.shipments:
        # Closing it would void the label of a parcel that may be on its way, and resell its goods.
        change = Change(holds={"status": _FULFILLED})
    elif change.standing in ("cancelled", "fulfilled"):
        end_as_sold(change.standing, ctx, **data)
        return
    elif change.standing and ticket.holds.get("status") == _FULFILLED:
        change.holds.setdefault("status", None)
    if change.details:
        change.holds["carrier"] = None
    before = await binding_holds(ticket, ctx)
    ticket.holds = {kind: why for kind, why in (ticket.holds | change.holds).items() if why}
    holds = await binding_holds(ticket, ctx)
    if change.details:
        ticket.amend(change.details, task.data.get("destination"), progress)
        data["amendments"] = [*task.data.get("amendments", []), _amendment(change, by)]

    freed = task.state == "held" and not holds
    if change.details.keys() == {"note"} and progress and task.state in ("planned", "held"):
        data["order"] = progress.order.model_copy(update=change.details)
        if change.details["note"] != progress.order.note:  # the packer must see it
            for parcel in progress.shipments:
                bookings.give_slip(parcel, ctx)
            data["shipments"] = progress.shipments
    elif change.details or (not progress and (change.standing or freed or holds != before)):
        if progress and task.state in ("planned", "held"):  # a question may keep it waiting
            await bookings.void(progress.shipments, ctx)
        await move("received", data | _without_plan(ticket, progress) | {"order": None}, ctx)
        return
    if holds and holds != before:
        await move("held", data | {"holds": holds}, ctx)
    elif freed and progress:
        plan = _without_plan(ticket, progress) if _is_stale(progress, ctx) else {}
        await move("parsed", data | plan | {"holds": {}}, ctx)
    else:
        ctx.update(data)


def _is_stale(progress: Progress, ctx: Context) -> bool:
    """Its day to leave has passed, and nothing says that it did leave."""
    gone = progress.sale and progress.sale.standing == "fulfilled"
    return not gone and any(parcel.leaves < ctx.now().date() for parcel in progress.shipments)


def _amendment(change: Change, by: str) -> Amendment:
    names = ", ".join(sorted(change.details.keys() - {"text"}))
    return Amendment(
        changes=["lines"] if "lines" in change.details else [], summary=f"{by} changed the {names}"
    )


def _without_plan(ticket: Ticket, progress: Progress | None) -> dict[str, Any]:
    """Its stock is exchanged, and any label left is voided, when the order is planned again."""
    ticket.outdated += progress.shipments if progress else []
    return {"shipments": [], "why": None, "holds": {}}


async def move(state: str, data: dict[str, Any], ctx: Context) -> None:
    """Also ends a wait for stock, and tells a person of a hold that needs one."""
    if ctx.task.state in ("backordered", "exception", "parsed") and ctx.task.data.get("backorder"):
        await ctx.call("backorders.remove", {"backorder": ctx.task.data["backorder"]})
    for kind, reason in data.get("holds", {}).items():
        if kind in _FOR_A_PERSON or reason == _FULFILLED:
            await alert_of_hold(reason, ctx)
    ctx.transition(state, data | {"backorder": None})
