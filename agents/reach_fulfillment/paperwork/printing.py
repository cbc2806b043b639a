"""The papers of live orders, for the console and for `reach shop print`."""

import asyncio
from datetime import datetime

from reach_agents import Client, Task
from reach_fulfillment.messages import StockLevels
from reach_fulfillment.orders import MAX_LINES, Progress

from .papers import Slip, slips_of


async def papers(reach: Client, orders: list[Task]) -> dict[str, str]:
    """Each warehouse's pick list and slips, by title. A test order is never packed."""
    from .pages import render

    slips = slips_for([order for order in orders if not order.test])
    names = await names_of(reach, slips)
    files = await asyncio.to_thread(render, slips, names, datetime.now().astimezone())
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
    for start in range(0, len(skus), MAX_LINES):
        some = {"skus": skus[start : start + MAX_LINES]}
        stock = await reach.call("stock.check", some, agent="fulfillment")
        names |= {sku: p.name for sku, p in StockLevels.model_validate(stock.data).products.items()}
    return names
