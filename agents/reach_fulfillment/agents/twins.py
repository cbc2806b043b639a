"""`1030` and `#1030` are two keys. They may be one order by two roads, or two stores' orders."""

from reach_agents import Context
from reach_fulfillment.messages import EarlierOrders
from reach_fulfillment.sales import Sale, is_another_order


async def twin_of(sale: Sale | None, ctx: Context) -> str | None:
    """The key of an order that this one may repeat. Each order looks once."""
    task = ctx.task
    number = sale.number if sale else task.key or ""
    if not (task.key and task.key.endswith(number) and (sale or number.lstrip("#").isdecimal())):
        return None
    if task.data.get("twin_sought") == task.id:
        return None
    other = task.key.removesuffix(number) + (number[1:] if number[:1] == "#" else f"#{number}")
    found = await ctx.call("references.find", {"names": [other]})
    ctx.update({"twin_sought": task.id})
    for order in EarlierOrders.model_validate(found.data).orders:
        theirs = Sale(number=other, store=order.store)
        if order.order == other and not is_another_order(theirs, sale):
            return other
    return None
