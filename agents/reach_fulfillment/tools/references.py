"""The earlier orders that a message may be about."""

import asyncio
from typing import Annotated

from pydantic import Field

from reach_agents import Task, ToolContext, tool
from reach_fulfillment.messages import BY_SENDER, EarlierOrder, EarlierOrders
from reach_fulfillment.tickets import progress_of, sale_of

MOST_NAMES = 40
_MOST_FOUND = 5
_RECENT = 200


@tool(effect="read", workflows=["order", "shipment"], timeout="30s")
async def find(
    names: Annotated[list[str], Field(max_length=MOST_NAMES)],
    ctx: ToolContext,
    sender: str | None = None,
) -> EarlierOrders:
    """Find orders by key, alias or tracking number; failing that, the sender's recent ones."""
    found: dict[str, EarlierOrder] = {}

    def add(tasks: list[Task], found_by: str) -> None:
        for task in tasks:
            if task.id != ctx.task_id:
                shown = {"task_id": task.id, "order": task.key or task.id, "state": task.state}
                store = sale.store if (sale := sale_of(task)) else None
                found.setdefault(task.id, EarlierOrder(**shown, found_by=found_by, store=store))

    named = await asyncio.gather(*(_named(name, ctx) for name in names))
    for name, tasks in zip(names, named, strict=True):
        add(tasks, name)
    if sender and not found:
        recent = await ctx.tasks.list("order", limit=_RECENT)
        # Of two mails that are read at once, only the later can be about the other.
        older = recent[next((n for n, t in enumerate(recent) if t.id == ctx.task_id), 0) :]
        add([task for task in older if sender in _emails_of(task)], BY_SENDER)
    waiting_first = sorted(found.values(), key=lambda each: not each.is_waiting)
    return EarlierOrders(orders=waiting_first[:_MOST_FOUND])


async def _named(name: str, ctx: ToolContext) -> list[Task]:
    bare = name.removeprefix("#")
    keys = [name] if name.startswith("mail:") else [name, bare, bare.upper(), f"#{bare}"]
    for key in filter(None, dict.fromkeys(keys)):
        if orders := await ctx.tasks.list("order", key=key, limit=_MOST_FOUND):
            return orders
    parcels = await ctx.tasks.list("shipment", key=bare.upper(), limit=1) if bare else []
    return [await ctx.tasks.get(parcel.parent_id) for parcel in parcels if parcel.parent_id]


def _emails_of(task: Task) -> list[object]:
    """Who mailed it, which is known before it has been read, and whom it goes to."""
    progress, mail = progress_of(task), task.data.get("mail")
    if task.state == "closed" and not task.data.get("order"):  # a message that was no order
        return []
    recipient = (progress.order.destination.email or "").lower() if progress else None
    return [recipient, mail.get("sender") if isinstance(mail, dict) else None]
