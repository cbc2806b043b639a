"""Finding a sale in Shopify, and what Shopify's export leaves out about it."""

import json
from typing import Any

from reach_agents import Context, ToolError
from reach_fulfillment.connections.stores import plain
from reach_fulfillment.sales import Sale

Node = dict[str, Any]

_NOT_YET = {"ON_HOLD": "on hold", "SCHEDULED": "scheduled for later"}


async def objection_to(sale: Sale, ctx: Context) -> str | None:
    """Why an order from an export must not simply ship."""
    try:
        order = await order_of(await id_of(sale, ctx), ctx)
    except ToolError as error:
        return f"it may be a test or on hold, and Shopify could not say: {error.message}"
    if order["test"]:
        return "it is a test order in Shopify; cancel it"
    for part in order["fulfillmentOrders"]["nodes"]:
        if status := _NOT_YET.get(part["status"]):
            return f"it is {status} in Shopify; release it here when it may leave"
    return None


async def id_of(sale: Sale, ctx: Context) -> str:
    if sale.id:
        return f"gid://shopify/Order/{sale.id.rpartition('/')[2]}"
    search = f"name:{json.dumps(sale.number, ensure_ascii=False)}"
    found = (await query(ctx, "shopify.orders", search=search))["orders"]["nodes"]
    # The search also gives names that are only alike.
    ids: list[str] = [each["id"] for each in found if plain(each["name"]) == plain(sale.number)]
    if len(ids) != 1:
        raise _not_found(f"{len(ids)} orders named {sale.number}")
    return ids[0]


async def order_of(id: str, ctx: Context) -> Node:
    order: Node | None = (await query(ctx, "shopify.order", id=id))["order"]
    if not order:
        raise _not_found(f"no order {id}")
    return order


async def query(ctx: Context, tool: str, **variables: object) -> Any:
    return (await ctx.call(tool, variables)).data["data"]


def _not_found(what: str) -> ToolError:
    return ToolError(
        "not_found",
        f"Shopify shows {what}. Check SHOPIFY_URL; an order over 60 days old needs the scope "
        "read_all_orders",
    )
