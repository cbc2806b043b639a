"""Which units are kept for the orders that wait for them."""

from collections.abc import Mapping

from pydantic import BaseModel


class Claim(BaseModel):
    """One backorder: what it waits for, and the warehouses that can send it."""

    items: dict[str, int]
    warehouses: list[str]


def set_aside(claim: Claim, shelves: Mapping[str, dict[str, int]]) -> bool:
    """Take it out of `shelves`, by SKU and warehouse, if all of it is there.

    Otherwise it keeps nothing, or one order that can never be filled would stop all the rest.
    """
    places = {sku: shelves.get(sku, {}).keys() & claim.warehouses for sku in claim.items}
    if any(sum(shelves[sku][at] for at in places[sku]) < n for sku, n in claim.items.items()):
        return False
    for sku, wanted in claim.items.items():
        shelf = shelves[sku]
        # The fullest first, since the order will be sent in few parcels.
        for place in sorted(places[sku], key=lambda at: (-shelf[at], at)):
            taken = min(wanted, shelf[place])
            shelf[place] -= taken
            wanted -= taken
    return True
