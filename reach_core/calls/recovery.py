"""Calls whose time has come, or whose core has gone."""

from reach_contracts.errors import ToolError
from reach_core.calls import outcomes
from reach_core.store.unit import Change, Unit


def resume_when_due(call_id: str, task_id: str | None) -> Change:
    def decide(unit: Unit) -> None:
        call = unit.open_calls.get(call_id)
        if call and call.due_at and call.due_at <= unit.now:
            outcomes.enqueue(unit, call)

    return Change(decide, task_id, call_ids=[call_id])


def take_back(call_id: str, task_id: str | None, holder: str, tries: int) -> Change:
    def decide(unit: Unit) -> None:
        call = unit.open_calls.get(call_id)
        if call and (call.holder, call.tries) == (holder, tries):
            reason = "the core that was running it stopped before it stored an answer"
            lost = ToolError("core_lost", reason, retryable=True, maybe_applied=True)
            outcomes.went_wrong(unit, call, lost)

    return Change(decide, task_id, call_ids=[call_id])
