"""A price that the customer states is a term of the order, so it must be the shop's."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from decimal import Decimal

from .basket import Item
from .page import Mark, Page, Span

_STATED = re.compile(f"{Mark.PRICE}+")
_AMOUNT = re.compile(r"\d+(?:\.\d+)?")
_BY_THE_ITEM = re.compile(r"each|ea\b|apiece|per|@|单价")


def disputed_prices(page: Page, items: list[Item]) -> Iterator[Span]:
    """Each amount that is neither the price nor the total of the line beside it, with that line."""
    starts = [item.mention.start for item in items]
    whole = sum(item.quantity * (item.mention.product.price or 0) for item in items)
    for stated in _STATED.finditer(page.unread) if items else ():
        item = items[max(bisect_left(starts, stated.start()) - 1, 0)]
        if (price := item.mention.product.price) is None:
            continue
        written = page.folded[slice(*stated.span())].replace(",", "")
        fair = {price} if _BY_THE_ITEM.search(written) else {price, price * item.quantity, whole}
        if Decimal(_AMOUNT.findall(written)[0]) not in fair:
            yield min(item.mention.start, stated.start()), max(item.mention.end, stated.end())
