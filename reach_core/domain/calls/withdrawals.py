"""An asker that no longer waits for a call, or has finished with a limit that it held."""

from reach_contracts.requests.working import Withdraw
from reach_core.domain.callers import Caller
from reach_core.domain.calls import states
from reach_core.domain.calls.checks import identify
from reach_core.domain.rules import Rules
from reach_core.domain.unit import Change, Unit


def withdraw(rules: Rules, request: Withdraw, caller: Caller) -> Change:
    asked = request.call
    call_ids = identify(rules, asked, caller).ids

    def decide(unit: Unit) -> None:
        call = next(filter(None, map(unit.open_calls.get, call_ids)), None)
        # Only whoever asked last: a run that lost its step must not call off its successor's.
        if (
            call
            and call.asker == caller.queue
            and (not asked.step or call.lease == asked.step.lease)
        ):
            states.withdraw(unit, call)

    return Change(decide, asked.step.task_id if asked.step else None, call_ids=call_ids)
