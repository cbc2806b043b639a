"""What is still owed when part of an order has left goes on as a child order.

That one can be held, amended and cancelled like any other, and nothing that has left is undone.
"""

from typing import Any

from reach_agents import Context
from reach_fulfillment.agents import bookings
from reach_fulfillment.copies import Change
from reach_fulfillment.orders import Amendment, Line, Progress, count, take
from reach_fulfillment.sales import Sale
from reach_fulfillment.tickets import readdressed


def inherited(progress: Progress, ctx: Context) -> dict[str, Any]:
    """Its children go by its number, and what held it does not hold them."""
    return {
        "destination": progress.order.destination,
        "sale": progress.sale and progress.sale.model_copy(update={"holds": {}}),
        "number": progress.number or ctx.task.key or ctx.task.id,
        "replaces": progress.replaces,
    }


def follow_with(lines: list[Line], progress: Progress, ctx: Context, **changed: object) -> None:
    summary = f"the rest of order {ctx.task.id}"
    agreed = Amendment(changes=["backorder"] if progress.later else [], summary=summary)
    wishes = {"service": progress.order.service, "note": progress.order.note}
    data = {"lines": lines, "amendments": [agreed]} | inherited(progress, ctx) | wishes
    ctx.spawn("order", data | changed)


def owed(change: Change, progress: Progress) -> list[Line]:
    """New lines are those of the whole order. Empty if they lack what has left, or add nothing."""
    sent, rest = progress.parted
    if "lines" not in change.details:
        return rest
    lines = [Line.model_validate(each) for each in change.details["lines"] or ()]
    covered, rest = take(lines, count(sent))
    return rest if count(covered) == count(sent) else []


async def split_off(change: Change, progress: Progress, data: dict[str, Any], ctx: Context) -> None:
    """End a part-shipped order with what has left, and make the change to the rest."""
    lines = [] if change.standing == "cancelled" else owed(change, progress)
    await bookings.void(progress.unsent, ctx)
    await bookings.release(progress.unsent, ctx)
    changed = {k: v for k, v in change.details.items() if k not in ("lines", "text")}
    if "destination" in changed:
        changed["destination"] = readdressed(progress.order.destination, changed["destination"])
    if not progress.later:
        changed.setdefault("deadline", progress.order.deadline)
    if (reason := change.holds.get("person")) or progress.sale:
        sale = progress.sale or Sale(number=inherited(progress, ctx)["number"])
        holds = {"person": reason} if reason else {}
        changed["sale"] = sale.model_copy(update={"holds": holds, "standing": "open"})
    if lines:
        follow_with(lines, progress, ctx, **changed)
    order = progress.order.model_copy(update={"lines": progress.parted[0]})
    gone = [parcel for parcel in progress.shipments if parcel.dispatched]
    ctx.transition("shipped", data | {"order": order, "shipments": gone, "later": lines})
