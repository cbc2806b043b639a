"""What a plan is made from: stock, and carriers' offers to one destination."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import date, timedelta
from decimal import ROUND_CEILING, Decimal

from pydantic import BaseModel

from reach_fulfillment.orders import Amount, Shipment

_CENT = Decimal("0.01")


class Stocked(BaseModel):
    """A product, with the units that each warehouse can still sell."""

    name: str
    price: Amount
    weight_kg: Amount
    substitute: str | None = None
    available: dict[str, int]


class Offer(BaseModel):
    """A carrier's terms for one parcel from one warehouse."""

    warehouse: str
    carrier: str
    service: str
    price: Amount
    per_kg: Amount = Decimal(0)
    max_kg: Amount | None = None
    leaves: date
    arrives: date
    days: int | None = None  # the carrier's working days in transit

    @property
    def transit_days(self) -> int:
        """If the carrier does not say, a weekend on the way is not counted."""
        if self.days is not None:
            return self.days
        span = (self.arrives - self.leaves).days
        return sum((self.leaves.weekday() + n) % 7 < 5 for n in range(1, span)) + (span > 0)

    def takes(self, weight_kg: Decimal) -> bool:
        return self.max_kg is None or weight_kg <= self.max_kg

    def cost(self, weight_kg: Decimal) -> Decimal:
        return (self.price + self.per_kg * weight_kg).quantize(_CENT, ROUND_CEILING)


@dataclass(frozen=True)
class Market:
    products: dict[str, Stocked]
    offers: list[Offer]

    def by(self, deadline: date | None) -> "Market":
        return replace(self, offers=[o for o in self.offers if o.arrives <= (deadline or date.max)])

    def without(self, carriers: list[str]) -> "Market":
        return replace(self, offers=[o for o in self.offers if o.carrier not in carriers])

    def only_from(self, warehouse: str) -> "Market":
        return replace(self, offers=[o for o in self.offers if o.warehouse == warehouse])

    def liftable(self) -> "Market":
        """Without the stock of which one unit is too heavy for every offer from its warehouse."""
        limits: dict[str, Decimal] = {}
        for offer in self.offers:
            limit = Decimal("Infinity") if offer.max_kg is None else offer.max_kg
            limits[offer.warehouse] = max(limit, limits.get(offer.warehouse, limit))
        products, lowest = dict(self.products), min(limits.values(), default=0)
        for sku, product in self.products.items():
            if product.weight_kg > lowest:
                able = [place for place, limit in limits.items() if product.weight_kg <= limit]
                available = {place: product.available.get(place, 0) for place in able}
                products[sku] = product.model_copy(update={"available": available})
        return replace(self, products=products)

    def plus(self, parcels: Iterable[Shipment]) -> "Market":
        """With these parcels' units back in their warehouses."""
        products = dict(self.products)
        for parcel in parcels:
            for sku in parcel.items.keys() & products.keys():
                shelves = dict(products[sku].available)
                shelves[parcel.warehouse] = shelves.get(parcel.warehouse, 0) + parcel.items[sku]
                products[sku] = products[sku].model_copy(update={"available": shelves})
        return replace(self, products=products)

    def restocked(self, wanted: Mapping[str, int], delay: timedelta) -> "Market":
        """An estimate: after `delay`, every warehouse has all that is wanted."""
        products = {
            sku: product.model_copy(
                update={"available": dict.fromkeys(self.warehouses, wanted.get(sku, 0))}
            )
            for sku, product in self.products.items()
        }
        offers = [
            offer.model_copy(
                update={"leaves": offer.leaves + delay, "arrives": offer.arrives + delay}
            )
            for offer in self.offers
        ]
        return Market(products, offers)

    def worth(self, units: Mapping[str, int]) -> Decimal:
        return sum((self.products[sku].price * n for sku, n in units.items()), Decimal(0))

    @property
    def warehouses(self) -> list[str]:
        return sorted({offer.warehouse for offer in self.offers})

    def supply(self) -> dict[str, int]:
        """The units of each product in the warehouses that have an offer."""
        units = dict.fromkeys(self.products, 0)
        for warehouse in self.warehouses:
            for sku, product in self.products.items():
                units[sku] += product.available.get(warehouse, 0)
        return units
