"""How the shop's agents, and those of its connections, look up products."""

from collections.abc import Iterable

from reach_agents import Context
from reach_fulfillment.messages import StockLevels


async def stock_of(skus: Iterable[str], ctx: Context) -> StockLevels:
    return StockLevels.model_validate((await ctx.call("stock.check", {"skus": list(skus)})).data)
