"""Timers fire under their task's lock and are deleted with their effect, so they fire once."""

from collections.abc import Callable
from operator import attrgetter

from reach_contracts.payloads import Data, decode
from reach_core import triggers
from reach_core.store.records import TaskRow, TimerKind
from reach_core.store.unit import Change, Unit
from reach_core.tasks import children, early, history, moving, relocating, steps
from reach_core.tasks.priority import set_priority

_EFFECTS: dict[TimerKind, Callable[[Unit, TaskRow, Data], None]] = {
    "retry": steps.retry_when_due,
    "timeout": moving.time_out,
    "emit": lambda unit, task, e: history.emit(unit, task, e["type"], e["data"], e["by"]),
    "early": early.expire,
    "child_ended": children.child_ended,
    "parent_failed": children.parent_failed,
    "priority": lambda unit, task, order: set_priority(unit, task, order["priority"]),
    "review": relocating.review,
    "leave_state": relocating.leave_state,
    "reassign": relocating.reassign,
    "trigger": triggers.fire,
    "polled": triggers.compare,
}


def fire_due_timers(task_id: str) -> Change:
    def decide(unit: Unit) -> None:
        if not (task := unit.tasks.get(task_id)):
            return
        for timer in sorted(task.timers, key=attrgetter("due_at")):
            if timer.due_at <= unit.now and timer in task.timers:
                task.timers.remove(timer)
                _EFFECTS[timer.kind](unit, task, decode(timer.data))

    return Change(decide, task_id, whole=True, journal=True)
