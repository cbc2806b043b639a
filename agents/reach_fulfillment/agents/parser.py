"""The order parser: rules first, then a model if there is one, then a person."""

import os
from typing import Any

from pydantic import ValidationError

from reach_agents import Agent, Context, Event
from reach_fulfillment.agents import aliases
from reach_fulfillment.agents.catalog_cache import CatalogCache
from reach_fulfillment.agents.changes import end_as_sold, move
from reach_fulfillment.agents.drafts import Draft, draft_of, needs_reading
from reach_fulfillment.agents.inquiries import screen
from reach_fulfillment.agents.interview import Interview, NoOrder
from reach_fulfillment.agents.questions import CalledOff, OnHold
from reach_fulfillment.agents.second_reader import consult
from reach_fulfillment.agents.twins import twin_of
from reach_fulfillment.orders import Amendment, Line, Order, Progress
from reach_fulfillment.parsing import Catalog
from reach_fulfillment.parsing.orders import warm_up
from reach_fulfillment.submissions import Submission, parts_of
from reach_fulfillment.tickets import ticket_of
from reach_fulfillment.wording import first_fault

agent = Agent("parser")
agent.on("alias.offered")(aliases.keep)
_catalog = CatalogCache()
warm_up()  # before the agent says that it is ready, and not in its first order


class Entry(Submission):
    """With what the pipeline adds to an order that it amends, splits or sends again."""

    urgent: bool = False
    amendments: list[Amendment] = []
    later: list[Line] = []
    number: str | None = None
    replaces: str | None = None


@agent.on("order.received")
async def read_order(event: Event, ctx: Context) -> None:
    if ctx.outdated:
        return
    ticket = ticket_of(ctx.task)
    try:
        given = Entry.model_validate(event.data | {"later": []} | ticket.amended | ticket.kept)
    except ValidationError as error:
        ctx.transition("failed", {"reason": f"the order is not valid: {first_fault(error)}"})
        return
    if given.sale and (alias := given.sale.alias(ctx.task.key)):
        ctx.alias(alias)
    twin = await twin_of(given.sale, ctx)
    if given.sale and given.sale.standing != "open":
        if twin:
            ended = f"Order {ctx.task.key} is {given.sale.standing} at the storefront"
            await ctx.alert(f"{ended}. If order {twin} is the same one, cancel that too")
        end_as_sold(given.sale.standing, ctx)
        return
    if twin:
        reason = f"it may repeat order {twin}; cancel it if so, and else release it"
        await ctx.alert(f"Order {ctx.task.key} is held: {reason}")
        _hold(reason, {"order": None, "shipments": []}, ctx)
        return
    if ticket.kept:  # its words have been accounted for, and a person is not asked twice
        given.text = given.mail = None
    try:
        await _read(given, ctx)
    except CalledOff as why:
        ctx.transition("failed", {"reason": str(why)})
    except NoOrder:
        ctx.transition("closed", {"reason": "it is no order, and a person has dealt with it"})
    except OnHold:
        await move("held", {"holds": ticket.holds, "order": None, "shipments": []}, ctx)


async def _read(given: Entry, ctx: Context) -> None:
    whole = "country" in parts_of(given.destination) and not (needs_reading(given) or given.mail)
    catalog = Catalog([]) if whole else await _catalog.current(ctx)
    interview = Interview(ctx, given.text or "", catalog, _catalog.home)
    draft = draft_of(given, catalog, ctx.now().astimezone(), _catalog.home)
    await screen(draft, given.mail, interview)
    if not given.lines and (model := os.environ.get("ORDER_MODEL")):
        await consult(model, draft, interview)
    order = await interview.complete(draft)
    # `patched` is false if the step has a stored answer that this run has not asked for.
    if order and not whole and _catalog.may_be_newer(ctx) and not await ctx.patched("answers"):
        draft.remarks.append("The catalog or parser has changed, so an answer was not used.")
        order = await interview.complete(draft)

    data = _read_as(order, draft, given, ctx) if order else {"order": None, "shipments": []}
    if data.get("urgent"):
        ctx.raise_priority("urgent")
    aliases.offer(interview.taught, catalog, ctx)
    if draft.hold:
        _hold(draft.hold, data, ctx)
    else:
        ctx.transition("parsed", data)


def _hold(reason: str, data: dict[str, Any], ctx: Context) -> None:
    # The ticket is the fulfillment agent's to write.
    ctx.emit("order.paused", {"reason": reason})
    ctx.transition("held", data | {"holds": {"person": reason}})


def _read_as(order: Order, draft: Draft, given: Entry, ctx: Context) -> dict[str, Any]:
    order.service = given.service or None
    if given.mail and not order.destination.email:
        order.destination.email = given.mail.sender
    fresh = Progress(
        order=order,
        number=given.number if ctx.task.parent_id else ctx.task.key,
        sale=given.sale,
        amendments=given.amendments + draft.amendments,
        later=given.later,
        replaces=given.replaces,
    )
    # Submitted `shipments`, as in a copy of another order's data, must not count as sent.
    keys = {"order", "number", "amendments", *ctx.task.data} - {"sale"}
    return {"urgent": given.urgent or draft.urgent} | {k: v for k, v in fresh if k in keys}
