"""Calling a task off."""

from reach_contracts.errors import ReachError
from reach_contracts.requests.operating import Cancel
from reach_contracts.tasks import CANCELLED
from reach_core.domain import audit
from reach_core.domain.callers import Caller
from reach_core.domain.rows import TaskRow
from reach_core.domain.tasks import actions, transitions
from reach_core.domain.unit import Change, Unit


def cancel(request: Cancel, caller: Caller) -> Change:
    def decide(unit: Unit) -> TaskRow:
        task = unit.task(request.task_id)
        if task.state != CANCELLED:
            transitions.check_move(unit.rules, task, CANCELLED)
            for step in actions.irreversible_steps(unit.rules, task):
                reason = f"it is too late to cancel task {task.id}: {step.type!r} has come for it"
                raise ReachError("too_late", reason)
            transitions.enter(unit, task, CANCELLED, caller.label)
            audit.record(unit, caller.label, "decision", "task", "cancel", task.id)
        return task

    return Change(decide, request.task_id, whole=True, journal=True)
