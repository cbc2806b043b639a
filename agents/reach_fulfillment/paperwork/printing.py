"""The papers of live orders, for the console and for `reach shop print`."""

import asyncio
from datetime import datetime

from reach_agents import Client, Task
from reach_fulfillment.messages import Slips, StockLevels
from reach_fulfillment.orders import MAX_LINES, Progress

from .papers import Slip, slips_of


async def papers(reach: Client, orders: list[Task]) -> dict[str, str]:
    """Each warehouse's pick list and slips, by title. A test order is never packed."""
    from .pages import render

    slips = slips_for([order for order in orders if not order.test])
    names = await names_of(reach, slips)
    files = await asyncio.to_thread(render, slips, names, datetime.now().astimezone())
    await note_printed(reach, slips)
    return {name.removesuffix(".html").replace("-", " ").title(): files[name] for name in files}


def slips_for(orders: list[Task]) -> list[Slip]:
    return [
        slip
        for task in {task.id: task for task in orders}.values()
        for slip in slips_of(Progress.model_validate(task.data), task.id, task.key)
    ]


async def names_of(reach: Client, slips: list[Slip]) -> dict[str, str]:
    skus = sorted({sku for slip in slips for sku in slip.parcel.items})
    names: dict[str, str] = {}
    for some in _batches(skus):
        stock = await reach.call("stock.check", {"skus": some}, agent="fulfillment")
        names |= {sku: p.name for sku, p in StockLevels.model_validate(stock.data).products.items()}
    return names


async def note_printed(reach: Client, slips: list[Slip]) -> None:
    for some in _batches([slip.code for slip in slips]):
        await reach.call("slips.printed", {"slips": some}, agent="fulfillment")


async def not_printed(reach: Client, codes: list[str]) -> set[str]:
    found: set[str] = set()
    for some in _batches(codes):
        answer = await reach.call("slips.unprinted", {"slips": some}, agent="fulfillment")
        found.update(Slips.model_validate(answer.data).slips)
    return found


def _batches(codes: list[str]) -> list[list[str]]:
    return [codes[start : start + MAX_LINES] for start in range(0, len(codes), MAX_LINES)]
