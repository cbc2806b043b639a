"""Judging what a loop did against what a case expects."""

from collections.abc import Sequence
from decimal import Decimal
from statistics import fmean
from typing import Any, NamedTuple

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from reach_agents.evaluation.cases import Request
from reach_agents.loop import Outcome
from reach_agents.loop.memory import clip
from reach_contracts.patterns import fits


class Judgement(NamedTuple):
    right_tools: bool
    right_arguments: list[bool]  # for each expected call whose tool was chosen
    faults: list[str]


class CaseResult(BaseModel):
    name: str
    variant: str
    success: bool
    right_tools: list[bool]  # for each request
    right_arguments: list[bool]
    faults: list[str]
    rounds: int
    prompt_tokens: int
    output_tokens: int
    seconds: float
    cost: Decimal


class Summary(BaseModel):
    """Shares from 0 to 1, then means for a case, and the cost of them all."""

    variant: str
    cases: int
    tool_choice: float
    argument_accuracy: float | None
    success: float
    rounds: float
    prompt_tokens: float
    output_tokens: float
    seconds: float
    cost: Decimal


def judge(request: Request, outcome: Outcome[Any]) -> Judgement:
    tried = {action.tool for action in outcome.trace}
    wanted = {call.tool for call in request.calls}
    strays = {action.tool for action in outcome.trace if action.effect == "write"} - wanted
    # A call that a stub refused was still the right one to make.
    sent = [a for a in outcome.trace if not a.error or a.error.code != "bad_call"]
    arguments, faults = [], []
    for call in request.calls:
        made = next((a for a in sent if a.tool == call.tool and fits(call.args, a.args)), None)
        if call.tool in tried and call.args:
            arguments.append(made is not None)
        if made:
            sent = [action for action in sent if action is not made]
        else:
            faults.append(f"did not call {call.tool} {clip(call.args, 200)}")
    faults += [f"wrote {a.tool} {clip(a.args, 200)}" for a in sent if a.wrote]
    return Judgement(wanted <= tried and not strays, arguments, faults + _said(request, outcome))


def _said(request: Request, outcome: Outcome[Any]) -> list[str]:
    if stop := outcome.stop:
        expected = request.escalates and stop.reason == "escalated"
        return [] if expected else [f"handed over ({stop.reason}): {stop.detail}"]
    if request.escalates:
        return ["did not escalate"]
    answer = to_jsonable_python(outcome.answer)
    text = clip(answer, 100_000).casefold()
    faults = [f"did not mention {w!r}" for w in request.mentions if w.casefold() not in text]
    if request.answer is not None and not fits(request.answer, answer):
        faults.append(f"answered {clip(answer, 200)}")
    return faults


def summarize(results: Sequence[CaseResult]) -> Summary:
    """Of one variant's results."""
    arguments = [each for result in results for each in result.right_arguments]
    means = {
        name: fmean(getattr(result, name) for result in results)
        for name in ("success", "rounds", "prompt_tokens", "output_tokens", "seconds")
    }
    return Summary(
        variant=results[0].variant,
        cases=len(results),
        tool_choice=fmean(each for result in results for each in result.right_tools),
        argument_accuracy=fmean(arguments) if arguments else None,
        cost=sum((result.cost for result in results), Decimal(0)),
        **means,
    )
