"""The plan for an order, and why it won or why there is none."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal

from reach_fulfillment.orders import Progress, Shipment
from reach_fulfillment.wording import listed

from .market import Market
from .parcels import MAX_PARCELS, fewest_parcels
from .policy import Policy
from .search import Search
from .services import honouring, why_not_understood

# One person lifts this much, so it stays in one box if anything but freight will take it.
LIGHT_KG = 20
_FREIGHT_ABOVE_KG = 70


@dataclass(frozen=True)
class Plan:
    shipments: list[Shipment]  # one for each parcel
    proven: bool = True
    why: str = ""

    @property
    def cost(self) -> Decimal:
        return sum((shipment.cost for shipment in self.shipments), Decimal(0))

    @property
    def arrives(self) -> date:
        return max(shipment.arrives for shipment in self.shipments)

    @property
    def route(self) -> str:
        legs = Counter(f"{s.carrier} {s.service} from {s.warehouse}" for s in self.shipments)
        return " and ".join(leg + f" in {n} parcels" * (n > 1) for leg, n in legs.items())

    def __len__(self) -> int:
        return len(self.shipments)

    def __str__(self) -> str:
        return f"{self.route} ({self.cost}, arrives {self.arrives})"


def plan_order(progress: Progress, market: Market, policy: Policy) -> Plan | str:
    """The plan for what is outstanding, which must be something, or else what is in the way."""
    wanted, deadline, name = progress.outstanding, progress.order.deadline, progress.order.service
    choices = [each.without(progress.refused_by) for each in honouring(name, market, policy)]
    market = market.without(progress.refused_by)
    for choice in choices:
        if plan := cheapest_plan(wanted, choice.by(deadline)):
            paid_for = name if choice.offers != market.offers else None
            return replace(plan, why=_why_it_won(plan, wanted, choice, deadline, paid_for))
    if name and not choices:
        return why_not_understood(name)
    if obstacle := _obstacle(wanted, market):
        return obstacle
    if not cheapest_plan(wanted, choices[-1]):
        return f'no service that counts as "{name}" can take this order to the destination'
    by_name = f' by "{name}"' if choices[-1].offers != market.offers else ""
    return f"nothing{by_name} arrives by {deadline}"


def cheapest_plan(wanted: Mapping[str, int], market: Market) -> Plan | None:
    """`wanted` holds the units of at least one SKU. For a deadline, pass `market.by(deadline)`."""
    if _shortages(wanted, market):
        return None
    whole = _search(wanted, market, divide=False)
    weight = sum((market.products[sku].weight_kg * n for sku, n in wanted.items()), Decimal(0))
    if all(offer.takes(weight) for offer in market.offers):
        return whole
    if whole and weight <= LIGHT_KG and not _goes_as_freight(whole, market):
        return whole
    plans = list(filter(None, (whole, _search(wanted, market, divide=True))))
    best = fewest_parcels(plans)
    if best and any(plan.cost < best.cost for plan in plans):
        return replace(best, proven=False)
    return best


def soonest_plan(wanted: Mapping[str, int], market: Market) -> Plan | None:
    days = sorted({offer.arrives for offer in market.offers})
    return next(filter(None, (cheapest_plan(wanted, market.by(day)) for day in days)), None)


def distinct(*plans: Plan | None) -> list[Plan]:
    return list({plan.route: plan for plan in plans if plan}.values())


def _search(wanted: Mapping[str, int], market: Market, *, divide: bool) -> Plan | None:
    search = Search(wanted, market, divide=divide)
    shipments = search.run()
    return Plan(shipments, search.proven) if shipments else None


def _goes_as_freight(plan: Plan, market: Market) -> bool:
    light = (o for o in market.offers if o.max_kg is not None and o.max_kg <= _FREIGHT_ABOVE_KG)
    parcel_services = {(offer.carrier, offer.service) for offer in light}
    return any((s.carrier, s.service) not in parcel_services for s in plan.shipments)


def _shortages(wanted: Mapping[str, int], market: Market) -> dict[str, int]:
    """The units that can be had of each product that has too few."""
    supply = market.supply()
    return {sku: supply.get(sku, 0) for sku, units in wanted.items() if supply.get(sku, 0) < units}


def _why_it_won(
    plan: Plan, wanted: Mapping[str, int], market: Market, deadline: date | None, name: str | None
) -> str:
    in_time = market.by(deadline)
    verdict = "the cheapest plan" if plan.proven else "the cheapest plan found"
    verdict += f' for "{name}"' if name else ""
    reasons = [f"{plan} is {verdict}" + (f" that arrives by {deadline}" if deadline else "")]
    used = {shipment.warehouse for shipment in plan.shipments}
    others = (in_time.only_from(each) for each in in_time.warehouses if {each} != used)
    if rivals := [rival for other in others if (rival := cheapest_plan(wanted, other))]:
        reasons.append(f"the best other single warehouse is {min(rivals, key=lambda p: p.cost)}")
    else:
        none = "no other" if len(used) == 1 else "no single"
        reasons.append(f"{none} warehouse can send it all" + (" in time" if deadline else ""))
    unhurried = cheapest_plan(wanted, market) if deadline else None
    if deadline and unhurried and unhurried.cost < plan.cost and unhurried.arrives > deadline:
        reasons.append(f"{unhurried} is too late")
    return "; ".join(reasons)


def _obstacle(wanted: Mapping[str, int], market: Market) -> str | None:
    """What stops the order by any service and on any day."""
    if unknown := [sku for sku in wanted if sku not in market.products]:
        return f"the catalog has no SKU {listed(unknown)}"
    if not market.offers:
        return "no carrier is available for the destination"
    if short := _shortages(wanted, market):
        counts = [f"{market.products[s].name} ({n} of {wanted[s]})" for s, n in short.items()]
        return f"short of {listed(counts)}"
    if heavy := _shortages(wanted, market.liftable()):
        units = [f"{market.products[s].name} ({market.products[s].weight_kg} kg)" for s in heavy]
        return f"one {listed(units)} is too heavy for every service from where it is stocked"
    if not cheapest_plan(wanted, market):
        return f"it needs more than {MAX_PARCELS} parcels; add a freight rate, or divide the order"
    return None
