import asyncio

from reach_agents import Context
from reach_fulfillment.messages import Quotes
from reach_fulfillment.orders import Progress
from reach_fulfillment.planning import Market, Policy
from reach_fulfillment.stock_checks import stock_of


async def survey(progress: Progress, ctx: Context) -> tuple[Market, Policy]:
    """The stock of what is still to ship, the carriers' offers, and the shop's rules."""
    stock, quotes, policy = await asyncio.gather(
        stock_of(progress.outstanding, ctx),
        ctx.call("rates.quote", {"destination": progress.order.destination, "at": ctx.now()}),
        policy_of(ctx),
    )
    return Market(stock.products, Quotes.model_validate(quotes.data).offers), policy


async def policy_of(ctx: Context) -> Policy:
    return Policy.model_validate((await ctx.call("policy.get")).data)
