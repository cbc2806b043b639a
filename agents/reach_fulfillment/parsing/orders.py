"""Read exact product names, each with a quantity before it."""

import re
from datetime import datetime

from .catalog import Catalog
from .places import find_place
from .results import Doubt, OrderLine, ParsedOrder

COUNTS = {"a": 1, "an": 1, "one": 1, "two": 2, "一": 1, "两": 2, "三": 3}


def parse_order(text: str, catalog: Catalog, *, now: datetime) -> ParsedOrder:
    names = "|".join(map(re.escape, sorted(catalog.skus, key=len, reverse=True)))
    found = re.findall(rf"(\d+|{'|'.join(COUNTS)})\s*[x个]?\s*({names})", text.lower())
    if not found:
        doubt = Doubt(text=text[:80], reason="not_an_order")
        return ParsedOrder(question="What would you like to order?", doubts=[doubt])
    place = find_place(text)
    return ParsedOrder(
        lines=[OrderLine(sku=catalog.skus[n], quantity=COUNTS.get(q) or int(q)) for q, n in found],
        destination=place.name if place else None,
        urgent="urgent" in text.lower() or "加急" in text,
    )
