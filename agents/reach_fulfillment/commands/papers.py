"""`reach shop print`."""

import asyncio
import sys
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from reach_agents import Client, ReachError, Task
from reach_fulfillment.actions import find_order, rest_of
from reach_fulfillment.paperwork import folder
from reach_fulfillment.paperwork.papers import Slip
from reach_fulfillment.paperwork.printing import names_of, note_printed, slips_for
from reach_fulfillment.wording import listed

from .output import show

# In the order of an order's life, so that one which moves on meanwhile is not missed.
_WAITING = ("planned", "part_shipped")


def print_papers(
    orders: Annotated[
        list[str] | None,
        typer.Argument(metavar="ORDER...", help="Ids, keys or aliases; else every planned order."),
    ] = None,
    warehouse: Annotated[str | None, typer.Option(help="Only this warehouse's parcels.")] = None,
    output: Annotated[
        Path,
        typer.Option("--output", "-o", file_okay=False, help="The last run's pages are removed."),
    ] = folder.USUAL,
) -> None:
    """Write a pick list for each warehouse, and a packing slip for each parcel still to leave."""
    try:
        # First, so that a run which fails leaves no old slips to be printed in place of its own.
        folder.clear(output)
        asyncio.run(_print(orders or [], warehouse, output))
    except OSError as error:
        raise ReachError("invalid_input", f"{error}; choose another folder with -o") from None


async def _print(orders: list[str], warehouse: str | None, output: Path) -> None:
    from reach_fulfillment.paperwork.pages import render

    async with Client() as reach:
        slips = await _gather(reach, orders, warehouse)
        names = await names_of(reach, slips)
        files = await asyncio.to_thread(render, slips, names, datetime.now().astimezone())
        folder.write(output, files)
        await note_printed(reach, slips)
    for name in files:
        show(str(output / name))
    if slips:
        count = f"{len(slips):,} packing slip{'s' * (len(slips) > 1)}"
        show(f"Wrote {count}. Open the files in a browser to print them.", err=True)


async def _gather(reach: Client, orders: list[str], warehouse: str | None) -> list[Slip]:
    waiting = slips_for([await _named(reach, name) for name in orders] or await _waiting(reach))
    slips = [
        slip
        for slip in waiting
        if not warehouse or slip.parcel.warehouse.lower() == warehouse.lower()
    ]
    if not waiting:
        show("No order is waiting to leave.", err=True)
    elif not slips:
        others = listed(sorted({slip.parcel.warehouse for slip in waiting}))
        show(f"No parcel is waiting in {warehouse}, only in {others}.", err=True)
    return slips


async def _named(reach: Client, name: str) -> Task:
    task = await rest_of(reach, await find_order(reach, name))
    if task.test or task.state not in _WAITING:
        problem = f"order {name} is {'a test' if task.test else task.state}"
        raise ReachError("invalid_input", f"{problem}; only a real, planned order is packed")
    return task


async def _waiting(reach: Client) -> list[Task]:
    found = [await reach.tasks(workflow="order", state=s, limit=sys.maxsize) for s in _WAITING]
    return sorted((task for tasks in found for task in tasks if not task.test), key=lambda t: t.id)
