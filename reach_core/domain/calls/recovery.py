"""Calls whose time has come, or whose core has gone."""

from datetime import timedelta

from reach_contracts.errors import Failure, ToolError
from reach_core.domain.calls import conflicts, outcomes, states
from reach_core.domain.limits.lanes import limits_of
from reach_core.domain.rows import AWAITING
from reach_core.domain.unit import Change, Unit

_LONG_PAUSE = timedelta(hours=1)  # so that it has time for its turn after the pause, too


def resume_when_due(call_id: str, task_id: str | None, memo: str | None, held: bool) -> Change:
    def decide(unit: Unit) -> None:
        call = unit.open_calls.get(call_id)
        if not call or not (call.status == "paused" or (call.due_at and call.due_at <= unit.now)):
            return
        if call.status in AWAITING:
            return  # it has been loaded, which is all that `tasks.waits` needs
        if call.status == "waiting" and unit.rules.holds_back(call.agent):
            call.due_at = unit.now + _LONG_PAUSE  # a pause is no reason to give up waiting
        elif call.status in ("delayed", "paused"):
            states.enqueue(unit, call)
        elif call.status == "waiting":
            limits = ", ".join(limits_of(unit.rules, call.lane or ""))
            message = (
                f"{call.tool!r} did not get its turn at {limits}: max_wait has passed or the "
                "queue is full; try later, or raise these in reach.toml"
            )
            outcomes.give_up(unit, call, Failure(code="busy", message=message, retryable=True))
        elif call.status != "held":
            message = f"nobody answered in time about {call.tool!r}"
            states.fail(unit, call, Failure(code="expired", message=message))
        elif held:
            conflicts.review(unit, call)

    return Change(decide, task_id, call_ids=[call_id], memo=memo, journal=held, whole=held)


def take_back(call_id: str, task_id: str | None, holder: str, tries: int) -> Change:
    def decide(unit: Unit) -> None:
        call = unit.open_calls.get(call_id)
        if call and (call.holder, call.tries) == (holder, tries):
            reason = "the core that was running it stopped before it stored an answer"
            lost = ToolError("core_lost", reason, retryable=True, maybe_applied=True)
            outcomes.went_wrong(unit, call, lost)

    return Change(decide, task_id, call_ids=[call_id])
