"""Makes a fulfillment in Shopify for each parcel that leaves."""

import json
from collections import Counter
from collections.abc import AsyncIterator
from typing import Any

from reach_agents import Agent, Context, Event, ToolError
from reach_fulfillment.connections.stores import plain, sale_in, store_mails_customer
from reach_fulfillment.messages import StockLevels
from reach_fulfillment.orders import Parcel
from reach_fulfillment.sales import Sale

agent = Agent("shopify")

Node = dict[str, Any]


@agent.on("shipment.awaiting_scan")
async def report(event: Event, ctx: Context) -> None:
    if not (sale := sale_in("shopify", event, ctx)):
        return
    parcel, id = Parcel.model_validate(event.data), await _order_id(sale, ctx)
    async with ctx.limit("shopify_order", order=id):
        order = await _order(id, sale, ctx)
        if _tracked_by(parcel.tracking, order):
            return
        if parcel.replaces and (lost := _tracked_by(parcel.replaces, order)):
            await _retrack(parcel, lost[0], id, ctx)
        else:
            await _fulfil(parcel, sale, order, ctx)


async def _order_id(sale: Sale, ctx: Context) -> str:
    if sale.id:
        return f"gid://shopify/Order/{sale.id.rpartition('/')[2]}"
    search = f"name:{json.dumps(sale.number, ensure_ascii=False)}"
    found = (await _query(ctx, "shopify.orders", search=search))["orders"]["nodes"]
    # The search also gives names that are only alike.
    ids: list[str] = [each["id"] for each in found if plain(each["name"]) == plain(sale.number)]
    if len(ids) != 1:
        raise _not_found(sale, f"{len(ids)} orders named {sale.number}")
    return ids[0]


async def _order(id: str, sale: Sale, ctx: Context) -> Node:
    order: Node | None = (await _query(ctx, "shopify.order", id=id))["order"]
    if not order:
        raise _not_found(sale, f"no order {id}")
    return order


async def _fulfil(parcel: Parcel, sale: Sale, order: Node, ctx: Context) -> None:
    """Shopify keeps an order in parts, one for each location, and fulfils each on its own."""
    left, shares, blocked = Counter(parcel.items), {}, False
    for part in order["fulfillmentOrders"]["nodes"]:
        if {"action": "CREATE_FULFILLMENT"} not in part["supportedActions"]:
            blocked |= part["status"] not in ("CLOSED", "CANCELLED")
        elif +left and (lines := await _take(left, part["id"], ctx)):
            shares[part["id"]] = lines
    rest = ", ".join(f"{units} x {sku}" for sku, units in (+left).items())
    if rest and blocked:
        raise ToolError(
            "on_hold",
            f"Shopify will not let {rest} of order {sale.number} be fulfilled: it is on hold, "
            "scheduled, or with a fulfillment service. Release it there, and retry",
        )
    tracking = {"company": parcel.carrier, "number": parcel.tracking, "url": parcel.tracking_url}
    for position, (id, lines) in enumerate(shares.items()):
        notify = store_mails_customer() and position == 0
        args = {"id": id, "lines": lines, "tracking": tracking, "notify": notify}
        await ctx.call("shopify.fulfil", args, key=f"shopify:{parcel.tracking}:{id}")
    if rest:
        await ctx.alert(
            f"Parcel {parcel.tracking} holds {rest}, which Shopify's order {sale.number} has no "
            "open line for. Bring that order up to date by hand"
        )


async def _take(left: Counter[str], part: str, ctx: Context) -> list[Node]:
    """The lines of a fulfillment order that these units fill. They are taken out of `left`."""
    lines = [line async for line in _lines(part, ctx)]
    names = {plain(sku): sku for sku in left}
    if not all(line["sku"] for line in lines):
        stocked = (await ctx.call("stock.check", {"skus": sorted(left)})).data
        products = StockLevels.model_validate(stocked).products
        names = {plain(products[sku].name): sku for sku in left if sku in products} | names
    taken = []
    for line in lines:
        title = " - ".join(filter(None, (line["productTitle"], line["variantTitle"])))
        sku = line["sku"] if line["sku"] in left else names.get(plain(line["sku"] or title))
        if sku and (units := min(line["remainingQuantity"], left[sku])):
            left[sku] -= units
            taken.append({"id": line["id"], "quantity": units})
    return taken


async def _lines(part: str, ctx: Context) -> AsyncIterator[Node]:
    page: Node = {"hasNextPage": True, "endCursor": None}
    while page["hasNextPage"]:
        data = await _query(ctx, "shopify.lines", id=part, after=page["endCursor"])
        lines = data["fulfillmentOrder"]["lineItems"]
        page = lines["pageInfo"]
        for line in lines["nodes"]:
            yield line


async def _retrack(parcel: Parcel, lost: Node, order: str, ctx: Context) -> None:
    """A replacement's lines are fulfilled already, so its number joins the lost parcel's."""
    known = [{"number": parcel.tracking, "url": parcel.tracking_url}, *lost["trackingInfo"]]
    urls = [each["url"] for each in known]
    tracking = {
        "company": parcel.carrier,
        "numbers": [each["number"] for each in known if each["number"]],
        "urls": urls if all(urls) else None,
    }
    args = {"id": lost["id"], "tracking": tracking, "notify": store_mails_customer()}
    await ctx.call("shopify.retrack", args | {"order": order}, key=f"shopify:{parcel.tracking}")


def _tracked_by(number: str | None, order: Node) -> list[Node]:
    return [
        each
        for each in order["fulfillments"]
        if each["status"] == "SUCCESS" and any(t["number"] == number for t in each["trackingInfo"])
    ]


async def _query(ctx: Context, tool: str, **variables: object) -> Any:
    return (await ctx.call(tool, variables)).data["data"]


def _not_found(sale: Sale, what: str) -> ToolError:
    return ToolError(
        "not_found",
        f"cannot send the tracking of order {sale.number}: Shopify shows {what}. Check "
        "SHOPIFY_URL; an order over 60 days old needs the scope read_all_orders",
    )
