"""Makes a fulfillment in Shopify for each parcel that leaves."""

from collections import Counter
from collections.abc import AsyncIterator

from reach_agents import Agent, Context, Event, ToolError
from reach_fulfillment.connections.shopify.lookups import Node, id_of, order_of, query
from reach_fulfillment.connections.stores import plain, sale_in, store_mails_customer
from reach_fulfillment.orders import Parcel
from reach_fulfillment.sales import Sale
from reach_fulfillment.stock_checks import stock_of

agent = Agent("shopify")


@agent.on("shipment.awaiting_scan")
async def report(event: Event, ctx: Context) -> None:
    if not (sale := sale_in("shopify", event, ctx)):
        return
    parcel, id = Parcel.model_validate(event.data), await id_of(sale, ctx)
    async with ctx.limit("shopify_order", order=id):
        order = await order_of(id, ctx)
        if _tracked_by(parcel.tracking, order):
            return
        if parcel.replaces and (lost := _tracked_by(parcel.replaces, order)):
            await _retrack(parcel, lost[0], id, ctx)
        else:
            await _fulfil(parcel, sale, order, ctx)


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
        products = (await stock_of(sorted(left), ctx)).products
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
        data = await query(ctx, "shopify.lines", id=part, after=page["endCursor"])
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
