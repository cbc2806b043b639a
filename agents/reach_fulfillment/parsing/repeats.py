"""Goods that are mentioned again: more of them, or the same ones said twice."""

import re
from itertools import pairwise

from .basket import Basket, Item
from .catalog import Catalog
from .page import Mark, Page

_LIST_GAP = re.compile(
    rf"(?:[ \t,;)*+&=|/{Mark.PRICE}-]|\b(?:and|x|sku|item|code)\b|[#和])*+"
    r"(?:\n[ \t*+•·-]*+(?:x |(?:sku|item|code)[ #:]*)?)?"
)
_ADDS = re.compile(r"\b(?:another|more|plus|add|additional|further)\b|[再另加]")
_PART_OF = re.compile(
    r"\b(?:includ(?:ing|es)|of (?:them|which))\b|\bof th[eo]se\b(?! \x01)|其中|包括"
)
_IN_A_PART = ("includ", "of ", "其中", "包括")  # far quicker to look for
_LEAD_IN = re.compile(r"\b(?!sku|item|code|qty)[^\W\d]{2}")
_CLAUSE_END = re.compile(r"[,.;!?\n]")


def doubt_repeats(basket: Basket, page: Page, catalog: Catalog) -> None:
    """Only one list, or a word such as "more", adds a product to itself."""
    items = basket.items
    first_of_list = {id(item): item for item in items[:1]}
    earlier = {item.sku: item for item in items[:1]}
    repeated: dict[str, str] = {}
    has_parts = any(word in page.unread for word in _IN_A_PART)
    for before, item in pairwise(items):
        gap = page.unread[before.end : item.start]
        is_dish = catalog.makes_to_order(item.mention.product)
        is_listed = _LIST_GAP.fullmatch(gap) and not ("\n" in gap and _ends_prose(page, before))
        first_of_list[id(item)] = first_of_list[id(before)] if is_listed else item
        if not is_dish and (gap.strip() == "(" or (has_parts and _is_a_part(page, before, item))):
            basket.doubt(page.quote(before.start, item.end), "unclear_change")
        twin, earlier[item.sku] = earlier.get(item.sku), item
        if not twin or first_of_list[id(twin)] is first_of_list[id(item)]:
            continue
        clause = _CLAUSE_END.split(gap)[-1] + page.unread[item.start : item.end]
        if not (_ADDS.search(clause) or (is_dish and (twin.notes or item.notes))):
            quotes = (page.quote(each.start, each.end) for each in (twin, item))
            repeated[item.sku] = " … ".join(quotes)
    for sku, quote in repeated.items():
        del basket.by_sku[sku]
        basket.doubt(quote, "unclear_quantity", skus=[sku])


def _ends_prose(page: Page, item: Item) -> bool:
    """A list under "Please send 2 kettles" may only spell that out."""
    line = page.unread[page.unread.rfind("\n", 0, item.start) + 1 : item.start]
    return bool(_LEAD_IN.search(line.rpartition(":")[2]))


def _is_a_part(page: Page, before: Item, item: Item) -> bool:
    """ "6 mugs, 2 of them red" are six. In "2 of them red, 4 of them blue" both are parts."""
    return bool(_PART_OF.search(page.unread, before.end, item.end)) and not _PART_OF.search(
        page.unread, before.start, before.end
    )
