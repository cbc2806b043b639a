"""Divide one warehouse's load into parcels, by the weight limits of its services."""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple, Protocol, TypeVar

from .market import Offer

# Each parcel is a label, an alias and a task, all made in one step of its order.
MAX_PARCELS = 200
# More parcels are more to pack and to lose, so they must save this share of the cost.
WORTHWHILE_SAVING = Decimal("0.2")


class Box(NamedTuple):
    items: dict[str, int]
    weight: Decimal


class Priced(NamedTuple):
    box: Box
    offer: Offer
    cost: Decimal


class Choice(Protocol):
    @property
    def cost(self) -> Decimal: ...
    def __len__(self) -> int: ...


ChoiceT = TypeVar("ChoiceT", bound=Choice)


def fewest_parcels(choices: Sequence[ChoiceT]) -> ChoiceT | None:
    """The first with the fewest, and then the cheapest, of those that no other clearly beats."""
    least = min((each.cost for each in choices), default=0)
    close = (each for each in choices if each.cost * (1 - WORTHWHILE_SAVING) <= least)
    return min(close, key=lambda each: (len(each), each.cost), default=None)


def price(box: Box, offers: list[Offer]) -> Priced | None:
    """By the cheapest offer that takes it, and of equal ones the sooner."""
    weight = box.weight
    usable = [(o.cost(weight), o.arrives, at) for at, o in enumerate(offers) if o.takes(weight)]
    if not usable:
        return None
    cost, _, at = min(usable)
    return Priced(box, offers[at], cost)


def divisions(
    load: Box, weights: Mapping[str, Decimal], offers: list[Offer]
) -> Iterator[list[Priced]]:
    """For each service that cannot take the load whole, its parcels by each weight band."""
    services = defaultdict(list)
    for offer in offers:
        services[offer.carrier, offer.service].append(offer)
    packed: dict[Decimal, list[Box]] = {}
    for bands in services.values():
        if any(band.takes(load.weight) for band in bands):
            continue
        for limit in sorted({band.max_kg for band in bands if band.max_kg}):
            if limit not in packed:
                packed[limit] = _pack(load, weights, limit)
            if parcels := [each for box in packed[limit] if (each := price(box, bands))]:
                yield parcels


def _pack(load: Box, weights: Mapping[str, Decimal], limit: Decimal) -> list[Box]:
    """The heaviest product first, into the fullest box with room. Empty if it cannot be done."""
    if load.weight > limit * MAX_PARCELS:
        return []
    boxes: list[dict[str, int]] = []
    rooms: list[tuple[Decimal, int]] = []
    for sku in sorted(load.items, key=weights.__getitem__, reverse=True):
        left, weight = load.items[sku], weights[sku]
        while left:
            if (place := bisect_left(rooms, (weight, 0))) < len(rooms):
                room, number = rooms.pop(place)
            elif weight > limit or len(boxes) == MAX_PARCELS:
                return []
            else:
                room, number = limit, len(boxes)
                boxes.append({})
            boxes[number][sku] = fits = left if left * weight <= room else int(room // weight)
            left -= fits
            insort(rooms, (room - fits * weight, number))
    return [Box(boxes[n], limit - room) for room, n in sorted(rooms, key=lambda each: each[1])]
