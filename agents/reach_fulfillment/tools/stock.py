"""What can be sold, taking it off sale, and taking it off the shelf."""

import asyncpg

from reach_agents import ToolContext, ToolError, statements_beside, tool
from reach_fulfillment.messages import (
    Dispatch,
    Leaving,
    LowProduct,
    LowProducts,
    Released,
    Reservation,
    StockLevels,
)
from reach_fulfillment.orders import Code, Items
from reach_fulfillment.tools.database import pool
from reach_fulfillment.wording import listed

SQL = statements_beside(__file__)


@tool(effect="read")
async def check(skus: list[Code]) -> StockLevels:
    """Look up products and their substitutes: price, weight and units in each warehouse."""
    levels = await (await pool()).fetchval(SQL["stock_levels"], skus)
    return StockLevels.model_validate_json(levels)


@tool(effect="read", timeout="30s")
async def low(at_most: int) -> LowProducts:
    """List the stocked products of which all warehouses together have `at_most` units."""
    rows = await (await pool()).fetch(SQL["low_stock"], at_most)
    return LowProducts(products=[LowProduct(**row) for row in rows])


@tool(
    effect="write",
    idempotent=True,
    retries=5,
    simulate={"reservation": "simulated"},
    undo={"tool": "stock.release", "args": {"reservation": "result.reservation"}},
)
async def reserve(
    items: dict[Code, Items], ctx: ToolContext, replaces: list[Code] | None = None
) -> Reservation:
    """Take units off sale, all or none. `items` is {warehouse: {sku: quantity}}.

    The reservations or tasks in `replaces` give theirs back, unless this one fails.
    """
    rows = [(place, sku, n) for place, units in items.items() for sku, n in units.items()]
    if not rows:
        raise ToolError("invalid_arguments", "items is empty; give {warehouse: {sku: quantity}}")
    key, (places, skus, quantities) = ctx.idempotency_key, zip(*rows, strict=True)
    take = (SQL["reserve"], key, ctx.task_id, places, skus, quantities)
    database = await pool()
    try:
        if not replaces:
            await database.execute(*take)
        else:
            async with database.acquire() as connection, connection.transaction():
                await connection.execute(SQL["lock_shelves"], replaces, places, skus)
                await connection.execute(SQL["release"], key, replaces, None)
                await connection.execute(*take)
    except (asyncpg.CheckViolationError, asyncpg.ForeignKeyViolationError):
        return Reservation(reservation=None)
    return Reservation(reservation=key)


@tool(effect="write", idempotent=True, retries=5, simulate={"units": 0})
async def release(
    reservation: Code | None, ctx: ToolContext, warehouses: list[Code] | None = None
) -> Released:
    """Put what a reservation or task still holds back on sale: all, or that in `warehouses`."""
    database = await pool()
    units = await database.fetchval(SQL["release"], ctx.idempotency_key, [reservation], warehouses)
    return Released(units=units)


@tool(
    effect="write",
    idempotent=True,
    retries=5,
    simulate={"dispatch": "simulated"},
    undo={"tool": "stock.recall", "args": {"dispatch": "result.dispatch"}},
)
async def dispatch(parcels: list[Leaving], ctx: ToolContext) -> Dispatch:
    """Take reserved units off the shelf, all or none. A task's id stands for its reservations."""
    rows = [(p.reservation, p.warehouse, sku, n) for p in parcels for sku, n in p.items.items()]
    if not rows:
        raise ToolError("invalid_arguments", "nothing is leaving; give parcels with items")
    database = await pool()
    try:
        await database.execute(SQL["dispatch"], ctx.idempotency_key, *zip(*rows, strict=True))
    except asyncpg.CheckViolationError:
        leaving = listed(
            [f"{n} x {sku} in {place} for {holder}" for holder, place, sku, n in rows], 5
        )
        raise ToolError(
            "not_reserved",
            f"nothing was dispatched, as not all of this is reserved: {leaving}. "
            "It was released or has left already; see `reach shop export movements`",
        ) from None
    return Dispatch(dispatch=ctx.idempotency_key)


@tool(effect="write", idempotent=True, retries=5, simulate={"units": 0})
async def recall(dispatch: Code) -> Released:
    """Undo a dispatch: its units are on the shelf again, and reserved as they were."""
    return Released(units=await (await pool()).fetchval(SQL["recall"], dispatch))
