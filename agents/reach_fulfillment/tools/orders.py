"""Looking orders up and changing them. An order's number is its task's key, or else its id.

A call for nobody would reach every order, so each tool that a customer may steer needs a user.
"""

from typing import Annotated

from pydantic import BaseModel, Field

from reach_agents import Task, ToolContext, ToolError, tool
from reach_fulfillment.orders import Code, Order, Shipment
from reach_fulfillment.tickets import progress_of

Number = Annotated[Code, Field(description="The order's number")]
Address = Annotated[str, Field(min_length=2, max_length=500)]

_ORDERS, _WITH_PARCELS = ["order"], ["order", "shipment"]
_MOST_CHILDREN = 10_000
_AMENDING_SECONDS = 10
_TROUBLED = ("exception", "backordered", "failed")
# A customer can do something about these. Any other reason may speak of fraud.
_HOLDS_TO_TELL = ("awaiting_payment", "payment", "cash_on_delivery")


class Heading(BaseModel):
    order: str
    state: str
    placed: str


class Parcel(Shipment):
    status: str  # `planned` until it leaves


class Standing(Heading):
    contents: Order | None  # None until the order has been understood
    parcels: list[Parcel]
    holds: dict[str, str]
    problem: str | None


class Placed(BaseModel):
    new_order: str


@tool(
    visibility="user",
    effect="read",
    workflows=_WITH_PARCELS,
    note={"typical_queries": ["where is my parcel", "when will it arrive"]},
)
async def get(order: Number, ctx: ToolContext) -> Standing:
    """Look up an order: its status, items, address, parcels, tracking and arrival dates."""
    return await _standing(await _find(order, ctx), ctx)


@tool(
    visibility="user",
    effect="read",
    workflows=_ORDERS,
    timeout="30s",
    note={"typical_queries": ["I have lost my order number"]},
)
async def recent(ctx: ToolContext) -> list[Heading]:
    """List the customer's recent orders, newest first."""
    return [_heading(task) for task in await ctx.tasks.list("order")]


@tool(
    visibility="user",
    idempotent=True,
    destructive=True,
    workflows=_ORDERS,
    note={"typical_queries": ["I no longer want it"]},
)
async def cancel(order: Number, ctx: ToolContext) -> Heading:
    """Cancel an order that has not shipped."""
    return _heading(await ctx.tasks.cancel((await _find(order, ctx)).id))


@tool(
    visibility="user",
    idempotent=True,
    workflows=_ORDERS,
    note={"typical_queries": ["I need it sooner", "hurry it up"]},
)
async def expedite(order: Number, ctx: ToolContext) -> Heading:
    """Make an order that has not shipped urgent, so that it is handled first."""
    task = await _find(order, ctx)
    if task.final:
        raise _too_late(task)
    return _heading(await ctx.tasks.prioritize(task.id, "urgent"))


@tool(
    visibility="user",
    idempotent=True,
    destructive=True,
    workflows=_WITH_PARCELS,
    timeout="30s",
    note={"typical_queries": ["I have moved", "send it somewhere else"]},
)
async def redirect(order: Number, address: Address, ctx: ToolContext) -> Standing:
    """Change the address of an order that has not shipped. The result shows where it now goes."""
    task = await _find(order, ctx)
    sent = await ctx.tasks.publish(task.id, "order.amended", {"destination": address})
    now = await ctx.tasks.wait(task.id, timeout=_AMENDING_SECONDS)
    unchanged = (now.data.get("amendments") or []) == (task.data.get("amendments") or [])
    # A dispatch that was sent just before is handled first.
    if sent.status != "duplicate" and unchanged and now.final:
        raise _too_late(now)
    if not unchanged and now.state == "shipped":  # part had left, and the rest has the new address
        [rest] = await ctx.tasks.list("order", parent_id=now.id)
        now = await ctx.tasks.wait(rest.id, timeout=_AMENDING_SECONDS)
    return await _standing(now, ctx)


@tool(
    visibility="user",
    idempotent=True,
    workflows=_ORDERS,
    note={"typical_queries": ["the same again", "reorder"]},
)
async def repeat(order: Number, ctx: ToolContext) -> Placed:
    """Place a new order for the same items and address as an earlier one."""
    old = await _find(order, ctx)
    if not (progress := progress_of(old)):
        raise ToolError("not_ready", "the shop has yet to confirm what is in that order")
    # What was split off to follow after a restock is still part of what the customer ordered.
    whole = progress.order.model_copy(update={"lines": progress.all_lines})
    data = whole.model_dump(mode="json", exclude={"deadline", "note"}, exclude_none=True)
    key = f"{old.key or old.id}-{ctx.idempotency_key[:6]}"
    await ctx.tasks.submit("order", data, key=key, user=old.user)
    return Placed(new_order=key)


@tool(idempotent=True, retries=5, timeout="30s", workflows=_WITH_PARCELS)
async def hold_rest(reason: str, ctx: ToolContext) -> list[str]:
    """Hold the orders that follow from this one and have not left. Returns their ids."""
    if not ctx.task_id:
        raise ToolError("invalid_request", "only an order's own handler can hold the rest of it")
    held, parents = [], [ctx.task_id]
    while parents:
        parent = parents.pop()
        for workflow in _WITH_PARCELS:  # a replacement is the child of a parcel
            for child in await ctx.tasks.list(workflow, parent_id=parent, limit=_MOST_CHILDREN):
                parents.append(child.id)
                if workflow == "order" and not child.final and await _hold(child, reason, ctx):
                    held.append(child.id)
    return held


async def _hold(order: Task, reason: str, ctx: ToolContext) -> bool:
    try:
        await ctx.tasks.publish(order.id, "order.paused", {"reason": reason})
    except ToolError as error:
        if error.code == "too_late":
            return False
        raise
    return True


async def _find(number: str, ctx: ToolContext) -> Task:
    number = number.strip()
    try:
        [task, *_] = await ctx.tasks.list("order", key=number) or [await ctx.tasks.get(number)]
        if task.workflow == "order":
            return task
    except ToolError as error:
        if error.code != "not_found":
            raise
    raise ToolError("not_found", f"there is no order {number!r}; ask the customer to check it")


async def _standing(task: Task, ctx: ToolContext) -> Standing:
    left = await ctx.tasks.list("shipment", parent_id=task.id, limit=_MOST_CHILDREN)
    parcels = [each.data | {"status": each.state} for each in reversed(left)]
    if (progress := progress_of(task)) and not task.final:
        parcels += [dict(each, status="planned") for each in progress.unsent]
    problem = task.data.get("reason") or task.data.get("problem")
    return Standing(
        **dict(_heading(task)),
        contents=progress.order if progress else None,
        parcels=[Parcel.model_validate(each) for each in parcels],
        holds=_holds(task, ctx),
        problem=problem if task.state in _TROUBLED else None,
    )


def _holds(task: Task, ctx: ToolContext) -> dict[str, str]:
    holds: dict[str, str] = {} if task.final else task.data.get("holds") or {}
    if ctx.user and ctx.user.admin:
        return holds
    told = {kind: reason for kind, reason in holds.items() if kind in _HOLDS_TO_TELL}
    return told if told == holds else told | {"review": "the shop is looking at this order"}


def _too_late(task: Task) -> ToolError:
    number = task.key or task.id
    return ToolError("too_late", f"order {number} is already {task.state}, and cannot change")


def _heading(task: Task) -> Heading:
    return Heading(order=task.key or task.id, state=task.state, placed=f"{task.created_at:%F}")
