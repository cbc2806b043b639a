"""Timers fire under their task's lock and are deleted with their effect, so they fire once."""

from collections.abc import Callable
from operator import attrgetter

from reach_contracts.payloads import Data, decode
from reach_core.store.records import TaskRow, TimerKind
from reach_core.store.unit import Change, Unit
from reach_core.tasks import steps

_EFFECTS: dict[TimerKind, Callable[[Unit, TaskRow, Data], None]] = {
    "retry": steps.retry_when_due,
}


def fire_due_timers(task_id: str) -> Change:
    def decide(unit: Unit) -> None:
        if task := unit.tasks.get(task_id):
            for timer in sorted(task.timers, key=attrgetter("due_at")):
                if timer.due_at <= unit.now and timer in task.timers:
                    task.timers.remove(timer)
                    _EFFECTS[timer.kind](unit, task, decode(timer.data))

    return Change(decide, task_id, whole=True, journal=True)
