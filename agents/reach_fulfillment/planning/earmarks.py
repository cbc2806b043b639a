"""Which units are kept for the orders that wait for them."""

from collections.abc import Mapping

from pydantic import BaseModel


class Claim(BaseModel):
    """One backorder: what it waits for, and the warehouses that can send it."""

    items: dict[str, int]
    warehouses: list[str]


def set_aside(claim: Claim, shelves: Mapping[str, dict[str, int]]) -> bool:
    """Take what there is for it out of `shelves`, by SKU and warehouse. True if that is all."""
    filled = True
    for sku, wanted in claim.items.items():
        shelf = shelves.get(sku, {})
        # The fullest first, since the order will be sent in few parcels.
        for place in sorted(shelf.keys() & claim.warehouses, key=lambda at: (-shelf[at], at)):
            taken = min(wanted, shelf[place])
            shelf[place] -= taken
            wanted -= taken
        filled &= not wanted
    return filled
