"""What the packing slips and pick lists say."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from reach_fulfillment.orders import Booked, Destination, Line, Progress


@dataclass(frozen=True)
class Slip:
    number: str  # of the order
    code: str  # what `reach shop dispatch` takes
    position: int  # among the order's parcels, from 1
    parcel: Booked
    lines: list[Line]
    progress: Progress

    @property
    def address(self) -> list[str]:
        return _address_lines(self.progress.order.destination)


def slips_of(progress: Progress, task_id: str, key: str | None) -> list[Slip]:
    """One for each parcel that has not left."""
    number = progress.number or key or task_id
    return [
        Slip(number, parcel.slip or task_id, position, parcel, lines, progress)
        for position, (parcel, lines) in enumerate(progress.packed, start=1)
        if not parcel.dispatched
    ]


def picks(slips: Iterable[Slip]) -> dict[str, Counter[str]]:
    """By SKU, in order: the units for each order number."""
    units: dict[str, Counter[str]] = defaultdict(Counter)
    for slip in slips:
        for sku, quantity in slip.parcel.items.items():
            units[sku][slip.number] += quantity
    return dict(sorted(units.items()))


def _address_lines(to: Destination) -> list[str]:
    import pycountry

    place = [to.address]
    if to.street:
        town = " ".join(filter(None, (to.town, to.region, to.postcode)))
        place = [*to.street.splitlines(), town]
    known = pycountry.countries.get(alpha_2=to.country)
    country = getattr(known, "common_name", None) or getattr(known, "name", to.country)
    return list(filter(None, (to.name, to.company, *place, country)))
