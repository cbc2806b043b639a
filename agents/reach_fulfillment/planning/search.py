"""Search for the cheapest way to share an order among warehouses, one load from each.

While no weight limit bites, a warehouse's cost is concave in weight, so some cheapest plan has
each of its warehouses in turn send all that it can: A* need only find that sequence. Weight
limits can make a smaller load cheaper, so for small orders every load is tried too. Where a load
may be divided into parcels, the result is good but not proven.
"""

import heapq
import itertools
import math
import operator
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import cache
from typing import NamedTuple

from reach_fulfillment.orders import Shipment

from .market import Market
from .parcels import MAX_PARCELS, Box, Priced, divisions, fewest_parcels, price

# An order is small if its units can be picked in at most this many ways.
SMALL_ORDER = 256
# Lines weighed before the search settles for a good plan; a load costs as much as 20 lines.
BUDGET = 600_000
_LOAD_EFFORT = 20
# Packing a line, or pricing a parcel, costs as much as weighing this many lines.
_PACKING_EFFORT = 5

Units = tuple[int, ...]


@dataclass(frozen=True, slots=True)
class _Leg:
    """What one warehouse sends."""

    warehouse: str
    load: Units
    weight: Decimal
    parcels: list[Priced]
    cost: Decimal
    arrives: date

    def __len__(self) -> int:
        return len(self.parcels)


class _Route(NamedTuple):
    left: Units
    weight_left: Decimal
    legs: tuple[_Leg, ...] = ()
    cost: Decimal = Decimal(0)
    arrives: date = date.min
    parcels: int = 0

    @property
    def used(self) -> frozenset[str]:
        return frozenset(leg.warehouse for leg in self.legs)


class Search:
    """After `run`, `proven` says whether a cheaper plan was ruled out."""

    def __init__(self, wanted: Mapping[str, int], market: Market, *, divide: bool) -> None:
        market = market.liftable() if divide else market
        self._divide = divide
        products = [market.products[sku] for sku in wanted]
        self._skus = list(wanted)
        self._weights = {sku: market.products[sku].weight_kg for sku in wanted}
        self._offers = {w: market.only_from(w).offers for w in market.warehouses}
        self._stock = {w: [p.available.get(w, 0) for p in products] for w in self._offers}
        self._least_price = min(offer.price for offer in market.offers)
        self._least_per_kg = min(offer.per_kg for offer in market.offers)
        units = tuple(wanted.values())
        self._start = _Route(units, self._weigh(units))
        limits_bite = not all(offer.takes(self._start.weight_left) for offer in market.offers)
        self._every_load = (
            limits_bite and not divide and math.prod(n + 1 for n in units) <= SMALL_ORDER
        )
        self._effort = 0
        self._leg = cache(self._best_leg)
        self.proven = self._every_load or not limits_bite

    def run(self) -> list[Shipment] | None:
        route = self._cheapest()
        return [each for leg in route.legs for each in self._shipments(leg)] if route else None

    def _cheapest(self) -> _Route | None:
        order = itertools.count()
        frontier = [(self._rank(self._start), next(order), self._start)]
        seen = set()
        finished: list[_Route] = []
        while frontier:
            route = heapq.heappop(frontier)[-1]
            if not any(route.left):
                return route
            if self._effort > BUDGET:
                self.proven = False
                return min([*finished, *self._greedy()], key=self._rank, default=None)
            if (state := (route.used, route.left)) not in seen:
                seen.add(state)
                for longer in self._extend(route):
                    heapq.heappush(frontier, (self._rank(longer), next(order), longer))
                    if not any(longer.left):
                        finished.append(longer)
        return None

    def _rank(self, route: _Route) -> tuple[Decimal, date, int]:
        """The least that a route can cost once finished; then sooner, then fewer shipments."""
        rest = self._least_price + self._least_per_kg * route.weight_left if any(route.left) else 0
        return route.cost + rest, route.arrives, route.parcels

    def _greedy(self) -> Iterator[_Route]:
        route = self._start
        while any(route.left):
            if not (longer := list(self._extend(route))):
                return
            route = min(longer, key=lambda each: each.legs[-1].cost / sum(each.legs[-1].load))
        yield route

    def _extend(self, route: _Route) -> Iterator[_Route]:
        used, room = route.used, MAX_PARCELS - route.parcels
        for warehouse, stock in self._stock.items():
            if warehouse in used:
                continue
            most = tuple(map(min, route.left, stock))
            loads = itertools.product(*(range(n + 1) for n in most)) if self._every_load else [most]
            for load in loads:
                self._effort += len(load) + _LOAD_EFFORT
                if any(load) and (leg := self._leg(warehouse, load)) and len(leg) <= room:
                    yield _Route(
                        tuple(map(operator.sub, route.left, load)),
                        route.weight_left - leg.weight,
                        (*route.legs, leg),
                        route.cost + leg.cost,
                        max(route.arrives, leg.arrives),
                        route.parcels + len(leg),
                    )

    def _best_leg(self, warehouse: str, load: Units) -> _Leg | None:
        offers, weight = self._offers[warehouse], self._weigh(load)
        # Listing a whole load's items is slow, so it waits until the load has been chosen.
        ways = [[whole]] if (whole := price(Box({}, weight), offers)) else []
        if self._divide:
            for parcels in divisions(Box(self._items(load), weight), self._weights, offers):
                self._effort += (len(load) + len(parcels)) * _PACKING_EFFORT
                ways.append(parcels)
        legs = [
            _Leg(
                warehouse,
                load,
                weight,
                parcels,
                sum((each.cost for each in parcels), Decimal(0)),
                max(each.offer.arrives for each in parcels),
            )
            for parcels in ways
        ]
        if len(legs) == 1:
            return legs[0]
        return fewest_parcels(sorted(legs, key=lambda leg: leg.arrives))

    def _weigh(self, units: Units) -> Decimal:
        return sum(map(operator.mul, self._weights.values(), units), Decimal(0))

    def _items(self, load: Units) -> dict[str, int]:
        return {sku: n for sku, n in zip(self._skus, load, strict=True) if n}

    def _shipments(self, leg: _Leg) -> Iterator[Shipment]:
        for box, offer, cost in leg.parcels:
            yield Shipment(
                **offer.model_dump(include=set(Shipment.model_fields)),
                items=box.items or self._items(leg.load),
                weight_kg=box.weight,
                cost=cost,
            )
