"""Calling a task off."""

from reach_contracts.errors import ReachError
from reach_contracts.requests.operating import Cancel
from reach_contracts.tasks import CANCELLED
from reach_core.audit import recording
from reach_core.callers import Caller
from reach_core.store.records import TaskRow
from reach_core.store.unit import Change, Unit
from reach_core.tasks import actions, moving


def cancel(request: Cancel, caller: Caller) -> Change:
    def decide(unit: Unit) -> TaskRow:
        task = unit.task(request.task_id)
        if task.state != CANCELLED:
            moving.check_move(unit, task, CANCELLED)
            for step in actions.irreversible_steps(unit, task):
                reason = f"it is too late to cancel task {task.id}: {step.type!r} has come for it"
                raise ReachError("too_late", reason)
            moving.enter(unit, task, CANCELLED, caller.label)
            recording.record(unit, caller.label, "decision", "task", "cancel", task.id)
        return task

    return Change(decide, request.task_id, whole=True, journal=True)
