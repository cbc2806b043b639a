"""Raising the priority of a task that waits."""

from reach_contracts.errors import ReachError
from reach_contracts.requests.operating import Prioritize
from reach_contracts.tasks import PRIORITIES
from reach_core.domain.callers import Caller
from reach_core.domain.rows import TaskRow
from reach_core.domain.unit import Change, Unit


def prioritize(request: Prioritize, caller: Caller) -> Change:
    def decide(unit: Unit) -> TaskRow:
        unit.rules.permissions.check_priority(caller.role, caller.name, request.priority)
        task = unit.task(request.task_id)
        if task.final:
            raise ReachError("too_late", f"task {task.id} has already ended in {task.state!r}")
        set_priority(unit, task, PRIORITIES.index(request.priority))
        return task

    return Change(decide, request.task_id, whole=True, journal=True)


def set_priority(unit: Unit, task: TaskRow, priority: int) -> None:
    if task.children_since and priority != task.priority:
        unit.post_to_children(task, "priority", priority=priority)
    changed, task.priority = priority != task.priority, priority
    for step in task.steps if changed else task.steps_in_hand:
        if step.priority != priority:  # each priority has turns of its own
            step.priority, step.fair_key, step.turn = priority, None, None
    for call in task.calls:
        call.priority = priority
