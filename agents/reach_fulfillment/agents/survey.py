import asyncio
from collections.abc import Iterable

from reach_agents import Context
from reach_fulfillment.messages import Quotes, StockLevels
from reach_fulfillment.orders import Progress
from reach_fulfillment.planning import Market, Policy


async def survey(progress: Progress, ctx: Context) -> tuple[Market, Policy]:
    """The stock of what is still to ship, the carriers' offers, and the shop's rules."""
    stock, quotes, policy = await asyncio.gather(
        stock_of(progress.outstanding, ctx),
        ctx.call("rates.quote", {"destination": progress.order.destination, "at": ctx.now()}),
        policy_of(ctx),
    )
    return Market(stock.products, Quotes.model_validate(quotes.data).offers), policy


async def stock_of(skus: Iterable[str], ctx: Context) -> StockLevels:
    return StockLevels.model_validate((await ctx.call("stock.check", {"skus": list(skus)})).data)


async def policy_of(ctx: Context) -> Policy:
    return Policy.model_validate((await ctx.call("policy.get")).data)
