"""Let a model choose among the ways out of trouble, in the light of what the customer wrote.

That text is a stranger's. The model can only read, and only pick what the policy allows anyway.
"""

import json
import logging
from collections.abc import Mapping, Sequence

from pydantic import BaseModel

from reach_agents import Context, Loop, Outcome, ToolError
from reach_fulfillment.agents.questions import OptionT, choose
from reach_fulfillment.orders import Option

_LONGEST_TEXT = 4_000
_LONGEST_REASON = 200
_INSTRUCTIONS = """\
An order is in trouble. The request is JSON: the `problem`, what the `customer` wrote when ordering,
and the `alternatives`, ranked best first by the shop's rules. Choose the first that is
`within_policy`, unless the customer's words favour another that is. Escalate if their words rule
out all of those."""


class Choice(BaseModel):
    number: int
    why: str


async def choose_with_model(
    ctx: Context, model: str, problem: str, ranked: Sequence[OptionT], words: Mapping[str, str]
) -> OptionT | str:
    """If the model stops, a person chooses. If it cannot be had, the rules' first choice stands."""
    try:
        outcome = await _advise(ctx, model, problem, ranked)
        if outcome.stop and outcome.stop.code:
            raise ToolError(outcome.stop.code, outcome.stop.detail)
    except ToolError as error:
        logging.getLogger(__name__).warning("going by the rules, as the model failed: %s", error)
        return ranked[0]
    if not (choice := outcome.answer):
        return await choose(ctx, problem, ranked, words, model=outcome.stop, trace=outcome.trace)
    chosen = ranked[choice.number - 1]
    summary = f"{chosen.summary} (the model: {choice.why[:_LONGEST_REASON]})"
    return chosen.model_copy(update={"summary": summary})


async def _advise(
    ctx: Context, model: str, problem: str, ranked: Sequence[Option]
) -> Outcome[Choice]:
    def check(choice: Choice) -> str | None:
        if not 1 <= choice.number <= len(ranked):
            return f"there is no alternative {choice.number}; they run from 1 to {len(ranked)}"
        if not ranked[choice.number - 1].within_policy:
            return f"the policy does not allow {choice.number}; choose another, or escalate"
        return None

    shown = set(Option.model_fields)
    request = {
        "problem": problem,
        "customer": str(ctx.task.data.get("text", ""))[:_LONGEST_TEXT],
        "alternatives": [
            {"number": number, **option.model_dump(mode="json", include=shown)}
            for number, option in enumerate(ranked, 1)
        ],
    }
    loop = Loop(model, _INSTRUCTIONS, output=Choice, tools=["stock.check", "policy.get"])
    text = json.dumps(request, ensure_ascii=False)
    return await loop.run(ctx, text, check=check, hand_over=False)
