"""What can be sold, taking it off sale, and taking it off the shelf."""

from collections import Counter
from collections.abc import Sequence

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
from reach_fulfillment.planning.earmarks import Claim, set_aside
from reach_fulfillment.tools.database import pool
from reach_fulfillment.wording import listed

SQL = statements_beside(__file__)

Database = asyncpg.Pool | asyncpg.Connection | asyncpg.pool.PoolConnectionProxy


class _Claimed(Exception):
    """The units are on the shelf, but an older order waits for them."""


class _Levels(StockLevels):
    claims: list[Claim]

    async def less_claims(self, database: Database) -> StockLevels:
        products = self.products
        if others := {sku for claim in self.claims for sku in claim.items} - products.keys():
            products = (await levels(database, list(others))).products | products
        shelves = {sku: product.available for sku, product in products.items()}
        for claim in self.claims:
            set_aside(claim, shelves)
        return StockLevels(products=self.products)


@tool(effect="read")
async def check(skus: list[Code], ctx: ToolContext) -> StockLevels:
    """Look up products and their substitutes: price, weight and units in each warehouse.

    A SKU may be in any case. Units that fill an older backorder are left out.
    """
    database = await pool()
    return await (await levels(database, skus, ctx.task_id)).less_claims(database)


async def levels(database: Database, skus: Sequence[str], task_id: str | None = None) -> _Levels:
    return _Levels.model_validate_json(await database.fetchval(SQL["stock_levels"], skus, task_id))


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
        # One statement does, unless there is stock to give back or a backorder to allow for.
        if replaces or await database.fetchval(*take, False):
            async with database.acquire() as connection, connection.transaction():
                await connection.execute(SQL["lock_shelves"], replaces or [], skus)
                if not await connection.fetchval(SQL["is_reserved"], key):
                    await _make_room(connection, rows, replaces or [], ctx)
                    await connection.execute(*take, True)
    except (asyncpg.CheckViolationError, asyncpg.ForeignKeyViolationError, _Claimed):
        return Reservation(reservation=None)
    return Reservation(reservation=key)


async def _make_room(
    connection: Database, rows: list[tuple[str, str, int]], replaces: list[str], ctx: ToolContext
) -> None:
    """An order may take what older backorders leave, and whatever it gives back itself."""
    skus = [sku for _, sku, _ in rows]
    found = await levels(connection, skus, ctx.task_id)
    kept = _units(found) - _units(await found.less_claims(connection))
    if replaces:
        await connection.execute(SQL["release"], ctx.idempotency_key, replaces, None)
    if kept:
        free = _units(await levels(connection, skus)) - kept
        if any(units > free[place, sku] for place, sku, units in rows):
            raise _Claimed


def _units(stock: StockLevels) -> Counter[tuple[str, str]]:
    shelves = ((sku, product.available) for sku, product in stock.products.items())
    return Counter({(place, sku): n for sku, shelf in shelves for place, n in shelf.items()})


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
