"""The stock and labels that a plan takes, and giving them back."""

from collections import Counter
from collections.abc import Sequence

from reach_agents import Context, ToolError
from reach_fulfillment.messages import Label, Reservation
from reach_fulfillment.orders import Booked, Progress
from reach_fulfillment.planning import Plan

# With these codes a carrier's tool says that another carrier would do no better.
OURS_TO_MEND = {
    "unauthorized",
    "missing_secret",
    "invalid_shop",
    "incomplete_address",
    "customs_unknown",
    "no_rates",
}
# A person said no to the call, or nobody said yes in time. No other carrier gets round that.
NOT_APPROVED = {"rejected", "expired"}


def reservation_of(parcel: Booked, ctx: Context) -> str:
    """The stock tools take a task's id for a reservation that its order has no record of."""
    return parcel.reservation or ctx.task.id


def give_slip(parcel: Booked, ctx: Context) -> None:
    """Any slip that it had is then out of date."""
    parcel.slip = f"P{ctx.uuid().hex[-14:].upper()}"
    ctx.alias(parcel.slip)


async def reserve(plan: Plan, outdated: Sequence[Booked], ctx: Context) -> str | None:
    """An earlier plan's stock is exchanged in the same call, so no other order can get between."""
    items: dict[str, Counter[str]] = {}
    for shipment in plan.shipments:
        items.setdefault(shipment.warehouse, Counter()).update(shipment.items)
    replaces = {"replaces": _reservations(outdated, ctx)} if outdated else {}
    result = await ctx.call("stock.reserve", {"items": items, **replaces})
    return Reservation.model_validate(result.data).reservation


async def release(parcels: Sequence[Booked], ctx: Context) -> None:
    for reservation in _reservations(parcels, ctx):
        await ctx.call("stock.release", {"reservation": reservation})


async def end_backorder(progress: Progress, ctx: Context) -> None:
    if progress.backorder:
        await ctx.call("backorders.remove", {"backorder": progress.backorder})
        progress.backorder = None


async def label(plan: Plan, reservation: str, progress: Progress, ctx: Context) -> bool:
    """Note each parcel in `progress`. At a refusal, only warehouses that are complete stand.

    If a call is not approved, all that the plan has taken is in `progress`, to be given back.
    """
    common = {"reservation": reservation, "destination": progress.order.destination}
    booked: list[Booked] = []
    for shipment in plan.shipments:
        try:
            result = await ctx.call("shipments.create", {**common, "shipment": shipment})
        except ToolError as error:
            earlier, rest = progress.shipments, plan.shipments[len(booked) :]
            unlabelled = [Booked(**dict(each), reservation=reservation) for each in rest]
            progress.shipments = earlier + booked + unlabelled
            if error.code in NOT_APPROVED:
                raise
            warehouses = list(dict.fromkeys(each.warehouse for each in rest))
            await void([each for each in booked if each.warehouse in warehouses], ctx)
            await ctx.call("stock.release", {"reservation": reservation, "warehouses": warehouses})
            progress.shipments = earlier + [b for b in booked if b.warehouse not in warehouses]
            if error.code in OURS_TO_MEND:
                raise
            progress.problem = f"{shipment.carrier} did not take the shipment: {error.message}"
            progress.refused_by.append(shipment.carrier)
            if progress.planned_cost is None:
                unsent = [each for each in plan.shipments if each.warehouse in warehouses]
                progress.planned_cost = Plan(unsent).cost
            return False
        made = Label.model_validate(result.data).model_dump(exclude_none=True)
        booked.append(Booked(**dict(shipment) | made, reservation=reservation))
    progress.shipments += booked
    return True


async def void(parcels: Sequence[Booked], ctx: Context) -> None:
    """A label that cannot be voided costs money, but is no reason to keep the order waiting."""
    for parcel in parcels:
        if parcel.tracking:
            named = {"reservation": reservation_of(parcel, ctx), "tracking": parcel.tracking}
            try:
                await ctx.call("shipments.void", named)
            except ToolError as error:
                summary = f"Void {parcel.carrier} label {parcel.tracking} by hand: {error.message}"
                await ctx.alert(summary)
            parcel.tracking = None


def _reservations(parcels: Sequence[Booked], ctx: Context) -> list[str]:
    return list(dict.fromkeys(reservation_of(parcel, ctx) for parcel in parcels))
