"""Ask a person which product an unknown SKU was meant for."""

import asyncio
from collections.abc import Sequence

from reach_agents import Context
from reach_fulfillment.agents.catalog_cache import CatalogCache
from reach_fulfillment.agents.questions import ask, spelled_out
from reach_fulfillment.orders import Alternative, Correction, Order, count
from reach_fulfillment.parsing.answers import near_products, product_named

_catalog = CatalogCache()
_RETRY = "retry"


async def correct(
    ctx: Context, unknown: str, order: Order, ranked: Sequence[Alternative]
) -> Correction | Alternative | str:
    catalog = await _catalog.current(ctx)
    near = await asyncio.to_thread(near_products, unknown, catalog)
    units = count(order.lines)[unknown]
    labels = [f"send {units} x {catalog.products[sku].name} ({sku})" for sku in near]
    offers = {str(n): label for n, label in enumerate([*labels, *map(str, ranked)], 1)}
    options: list[Correction | Alternative] = [_swapped(order, unknown, sku) for sku in near]
    choices = dict(zip(offers, [*options, *ranked], strict=True))
    offers[_RETRY] = "plan it again"
    question = (
        f"The catalog has no SKU {unknown}. "
        f"Answer {spelled_out(offers)}; or with the SKU or name of the product that is meant."
    )
    buttons = {str(n): each.label for n, each in enumerate(ranked, len(near) + 1)}
    answer = None
    while True:
        answer = await ask(ctx, question, offers=offers, buttons=buttons, refused=answer)
        if answer.lower() == _RETRY:
            return _RETRY
        if answer in choices:
            return choices[answer]
        if sku := await asyncio.to_thread(product_named, answer, catalog):
            return _swapped(order, unknown, sku)


def _swapped(order: Order, unknown: str, sku: str) -> Correction:
    lines = [
        line.model_copy(update={"sku": sku}) if line.sku == unknown else line
        for line in order.lines
    ]
    return Correction(
        changes=["lines"],
        summary=f"a person corrected {unknown} to {sku}",
        order=order.model_copy(update={"lines": lines}),
    )
