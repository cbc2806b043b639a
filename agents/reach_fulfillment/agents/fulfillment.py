"""The fulfillment agent: plan, reserve, ship. Whatever gets in the way is an exception."""

from reach_agents import Agent, Context, Event, ToolError
from reach_fulfillment.agents.survey import survey
from reach_fulfillment.messages import Label, Reservation
from reach_fulfillment.orders import Progress
from reach_fulfillment.planning import Plan, cheapest_plan, why_it_won, why_none

agent = Agent("fulfillment")


@agent.on("order.parsed")
async def fulfil(event: Event[Progress], ctx: Context) -> None:
    progress = event.data
    wanted, deadline = progress.outstanding, progress.order.deadline
    if not wanted:
        ctx.transition("shipped")
        return
    market = (await survey(progress, ctx)).without(progress.refused_by)
    if not (plan := cheapest_plan(wanted, market.by(deadline))):
        ctx.transition("exception", {"problem": why_none(wanted, market, deadline)})
    elif not (reservation := await _reserve(plan, ctx)):
        ctx.transition("exception", {"problem": "another order took the stock first"})
    elif await _ship(plan, reservation, progress, ctx):
        why = why_it_won(plan, wanted, market, deadline)
        ctx.transition("shipped", {"shipments": progress.shipments, "why": why})
    else:
        changed = {"shipments", "problem", "refused_by", "planned_cost"}
        ctx.transition("exception", progress.model_dump(include=changed))


async def _reserve(plan: Plan, ctx: Context) -> str | None:
    items = {shipment.warehouse: shipment.items for shipment in plan.shipments}
    try:
        result = await ctx.call("stock.reserve", {"items": items})
    except ToolError as error:
        if error.code == "out_of_stock":
            return None
        raise
    return Reservation.model_validate(result.data).reservation


async def _ship(plan: Plan, reservation: str, progress: Progress, ctx: Context) -> bool:
    """Note each shipment in `progress`. At a refusal, put what has not left back on sale."""
    common = {"reservation": reservation, "destination": progress.order.destination}
    for done, shipment in enumerate(plan.shipments):
        try:
            result = await ctx.call("shipments.create", {**common, "shipment": shipment})
        except ToolError as error:
            unsent = Plan(plan.shipments[done:])
            warehouses = [each.warehouse for each in unsent.shipments]
            await ctx.call("stock.release", {"reservation": reservation, "warehouses": warehouses})
            progress.problem = f"{shipment.carrier} did not take the shipment: {error.message}"
            progress.refused_by.append(shipment.carrier)
            if progress.planned_cost is None:
                progress.planned_cost = unsent.cost
            return False
        tracking = Label.model_validate(result.data).tracking
        progress.shipments.append(shipment.model_copy(update={"tracking": tracking}))
    return True
