"""Notes each parcel on its order in WooCommerce, and completes the order."""

from html import escape

from pydantic import BaseModel, TypeAdapter, ValidationError

from reach_agents import Agent, Context, Event, ToolError
from reach_fulfillment.connections.stores import plain, sale_in, store_mails_customer
from reach_fulfillment.orders import Parcel, Progress
from reach_fulfillment.sales import Sale

agent = Agent("woocommerce")

_CALLED_OFF = ("cancelled", "refunded", "failed", "trash")


class StoreOrder(BaseModel):
    id: int
    number: str
    status: str


@agent.on("shipment.awaiting_scan")
async def note(event: Event, ctx: Context) -> None:
    if not (sale := sale_in("woocommerce", event, ctx)):
        return
    parcel, order = Parcel.model_validate(event.data), await _find(sale, ctx)
    # A note is HTML. `verify` finds it by its first two words.
    tracking = escape(parcel.tracking or "", quote=False)
    text = f"Parcel {tracking} is on its way with {escape(parcel.carrier)}."
    if parcel.replaces:
        text += " It replaces one that went missing."
    if parcel.tracking_url:
        text += f" Track it at {escape(parcel.tracking_url)}"
    args = {"order": order.id, "tracking": tracking, "note": text}
    args["customer_note"] = store_mails_customer()
    await ctx.call("woocommerce.note", args, key=f"woocommerce:{tracking}")


@agent.on("order.shipped")
async def complete(event: Event, ctx: Context) -> None:
    if not (sale := sale_in("woocommerce", event, ctx)):
        return
    progress = Progress.model_validate(event.data)
    if progress.later or progress.replaces:
        return
    order = await _find(sale, ctx)
    if order.status in _CALLED_OFF:
        await ctx.alert(f"Order {sale.number} has left, but in WooCommerce it is {order.status}")
    elif order.status != "completed":
        await ctx.call("woocommerce.set_status", {"id": order.id, "status": "completed"})


async def _find(sale: Sale, ctx: Context) -> StoreOrder:
    number = plain(sale.number)
    # An order's number is its id, unless a plugin numbers them.
    if id := sale.id or (number.isdecimal() and number):
        for order in await _read(ctx, "woocommerce.order", id=id):
            if sale.id or plain(order.number) == number:
                return order
    found = [] if sale.id else await _read(ctx, "woocommerce.orders", search=number)
    match [order for order in found if plain(order.number) == number]:
        case [order]:
            return order
    raise ToolError(
        "not_found",
        f"WooCommerce's API does not show order {sale.number}. Check that the order exists, that "
        'WOOCOMMERCE_URL is its store, and that Settings > Permalinks is not "Plain"; then retry',
    )


async def _read(ctx: Context, tool: str, **args: str) -> list[StoreOrder]:
    """With plain permalinks, the answer is a 404 or the store's front page."""
    try:
        data = (await ctx.call(tool, args)).data
        return TypeAdapter(list[StoreOrder]).validate_python(
            data if isinstance(data, list) else [data]
        )
    except ValidationError:
        return []
    except ToolError as error:
        if error.code != "not_found":
            raise
        return []
