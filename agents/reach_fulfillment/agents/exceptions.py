"""The exception handler: apply the best alternative that the policy allows, or ask a person."""

import os
from collections.abc import Sequence

from pydantic import BaseModel

from reach_agents import Agent, Context, Event
from reach_fulfillment.agents.bookings import end_backorder
from reach_fulfillment.agents.questions import CANCEL, CalledOff, OptionT, choose
from reach_fulfillment.agents.survey import survey
from reach_fulfillment.messages import Backorder, LowProduct, ReadyBackorder
from reach_fulfillment.orders import Alternative, Amendment, Correction, Parcel, Progress
from reach_fulfillment.planning import Market, rank_alternatives, rank_remedies

agent = Agent("exceptions")

# An order of hundreds of lines can lose the race for scarce stock several times over. Far more
# rounds than that mean that the stock system's answers disagree.
MAX_AMENDMENTS = 25


class LowStock(BaseModel):
    item: LowProduct


class Fillable(BaseModel):
    item: ReadyBackorder


@agent.on("order.exception")
async def rescue_order(event: Event[Progress], ctx: Context) -> None:
    if ctx.outdated:  # it was held or amended while a person was being asked
        return
    progress = event.data
    problem = progress.problem or "the order cannot ship as it is"
    if overdue := bool(progress.backorder and not progress.restocked):
        await end_backorder(progress, ctx)
        problem = f"no restock came in time: {problem}"
    market, policy = await survey(progress, ctx)
    if not market.offers and not progress.shipments:
        place = progress.order.destination
        reason = f"no carrier delivers to {place.town}, {place.country}"
        ctx.transition("failed", {"reason": reason})
        return
    words = {"retry": "plan it again", CANCEL: "undo the whole order"}
    trusted = not overdue and len(progress.amendments) < MAX_AMENDMENTS
    ranked = rank_alternatives(progress, market, policy)
    try:
        if unknown := [sku for sku in progress.outstanding if sku not in market.products]:
            from reach_fulfillment.agents.corrections import correct

            chosen = await correct(ctx, unknown[0], progress.order, ranked)
        else:
            chosen = await _decide(ctx, problem, ranked, words, trusted=trusted)
    except CalledOff as why:
        ctx.transition("failed", {"reason": str(why), "shipments": []})
        return
    if isinstance(chosen, str):
        backorder = progress.backorder
        ctx.transition("parsed", {"refused_by": [], "planned_cost": None, "backorder": backorder})
    else:
        await _amend(chosen, progress, market, ctx)


async def _amend(
    chosen: Alternative | Correction, progress: Progress, market: Market, ctx: Context
) -> None:
    amendment = Amendment(changes=chosen.changes, summary=chosen.summary)
    data = {
        "order": chosen.order,
        "later": progress.later + chosen.later,
        "amendments": [*progress.amendments, amendment],
        "backorder": progress.backorder,
    }
    if "backorder" not in chosen.changes:
        ctx.transition("parsed", data | {"problem": None})
        return
    warehouses = market.without(progress.refused_by).warehouses
    noted = await ctx.call(
        "backorders.add", {"items": progress.outstanding, "warehouses": warehouses}
    )
    await end_backorder(progress, ctx)
    waiting = Backorder.model_validate(noted.data).model_dump() | {"restocked": False}
    ctx.transition("backordered", data | waiting)


@agent.on("backorder.fillable")
async def wake_backorder(event: Event[Fillable], ctx: Context) -> None:
    await ctx.call("backorders.wake", event.data.item)


@agent.on("stock.restocked")
async def resume_backorder(_: Event, ctx: Context) -> None:
    if ctx.task.state == "backordered":
        ctx.transition("parsed", {"restocked": True, "problem": None})


@agent.on("stock.low")
async def warn_of_low_stock(event: Event[LowStock], ctx: Context) -> None:
    product = event.data.item
    await ctx.alert(f"Low stock: {product.available} left of {product.name} ({product.sku})")


@agent.on("shipment.exception")
async def rescue_parcel(event: Event[Parcel], ctx: Context) -> None:
    if ctx.task.state != "exception":  # a scan came while a person was being asked
        return
    parcel = event.data
    market, policy = await survey(Progress(order=parcel.contents), ctx)
    ranked = rank_remedies(parcel, market, policy, ctx.now().date())
    problem = f"{parcel.carrier} parcel {parcel.tracking} has had no scan in time"
    words = {"delivered": "it did arrive", "lost": "write it off and send nothing"}
    try:
        chosen = await _decide(ctx, problem, ranked, words)
    except CalledOff:
        chosen = "lost"
    if isinstance(chosen, str):
        ctx.transition(chosen)
    elif chosen.order:
        again = {"replaces": parcel.tracking, "number": parcel.number, "sale": parcel.sale}
        ctx.spawn("order", dict(chosen.order) | again)
        ctx.transition("replaced", {"remedy": chosen.summary})
    else:
        ctx.transition("awaiting_scan", {"waited": True})


async def _decide(
    ctx: Context,
    problem: str,
    ranked: Sequence[OptionT],
    words: dict[str, str],
    *,
    trusted: bool = True,
) -> OptionT | str:
    if not (trusted and ranked and ranked[0].within_policy):
        return await choose(ctx, problem, ranked, words)
    only_replans = isinstance(ranked[0], Alternative) and not ranked[0].changes
    if only_replans or not (model := os.environ.get("EXCEPTION_MODEL")):
        return ranked[0]
    from reach_fulfillment.agents.advice import choose_with_model

    return await choose_with_model(ctx, model, problem, ranked, words)
