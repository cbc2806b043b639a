import asyncio

from reach_agents import Context
from reach_fulfillment.messages import Quotes, StockLevels
from reach_fulfillment.orders import Progress
from reach_fulfillment.planning import Market


async def survey(progress: Progress, ctx: Context) -> Market:
    """The stock of what is still to ship, and the carriers' offers."""
    stock, quotes = await asyncio.gather(
        ctx.call("stock.check", {"skus": list(progress.outstanding)}),
        ctx.call("rates.quote", {"destination": progress.order.destination, "at": ctx.now()}),
    )
    return Market(
        StockLevels.model_validate(stock.data).products, Quotes.model_validate(quotes.data).offers
    )
