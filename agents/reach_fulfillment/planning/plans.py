"""The cheapest plan for an order, and why it won or why there is none."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal

from reach_fulfillment.orders import Progress, Shipment
from reach_fulfillment.wording import listed

from .market import Market
from .policy import Policy
from .search import Search


@dataclass(frozen=True)
class Plan:
    shipments: list[Shipment]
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
        return " and ".join(f"{s.carrier} {s.service} from {s.warehouse}" for s in self.shipments)

    def __str__(self) -> str:
        return f"{self.route} ({self.cost}, arrives {self.arrives})"


def plan_order(progress: Progress, market: Market, policy: Policy) -> Plan | str:
    """The plan for what is outstanding, which must be something, or else what is in the way."""
    wanted, deadline = progress.outstanding, progress.order.deadline
    market = market.without(progress.refused_by)
    if not (plan := cheapest_plan(wanted, market.by(deadline))):
        return why_none(wanted, market, deadline)
    return replace(plan, why=why_it_won(plan, wanted, market, deadline))


def cheapest_plan(wanted: Mapping[str, int], market: Market) -> Plan | None:
    """`wanted` holds the units of at least one SKU. For a deadline, pass `market.by(deadline)`."""
    if shortages(wanted, market):
        return None
    search = Search(wanted, market)
    shipments = search.run()
    return Plan(shipments, search.proven) if shipments else None


def soonest_plan(wanted: Mapping[str, int], market: Market) -> Plan | None:
    days = sorted({offer.arrives for offer in market.offers})
    return next(filter(None, (cheapest_plan(wanted, market.by(day)) for day in days)), None)


def shortages(wanted: Mapping[str, int], market: Market) -> dict[str, int]:
    """The units that can be had of each product that has too few."""
    supply = market.supply()
    return {sku: supply.get(sku, 0) for sku, units in wanted.items() if supply.get(sku, 0) < units}


def why_it_won(plan: Plan, wanted: Mapping[str, int], market: Market, deadline: date | None) -> str:
    in_time = market.by(deadline)
    claim = "the cheapest plan" if plan.proven else "the cheapest plan found"
    reasons = [f"{plan} is {claim}" + (f" that arrives by {deadline}" if deadline else "")]
    used = [shipment.warehouse for shipment in plan.shipments]
    others = (in_time.only_from(each) for each in in_time.warehouses if [each] != used)
    if rivals := [rival for other in others if (rival := cheapest_plan(wanted, other))]:
        reasons.append(f"the best other single warehouse is {min(rivals, key=lambda p: p.cost)}")
    else:
        none = "no other" if len(used) == 1 else "no single"
        reasons.append(f"{none} warehouse can send it all" + (" in time" if deadline else ""))
    unhurried = cheapest_plan(wanted, market) if deadline else None
    if unhurried and unhurried.cost < plan.cost:
        reasons.append(f"{unhurried} is too late")
    return "; ".join(reasons)


def why_none(wanted: Mapping[str, int], market: Market, deadline: date | None) -> str:
    if unknown := [sku for sku in wanted if sku not in market.products]:
        return f"the catalog has no SKU {listed(unknown)}"
    if not market.offers:
        return "no carrier is available for the destination"
    if short := shortages(wanted, market):
        counts = [f"{market.products[s].name} ({n} of {wanted[s]})" for s, n in short.items()]
        return f"short of {listed(counts)}"
    if cheapest_plan(wanted, market):
        return f"nothing arrives by {deadline}"
    return "too heavy for every service to the destination"
