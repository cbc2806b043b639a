"""Orders that wait for stock, and telling them when it has come."""

import json

from reach_agents import Published, ToolContext, statements_beside, tool
from reach_fulfillment.messages import Backorder, ReadyBackorder, ReadyBackorders, Removed
from reach_fulfillment.orders import Code, Items
from reach_fulfillment.planning.earmarks import Claim, set_aside
from reach_fulfillment.tools.database import pool
from reach_fulfillment.tools.stock import levels

SQL = statements_beside(__file__)

_MOST_READY = 1000


@tool(
    idempotent=True,
    retries=5,
    simulate={"backorder": "simulated"},
    undo={"tool": "backorders.remove", "args": {"backorder": "result.backorder"}},
)
async def add(items: Items, warehouses: list[Code], ctx: ToolContext) -> Backorder:
    """Note that this task waits until `warehouses` hold `items` between them.

    Once they are all in, no later order can take them.
    """
    await (await pool()).execute(
        SQL["add_backorder"], ctx.idempotency_key, ctx.task_id, json.dumps(items), warehouses
    )
    return Backorder(backorder=ctx.idempotency_key)


@tool(idempotent=True, retries=5)
async def remove(backorder: Code) -> Removed:
    """Stop waiting."""
    return Removed(removed=bool(await (await pool()).fetchval(SQL["remove_backorder"], backorder)))


@tool(effect="read", timeout="30s")
async def ready() -> ReadyBackorders:
    """List the backorders that today's stock can fill, oldest first."""
    database = await pool()
    rows = await database.fetch(SQL["waiting"])
    claims = [Claim.model_validate_json(row["claim"]) for row in rows]
    stock = await levels(database, list({sku for claim in claims for sku in claim.items}))
    shelves = {sku: product.available for sku, product in stock.products.items()}
    filled = [
        ReadyBackorder(backorder=row["id"], task_id=row["task_id"])
        for row, claim in zip(rows, claims, strict=True)
        if set_aside(claim, shelves)
    ]
    return ReadyBackorders(backorders=filled[:_MOST_READY])


@tool(idempotent=True, retries=5, timeout="30s", workflows=["order"])
async def wake(backorder: Code, task_id: Code, ctx: ToolContext) -> Published:
    """Send `stock.restocked` to a waiting order. An agent can address only its own task."""
    return await ctx.tasks.publish(task_id, "stock.restocked", id=f"restocked-{backorder}")
