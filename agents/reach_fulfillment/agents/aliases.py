"""Offer to keep a word that a person has read as a product, so that nobody is asked again."""

from collections.abc import Mapping

from reach_agents import Context, Event
from reach_fulfillment.agents.questions import pick
from reach_fulfillment.messages import Alias
from reach_fulfillment.parsing import Catalog

_LONGEST_WORD = 60


class Offer(Alias):
    name: str  # the product's


def offer(taught: Mapping[str, str], catalog: Catalog, ctx: Context) -> None:
    """Each is a task of its own, so the order does not wait for it."""
    for word, sku in taught.items():
        if len(word) <= _LONGEST_WORD and word.isprintable() and any(map(str.isalpha, word)):
            ctx.spawn("alias", Offer(word=word, sku=sku, name=catalog.products[sku].name))


async def keep(event: Event[Offer], ctx: Context) -> None:
    alias = event.data
    question = f'Should "{alias.word}" mean {alias.name} ({alias.sku}) in every order from now on?'
    offers = {"keep": "keep the alias", "no": "only this once"}
    answer = await pick(ctx, question, offers, rejected="no")
    if answer == "keep":
        await ctx.call("catalog.learn", {"word": alias.word, "sku": alias.sku})
    ctx.transition("kept" if answer == "keep" else "declined")
