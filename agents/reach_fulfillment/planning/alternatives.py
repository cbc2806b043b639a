"""What could be done for an order that cannot ship as asked, best first."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from decimal import Decimal

from reach_fulfillment.orders import Alternative, Change, Line, Progress, count, take
from reach_fulfillment.wording import listed

from .market import Market
from .plans import Plan, cheapest_plan, distinct, soonest_plan
from .policy import Policy
from .services import honouring


@dataclass(frozen=True)
class _Basket:
    """One choice of what to send, and of what follows after a restock."""

    lines: list[Line]
    changes: dict[Change, str]
    allowed: bool
    later: list[Line] = field(default_factory=list)


def rank_alternatives(progress: Progress, market: Market, policy: Policy) -> list[Alternative]:
    """Those within the policy first, those that drop something last; then the fewest changes, the
    soonest and the cheapest."""
    name, deadline = progress.order.service, progress.order.deadline
    paid_for = [each.without(progress.refused_by) for each in honouring(name, market, policy)]
    market = market.without(progress.refused_by)
    delay = timedelta(days=policy.restock_days)
    paid_for_later = [each.restocked(progress.outstanding, delay) for each in paid_for]
    restocked = market.restocked(progress.outstanding, delay)
    found = []
    for basket in _baskets(progress, market, policy):
        if not (wanted := count(basket.lines) - progress.booked):
            continue
        waits, later = "backorder" in basket.changes, count(basket.later)
        plans = _plans(wanted, paid_for_later if waits else paid_for, deadline)
        rest = _first_plan(later, paid_for_later) if later else None
        found += [_judge(basket, plan, rest, progress, policy) for plan in plans]
        if name and not any(plan.arrives <= (deadline or date.max) for plan in plans):
            rest = cheapest_plan(later, restocked) if later else None
            source = restocked if waits else market
            found += _other_services(basket, source, plans, rest, progress, policy)
    return sorted(
        found,
        key=lambda a: (not a.within_policy, "cut" in a.changes, len(a.changes), a.arrives, a.cost),
    )


def _baskets(progress: Progress, market: Market, policy: Policy) -> Iterator[_Basket]:
    wanted, lines = progress.outstanding, progress.order.lines
    if not (missing := wanted - Counter(market.supply())):
        yield _Basket(lines, {}, allowed=True)
        return
    kept, rest = take(lines, count(lines) - missing)
    names = {sku: product.name for sku, product in market.products.items()}
    short = listed([f"{n} x {names.get(sku, sku)}" for sku, n in missing.items()])
    yield _Basket(kept, {"cut": f"leave out {short} for good"}, allowed=False)
    if missing.keys() - names.keys():
        return

    # Units stand in for value where the missing ones have no price, which would make them free.
    if all(market.products[sku].price for sku in missing):
        share = 1 - market.worth(missing) / market.worth(wanted)
    else:
        share = 1 - Decimal(missing.total()) / wanted.total()
    partial: dict[Change, str] = {"partial": f"ship the rest now and backorder {short}"}
    yield _Basket(kept, partial, share >= policy.min_share_shipped, later=rest)
    waits = policy.wait_for_restock or progress.has_had("backorder")
    yield _Basket(lines, {"backorder": f"wait for a restock of {short}"}, waits)

    swaps = {sku: other for sku in missing if (other := market.products[sku].substitute) in names}
    if len(swaps) == len(missing):
        added = [line.model_copy(update={"sku": swaps[line.sku]}) for line in rest]
        swapped = [f"{missing[sku]} x {names[new]} for {names[sku]}" for sku, new in swaps.items()]
        yield _Basket(kept + added, {"substitute": f"send {listed(swapped)}"}, allowed=False)


def _first_plan(wanted: Counter[str], markets: list[Market]) -> Plan | None:
    return next(filter(None, (cheapest_plan(wanted, market) for market in markets)), None)


def _plans(wanted: Counter[str], markets: list[Market], deadline: date | None) -> list[Plan]:
    """The cheapest in time. If all are late, the fastest and the cheapest."""
    if in_time := _first_plan(wanted, [market.by(deadline) for market in markets]):
        return [in_time]
    if not markets:
        return []
    return distinct(soonest_plan(wanted, markets[-1]), _first_plan(wanted, markets))


def _other_services(
    basket: _Basket,
    market: Market,
    known: list[Plan],
    rest: Plan | None,
    progress: Progress,
    policy: Policy,
) -> Iterator[Alternative]:
    """The fastest too, since the customer may have paid for speed."""
    wanted = count(basket.lines) - progress.booked
    usual = _plans(wanted, [market], progress.order.deadline)
    for plan in distinct(soonest_plan(wanted, market), *usual):
        if plan not in known:
            change = f'send it by {plan.route} in place of "{progress.order.service}"'
            other = replace(basket, changes=basket.changes | {"service": change}, allowed=False)
            alternative = _judge(other, plan, rest, progress, policy)
            if plan not in usual:
                # It is planned again, and only a deadline keeps it from the cheapest service.
                alternative.order.deadline = plan.arrives
            yield alternative


def _judge(
    basket: _Basket, plan: Plan, rest: Plan | None, progress: Progress, policy: Policy
) -> Alternative:
    order = progress.order.model_copy(update={"lines": basket.lines})
    changes = dict(basket.changes)
    days_late = (plan.arrives - order.deadline).days if order.deadline else 0
    if days_late > 0:
        changes["late"] = f"arrive {days_late} day{'s' * (days_late > 1)} late"
        order.deadline = plan.arrives
    if "service" in changes:
        order.service = None
    extra_cost = 0 if progress.planned_cost is None else plan.cost - progress.planned_cost
    return Alternative(
        changes=list(changes),
        summary=" and ".join(changes.values()) or f"use {plan.route}",
        order=order,
        later=basket.later,
        cost=plan.cost + (rest.cost if rest else 0),
        currency=policy.currency,
        arrives=plan.arrives,
        within_policy=basket.allowed
        and days_late <= policy.max_days_late
        and extra_cost <= policy.max_extra_cost
        # Two small splits or delays could add up to more than the policy allows.
        and not any(progress.has_had(change) for change in changes if change != "backorder"),
    )
