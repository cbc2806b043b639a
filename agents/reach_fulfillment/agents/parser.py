"""The order parser: from what the customer sent to an order that can be planned."""

from datetime import date

from pydantic import BaseModel, ValidationError

from reach_agents import Agent, Context, Event
from reach_fulfillment.agents.catalog_cache import CatalogCache
from reach_fulfillment.faults import first_fault
from reach_fulfillment.orders import Destination, Line, Lines, Order
from reach_fulfillment.parsing import ParsedOrder, find_place, parse_order

agent = Agent("parser")
_catalog = CatalogCache()

# An order that a person sends back is judged anew; only what it has shipped still counts.
_AFRESH: dict[str, object] = {
    "reason": None,
    "amendments": [],
    "refused_by": [],
    "planned_cost": None,
    "problem": None,
    "choice": None,
}


class Submission(BaseModel):
    """A new task's data. What is given outright overrules the text; `lines` skips the parser."""

    text: str = ""
    lines: Lines | None = None
    destination: str | None = None
    deadline: date | None = None


class Unclear(Exception):
    """Only a person can settle this. `parsed` is what could be read."""

    def __init__(self, question: str, parsed: ParsedOrder | None = None) -> None:
        self.question = question
        self.parsed = parsed


@agent.on("order.received")
async def read_order(event: Event, ctx: Context) -> None:
    try:
        order, urgent = await _read(Submission.model_validate(event.data), ctx)
    except ValidationError as error:
        ctx.transition("needs_person", {"reason": f"the order is not valid: {first_fault(error)}"})
    except Unclear as unclear:
        ctx.transition("needs_person", {"reason": unclear.question, "understood": unclear.parsed})
    else:
        ctx.transition("parsed", {**_AFRESH, "order": order, "urgent": urgent})


async def _read(given: Submission, ctx: Context) -> tuple[Order, bool]:
    parsed = ParsedOrder()
    if not given.lines:
        parsed = parse_order(given.text, await _catalog.current(ctx), now=ctx.now().astimezone())
        settled = {"unclear_destination": given.destination, "unclear_deadline": given.deadline}
        answered = parsed.doubts and all(settled.get(doubt.reason) for doubt in parsed.doubts)
        if parsed.question and not answered:
            raise Unclear(parsed.question, parsed)
    if not (address := given.destination or parsed.destination):
        raise Unclear("Where should the order go? Give a destination.", parsed)
    if not (place := find_place(address)):
        raise Unclear(f"Which town is {address[:200]!r} in? Give it as the destination.", parsed)
    destination = Destination(
        address=address,
        town=place.name,
        country=place.country,
        latitude=place.latitude,
        longitude=place.longitude,
    )
    lines = given.lines or [Line(**line.model_dump()) for line in parsed.lines]
    order = Order(lines=lines, destination=destination, deadline=given.deadline or parsed.deadline)
    return order, parsed.urgent
