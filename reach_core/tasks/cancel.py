"""Calling a task off."""

from reach_contracts.errors import ReachError
from reach_contracts.requests.operating import Cancel
from reach_contracts.tasks import CANCELLED
from reach_core.audit import recording
from reach_core.callers import Caller
from reach_core.calls import states
from reach_core.store.records import TaskRow
from reach_core.store.unit import Change, Unit
from reach_core.tasks import history, steps


def cancel(request: Cancel, caller: Caller) -> Change:
    def decide(unit: Unit) -> TaskRow:
        task = unit.task(request.task_id)
        if task.state == CANCELLED:
            return task
        if task.final:
            raise ReachError("too_late", f"task {task.id} has already ended in {task.state!r}")
        _fence_steps(unit, task)
        recording.record(unit, caller.label, "decision", "task", "cancel", task.id)
        history.move(unit, task, CANCELLED, task.changes, caller.label)
        return task

    return Change(decide, request.task_id, whole=True, journal=True)


def _fence_steps(unit: Unit, task: TaskRow) -> None:
    """Agents that can act lose their steps; those that only listen still hear every event."""
    for step in list(task.steps):
        grants = unit.rules.permissions.grants(step.agent)
        if grants.may_call or grants.may_enter or grants.may_emit:
            history.note(unit, task, step, "skipped", reason="the task was cancelled")
            steps.finish(unit, task, step, abandoned=True)
    for call in list(task.calls):
        if call.announce:
            states.withdraw(unit, call)
