"""What could be done for an order that cannot ship as asked, best first."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from pydantic import BaseModel, ConfigDict, Field

from reach_fulfillment.orders import Alternative, Amount, Change, Line, Progress, count

from .market import Market
from .plans import Plan, cheapest_plan, listed, shortages


class Policy(BaseModel):
    """What may be done without asking. The defaults allow nothing that a customer would notice."""

    model_config = ConfigDict(extra="forbid")

    max_days_late: int = Field(default=0, ge=0)
    min_share_shipped: Decimal = Field(default=Decimal(1), ge=0, le=1)
    max_extra_cost: Amount = Decimal(0)


@dataclass(frozen=True)
class _Basket:
    """One choice of what to send."""

    lines: list[Line]
    changes: dict[Change, str]
    allowed: bool = True


def rank_alternatives(progress: Progress, market: Market, policy: Policy) -> list[Alternative]:
    """Those within the policy first; then the fewest changes, the soonest and the cheapest."""
    deadline = progress.order.deadline
    market = market.without(progress.refused_by)
    found = []
    for basket in _baskets(progress, market, policy):
        wanted = count(basket.lines) - progress.shipped
        if wanted and (plan := _least_late(wanted, market, deadline)):
            found.append(_judge(basket, plan, progress, policy))
    return sorted(found, key=lambda a: (not a.within_policy, len(a.changes), a.arrives, a.cost))


def _baskets(progress: Progress, market: Market, policy: Policy) -> Iterator[_Basket]:
    wanted, lines = progress.outstanding, progress.order.lines
    if wanted.keys() - market.products.keys():
        return
    if not shortages(wanted, market):
        yield _Basket(lines, {})
        return
    missing = wanted - Counter(market.supply())
    kept = _without(lines, missing)
    names = {sku: product.name for sku, product in market.products.items()}

    def worth(units: Counter[str]) -> Decimal:
        return sum((market.products[sku].price * n for sku, n in units.items()), Decimal(0))

    # Units stand in for value where the missing ones have no price, which would make them free.
    priced = all(market.products[sku].price for sku in missing)
    lost = worth(missing) / worth(wanted) if priced else Decimal(missing.total()) / wanted.total()
    dropped = listed([f"{n} x {names[sku]}" for sku, n in missing.items()])
    yield _Basket(kept, {"partial": f"leave out {dropped}"}, 1 - lost >= policy.min_share_shipped)

    swaps = {sku: other for sku in missing if (other := market.products[sku].substitute) in names}
    if len(swaps) == len(missing):
        added = [Line(sku=other, quantity=missing[sku]) for sku, other in swaps.items()]
        swapped = [
            f"{missing[sku]} x {names[other]} for {names[sku]}" for sku, other in swaps.items()
        ]
        yield _Basket(kept + added, {"substitute": f"send {listed(swapped)}"}, allowed=False)


def _without(lines: list[Line], missing: Counter[str]) -> list[Line]:
    room = count(lines) - missing
    kept = []
    for line in lines:
        if quantity := min(line.quantity, room[line.sku]):
            room[line.sku] -= quantity
            kept.append(line.model_copy(update={"quantity": quantity}))
    return kept


def _least_late(wanted: Counter[str], market: Market, deadline: date | None) -> Plan | None:
    later = sorted({o.arrives for o in market.offers if deadline and o.arrives > deadline})
    plans = (cheapest_plan(wanted, market.by(day)) for day in (deadline, *later))
    return next(filter(None, plans), None)


def _judge(basket: _Basket, plan: Plan, progress: Progress, policy: Policy) -> Alternative:
    order = progress.order.model_copy(update={"lines": basket.lines})
    changes = dict(basket.changes)
    days_late = (plan.arrives - order.deadline).days if order.deadline else 0
    if days_late > 0:
        changes["late"] = f"arrive {days_late} day{'s' * (days_late > 1)} late"
        order.deadline = plan.arrives
    extra_cost = 0 if progress.planned_cost is None else plan.cost - progress.planned_cost
    return Alternative(
        changes=list(changes),
        summary=" and ".join(changes.values()) or f"use {plan}",
        order=order,
        cost=plan.cost,
        arrives=plan.arrives,
        within_policy=basket.allowed
        and days_late <= policy.max_days_late
        and extra_cost <= policy.max_extra_cost
        # Two small cuts or delays could add up to more than the policy allows.
        and not any(map(progress.has_had, changes)),
    )
