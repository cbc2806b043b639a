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
# The currencies that each sign or word may mean.
_CURRENCIES = {
    "£": "GBP EGP GIP",
    "gbp": "GBP",
    "€|euro": "EUR",
    r"\$|dollar": "USD CAD AUD NZD SGD HKD TWD MXN ARS CLP COP BRL",
    "usd": "USD",
    "¥": "CNY JPY",
    "元|块": "CNY TWD HKD MOP SGD",
}


def disputed_prices(page: Page, items: list[Item], currency: str) -> Iterator[Span]:
    """Each amount that is not the shop's price or total for the line beside it, with that line."""
    starts = [item.mention.start for item in items]
    whole = sum(item.quantity * (item.mention.product.price or 0) for item in items)
    for stated in _STATED.finditer(page.unread) if items else ():
        item = items[max(bisect_left(starts, stated.start()) - 1, 0)]
        written = page.folded[slice(*stated.span())].replace(",", "")
        if _is_foreign(written, currency) or _is_another_amount(written, item, whole):
            yield min(item.mention.start, stated.start()), max(item.mention.end, stated.end())


def _is_foreign(written: str, currency: str) -> bool:
    meant = (codes.split() for sign, codes in _CURRENCIES.items() if re.search(sign, written))
    return bool(currency) and any(currency not in codes for codes in meant)


def _is_another_amount(written: str, item: Item, whole: Decimal | int) -> bool:
    if (price := item.mention.product.price) is None:
        return False
    fair = {price} if _BY_THE_ITEM.search(written) else {price, price * item.quantity, whole}
    return Decimal(_AMOUNT.findall(written)[0]) not in fair
