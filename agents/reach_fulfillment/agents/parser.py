"""The order parser: rules first, then a model if there is one, then a person."""

import os

from pydantic import ValidationError

from reach_agents import Agent, Context, Event
from reach_fulfillment.agents.catalog_cache import CatalogCache
from reach_fulfillment.agents.changes import end_as_sold, move
from reach_fulfillment.agents.interview import Interview, with_notes
from reach_fulfillment.agents.questions import CalledOff, OnHold
from reach_fulfillment.agents.second_reader import Advice, consult
from reach_fulfillment.orders import Amendment, Destination, Line, Order, Progress
from reach_fulfillment.parsing import Catalog, Doubt, ParsedOrder
from reach_fulfillment.submissions import Submission, parts_of
from reach_fulfillment.tickets import ticket_of
from reach_fulfillment.wording import first_fault

agent = Agent("parser")
_catalog = CatalogCache()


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
        given = Entry.model_validate(event.data | {"later": []} | ticket.amended | ticket.settled)
    except ValidationError as error:
        ctx.transition("failed", {"reason": f"the order is not valid: {first_fault(error)}"})
        return
    if given.sale and (alias := given.sale.alias(ctx.task.key)):
        ctx.alias(alias)
    if given.sale and given.sale.standing != "open":
        end_as_sold(given.sale.standing, ctx)
        return
    try:
        await _read(given, ctx)
    except CalledOff as why:
        ctx.transition("failed", {"reason": str(why)})
    except OnHold:
        await move("held", {"holds": ticket.holds, "order": None, "shipments": []}, ctx)


async def _read(given: Entry, ctx: Context) -> None:
    in_words = not given.lines or (given.text and not given.destination)
    located = "country" in parts_of(given.destination)
    catalog = await _catalog.current(ctx) if in_words or not located else Catalog([])
    interview = Interview(ctx, given.text or "", catalog, given.amendments, _catalog.home)
    parsed = interview.parse(interview.text) if in_words else ParsedOrder()
    places = [each for each in parsed.doubts if each.reason == "unclear_destination"]
    dates = [each for each in parsed.doubts if each.reason == "unclear_deadline"]
    items = [each for each in parsed.doubts if each not in places + dates]

    lines = given.lines or await _lines(parsed, items, interview)
    destination = given.destination
    if not isinstance(destination, Destination):
        doubts = [] if destination else places
        destination = await interview.destination(destination or parsed.destination, doubts)
    deadline = given.deadline or (await interview.deadline(dates) if dates else parsed.deadline)

    if urgent := given.urgent or parsed.urgent:
        ctx.raise_priority("urgent")
    wishes = {"service": given.service or None, "note": given.note or None}
    fresh = Progress(
        order=Order(lines=lines, destination=destination, deadline=deadline, **wishes),
        number=given.number if ctx.task.parent_id else ctx.task.key,
        sale=given.sale,
        amendments=interview.amendments,
        later=given.later,
        replaces=given.replaces,
    )
    # Submitted `shipments`, as in a copy of another order's data, must not count as sent.
    keys = {"order", "number", "amendments", *ctx.task.data} - {"sale"}
    ctx.transition("parsed", {"urgent": urgent} | {k: v for k, v in fresh if k in keys})


async def _lines(parsed: ParsedOrder, doubts: list[Doubt], interview: Interview) -> list[Line]:
    lines = list(parsed.lines)
    advice = Advice()
    if model := os.environ.get("ORDER_MODEL"):
        advice = await consult(
            interview.ctx, model, interview.text, lines, doubts, interview.catalog
        )
    for at, sku in advice.skus.items():
        doubt = doubts[at]
        lines.append(with_notes(Line(sku=sku, quantity=doubt.quantity, note=doubt.text), doubt))
        summary = f'the model read "{doubt.text}" as {sku}'
        interview.amendments.append(Amendment(changes=[], summary=summary))
    left = [doubt for at, doubt in enumerate(doubts) if at not in advice.skus]
    if left and advice.order:
        return await interview.confirm(advice.order, left)
    return await interview.lines(lines, left)
