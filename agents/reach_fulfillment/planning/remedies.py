"""What could be done about a parcel that has had no scan in time, best first."""

from datetime import date
from decimal import Decimal

from reach_fulfillment.orders import Parcel, Remedy

from .market import Market
from .plans import cheapest_plan, distinct, soonest_plan
from .policy import Policy


def rank_remedies(parcel: Parcel, market: Market, policy: Policy, today: date) -> list[Remedy]:
    """Those within the policy first, then the cheapest. Sending again costs the goods too."""
    remedies = [
        Remedy(
            summary="keep waiting",
            cost=Decimal(0),
            currency=policy.currency,
            arrives=max(parcel.arrives, today),
            within_policy=not parcel.waited and today <= parcel.arrives,
        )
    ]
    plans = (cheapest_plan(parcel.items, market), soonest_plan(parcel.items, market))
    for plan in distinct(*plans):
        cost = plan.cost + market.worth(parcel.items)
        remedies.append(
            Remedy(
                summary=f"send it again by {plan.route}",
                order=parcel.contents.model_copy(update={"deadline": plan.arrives}),
                cost=cost,
                currency=policy.currency,
                arrives=plan.arrives,
                # A carrier that reports no scans at all must not set off an endless chain.
                within_policy=cost < policy.resend_below and not parcel.replaces,
            )
        )
    return sorted(remedies, key=lambda each: (not each.within_policy, each.cost))
