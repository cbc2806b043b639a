"""Holding, releasing and amending an order, for a person or for a later copy of it.

The agent that dispatches an order also takes these, one at a time, so the two cannot overlap.
"""

from typing import Any

from pydantic import BaseModel, ValidationError

from reach_agents import Context, Event, ToolError
from reach_fulfillment.agents.survey import policy_of
from reach_fulfillment.copies import Change, Copies, is_another_order
from reach_fulfillment.orders import Amendment, Line, Progress, count, take
from reach_fulfillment.sales import Standing
from reach_fulfillment.submissions import Details, Submission
from reach_fulfillment.tickets import Ticket, progress_of, sale_of, ticket_of
from reach_fulfillment.wording import first_fault

CHANGEABLE = ("received", "parsed", "planned", "held", "exception", "backordered")
_FOR_A_PERSON = (
    "lines",
    "fault",
    "carrier",
)  # no news from the storefront is likely to clear these
_SENT = ("part_shipped", "shipped")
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
    await _for_a_person(event, Change(details), ctx)


async def revise(event: Event, ctx: Context) -> None:
    task, ticket, known = ctx.task, ticket_of(ctx.task), sale_of(ctx.task)
    try:
        copy = Submission.model_validate(event.data)
        first = Submission.model_validate(task.data)
    except ValidationError as error:
        await refuse(event, f"a later copy was not used: {first_fault(error)}", ctx)
        return
    if is_another_order(known, copy.sale):
        remedy = "send that store's orders with --key NAME, or give its webhook a scope"
        await refuse(event, f"another store's order has this number, and is not in; {remedy}", ctx)
        return
    ticket.copies = ticket.copies or Copies.starting_with(first, task.created_at)
    if not (change := ticket.copies.take(copy, known, event.time)):
        ctx.update({"ticket": ticket})
        return
    data = {name: event.data[name] for name in Details.model_fields.keys() & event.data.keys()}
    if sale := known.updated_by(copy.sale) if known and copy.sale else known or copy.sale:
        data["sale"] = sale
        if alias := sale.alias(task.key):
            ctx.alias(alias)
    if change.details.get("lines") and copy.lines:
        lines = _with_known_notes(copy.lines, progress_of(task), first)
        change.details["lines"] = [line.model_dump() for line in lines]
    if task.state in CHANGEABLE:
        await _apply(change, "the storefront", ticket, data, ctx)
        return
    ctx.update(data | {"ticket": ticket})
    if news := _late_news(change, copy, task.state, progress_of(task)):
        await refuse(event, f"it is already {task.state}, but the storefront has {news}", ctx)
        if task.state == "shipped" and task.data.get("later"):
            await ctx.call("backorders.hold", {"reason": f"the storefront has {news}"})


async def refuse(event: Event[Any], reason: str, ctx: Context) -> None:
    """The event is for whoever waits for the outcome, and the alert for when nobody does."""
    ctx.emit("order.refused", {"event": event.id, "reason": reason})
    await ctx.alert(f"Order {ctx.task.key or ctx.task.id}: {reason}", {event.type: event.data})


async def hold_unapproved(
    error: ToolError, ticket: Ticket, data: dict[str, Any], ctx: Context
) -> None:
    """As a person's hold, which no amendment or news from the storefront clears."""
    ticket.holds["person"] = error.message
    if error.code == "expired":
        await ctx.alert(f"Order {ctx.task.key or ctx.task.id} is held: {error.message}")
    await move("held", data | {"ticket": ticket, "holds": {"person": error.message}}, ctx)


def end_as_sold(standing: Standing, ctx: Context, **data: object) -> None:
    state = "cancelled" if standing == "cancelled" else "closed"
    ctx.transition(state, data | {"reason": f"it is {standing} at the storefront", "holds": {}})


async def binding_holds(ticket: Ticket, ctx: Context) -> dict[str, str]:
    waived = "cash_on_delivery" in ticket.holds and (await policy_of(ctx)).ship_cash_on_delivery
    return {k: why for k, why in ticket.holds.items() if not (waived and k == "cash_on_delivery")}


async def _for_a_person(event: Event[Any], change: Change, ctx: Context) -> None:
    if ctx.task.state in CHANGEABLE:
        await _apply(change, "a person", ticket_of(ctx.task), {}, ctx)
    else:
        await refuse(event, f"it is too late to change it, as it is {ctx.task.state}", ctx)


async def _apply(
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
    elif change.details or (not progress and (change.standing or freed or holds != before)):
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


def _with_known_notes(lines: list[Line], progress: Progress | None, last: Details) -> list[Line]:
    """A copy with no notes at all, as an export is, keeps those of the units that it still has."""
    if any(line.note for line in lines):
        return lines
    known = progress.order.lines + progress.later if progress else last.lines or []
    noted, _ = take([line for line in known if line.note], count(lines))
    return noted + take(lines, count(noted))[1]


def _amendment(change: Change, by: str) -> Amendment:
    names = ", ".join(sorted(change.details.keys() - {"text"}))
    return Amendment(
        changes=["lines"] if "lines" in change.details else [], summary=f"{by} changed the {names}"
    )


def _without_plan(ticket: Ticket, progress: Progress | None) -> dict[str, Any]:
    """Its labels are voided, and its stock exchanged, when the order is planned again."""
    ticket.outdated += progress.shipments if progress else []
    return {"shipments": [], "why": None, "holds": {}}


async def move(state: str, data: dict[str, Any], ctx: Context) -> None:
    """Also ends a wait for stock, and tells a person of a hold that needs one."""
    if ctx.task.state in ("backordered", "exception") and ctx.task.data.get("backorder"):
        await ctx.call("backorders.remove", {"backorder": ctx.task.data["backorder"]})
    for kind, reason in data.get("holds", {}).items():
        if kind in _FOR_A_PERSON or reason == _FULFILLED:
            await ctx.alert(f"Order {ctx.task.key or ctx.task.id} is held: {reason}")
    ctx.transition(state, data | {"backorder": None})


def _late_news(
    change: Change, copy: Submission, state: str, progress: Progress | None
) -> str | None:
    """What a person should hear of a copy that can no longer be applied."""
    if copy.sale and copy.sale.standing != "open":
        return "cancelled it" if change.standing == "cancelled" and state in _SENT else None
    if change.standing:
        return None if state in _SENT else "opened it again"
    if "place" in change.corrected:
        return "changed its address"
    if not (progress and state in _SENT):
        return "changed its lines" if "goods" in change.corrected else None
    if "goods" in change.corrected and not _is_what_is_left(copy, progress):
        return "changed its lines"
    to_come = progress.later or progress.unsent
    reasons = (why for kind, why in change.holds.items() if kind == "risk" or to_come)
    reason = next(filter(None, reasons), None) if not change.holds.get("lines") else None
    return reason and f"held it: {reason}"


def _is_what_is_left(copy: Submission, progress: Progress) -> bool:
    """A storefront that has heard of a parcel sends the order again, without that parcel."""
    if not (copy.sale and copy.sale.reduced):
        return False
    left: list[Line] = copy.lines or []
    whole = count(progress.order.lines + progress.later)
    return not left or count(progress.later) <= count(left) <= whole
