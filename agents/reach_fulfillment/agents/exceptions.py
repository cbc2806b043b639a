"""The exception handler: apply the best alternative that the policy allows, or ask a person."""

import asyncio

from reach_agents import Agent, Context, Event
from reach_fulfillment.agents.survey import survey
from reach_fulfillment.orders import Alternative, Amendment, Progress
from reach_fulfillment.planning import Policy, rank_alternatives

agent = Agent("exceptions")

# An order of hundreds of lines can lose the race for scarce stock several times over. Far more
# rounds than that mean that the stock system's answers disagree.
MAX_AMENDMENTS = 25


@agent.on("order.exception")
async def handle(event: Event[Progress], ctx: Context) -> None:
    progress = event.data
    if progress.choice is None:
        await _decide(progress, ctx)
    elif 1 <= progress.choice <= len(progress.alternatives):
        _apply(progress.alternatives[progress.choice - 1], progress, ctx)
    else:
        _hand_over(f"there is no choice {progress.choice}", progress.alternatives, ctx)


async def _decide(progress: Progress, ctx: Context) -> None:
    market, policy = await asyncio.gather(survey(progress, ctx), ctx.call("policy.get"))
    ranked = rank_alternatives(progress, market, Policy.model_validate(policy.data))
    if not market.offers and not progress.shipments:
        place = progress.order.destination
        ctx.transition(
            "failed", {"reason": f"no carrier delivers to {place.town}, {place.country}"}
        )
    elif ranked and ranked[0].within_policy and len(progress.amendments) < MAX_AMENDMENTS:
        _apply(ranked[0], progress, ctx)
    else:
        _hand_over(progress.problem or "the order cannot ship as it is", ranked, ctx)


def _apply(alternative: Alternative, progress: Progress, ctx: Context) -> None:
    amendment = Amendment(changes=alternative.changes, summary=alternative.summary)
    ctx.transition(
        "parsed",
        {
            "order": alternative.order,
            "amendments": [*progress.amendments, amendment],
            "alternatives": [],
            "choice": None,
            "problem": None,
            "reason": None,
        },
    )


def _hand_over(problem: str, ranked: list[Alternative], ctx: Context) -> None:
    choices = [
        f"choice {number}: {each.summary} (shipping {each.cost}, arrives {each.arrives})"
        for number, each in enumerate(ranked, 1)
    ]
    reason = "; ".join([problem, *choices])
    ctx.transition("needs_person", {"reason": reason, "alternatives": ranked, "choice": None})
