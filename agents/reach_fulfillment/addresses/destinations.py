"""Decide whether an address can be shipped to as it is."""

from collections.abc import Collection
from dataclasses import dataclass

from reach_fulfillment.orders import Address, Destination

from .places import find_place


@dataclass(frozen=True)
class Unclear:
    reason: str
    candidates: tuple[Destination, ...] = ()


def locate(given: str | Address, home: Collection[str] = ()) -> Destination | Unclear:
    if isinstance(given, str):
        given = Address(address=given)
    parts = (given.street, given.town, given.region, given.postcode, given.country)
    line = given.address or ", ".join(filter(None, parts)).replace("\n", ", ")
    if given.town and given.country and len(given.country) == 2:
        return Destination(**dict(given) | {"address": line, "country": given.country.upper()})
    if town := find_place(line):
        return town.destination(line).model_copy(update=given.model_dump(exclude={"country"}))
    return Unclear("Its town is unknown.")
