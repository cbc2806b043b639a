"""`reach shop receive`."""

import asyncio
import json
from dataclasses import replace
from typing import Annotated

import asyncpg
import typer

from reach_agents import Client, ReachError, statements_beside
from reach_fulfillment.actions import find_order
from reach_fulfillment.files.shop import ShopFiles
from reach_fulfillment.files.stock import Movement
from reach_fulfillment.imports.choices import Choices
from reach_fulfillment.imports.loader import load, lock_imports

from .database import shop_connection
from .output import AsJson, show

SQL = statements_beside(__file__)


def receive(
    sku: Annotated[str, typer.Argument(metavar="SKU")],
    quantity: Annotated[int, typer.Argument(metavar="QUANTITY", min=1, max=10**9)],
    warehouse: Annotated[
        str | None, typer.Option(help="For a return, the one that it left if not given.")
    ] = None,
    return_of: Annotated[
        str | None, typer.Option(metavar="ORDER", help="The order that sent them back.")
    ] = None,
    note: Annotated[str | None, typer.Option(help="For the ledger.")] = None,
    as_json: AsJson = False,
) -> None:
    """Put goods on the shelf: a delivery, or a return that can be sold again."""
    movement = Movement("reach shop receive", sku, warehouse or "", quantity, "goods_in", note=note)
    levels = asyncio.run(_book(movement, return_of))
    summary = "{sku} in {warehouse}: {on_hand:,} on hand, {available:,} available".format(**levels)
    show(json.dumps(levels, ensure_ascii=False) if as_json else summary)


async def _book(movement: Movement, order: str | None) -> dict[str, object]:
    if order:
        async with Client() as reach:
            movement = replace(movement, kind="return", task_id=(await find_order(reach, order)).id)
    async with shop_connection() as connection, connection.transaction():
        await lock_imports(connection)
        if order:
            movement.warehouse = await _returned_to(connection, movement, order)
        await load(connection, ShopFiles(movements=[[movement]]), Choices(again=True))
        [levels] = await connection.fetch(SQL["last_moved"], movement.sku)
    return dict(levels)


async def _returned_to(connection: asyncpg.Connection, movement: Movement, order: str) -> str:
    query = SQL["returnable"]
    [(out, origins)] = await connection.fetch(query, movement.task_id, movement.sku)
    if movement.units > out:
        raise ReachError(
            "invalid_input",
            f"order {order} has {out:,} of {movement.sku!r} that left and have not come back, "
            f"not {movement.units:,}; see `reach shop export movements`",
        )
    return movement.warehouse or (origins[0] if len(origins) == 1 else "")
