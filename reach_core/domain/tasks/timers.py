"""Timers fire under their task's lock and are deleted with their effect, so they fire once."""

from collections.abc import Callable
from datetime import timedelta
from operator import attrgetter

from reach_contracts.errors import ReachError
from reach_contracts.payloads import Data, decode
from reach_contracts.requests.operating import Elapse
from reach_core.domain.callers import Caller
from reach_core.domain.rows import AWAITING, TaskRow, Timer
from reach_core.domain.tasks import (
    children,
    delegation,
    early,
    history,
    relocation,
    retry,
    steps,
    transitions,
    triggers,
)
from reach_core.domain.tasks.priority import set_priority
from reach_core.domain.timer_kinds import CLOCK_TIMERS, TimerKind
from reach_core.domain.unit import EVENT_ID, Change, Unit

_EFFECTS: dict[TimerKind, Callable[[Unit, TaskRow, Data], None]] = {
    "retry": steps.retry_when_due,
    "timeout": transitions.time_out,
    "emit": lambda unit, task, e: history.emit(unit, task, e["type"], e["data"], e["by"]),
    "early": early.expire,
    "child_ended": children.child_ended,
    "child_retried": retry.child_retried,
    "respawned": retry.respawned,
    "delegate_ended": delegation.delegate_ended,
    "parent_failed": children.parent_failed,
    "priority": lambda unit, task, order: set_priority(unit, task, order["priority"]),
    "review": relocation.review,
    "leave_state": relocation.leave_state,
    "reassign": relocation.reassign,
    "trigger": triggers.fire,
    "polled": triggers.compare,
}


def fire_due_timers(task_id: str) -> Change:
    def decide(unit: Unit) -> None:
        if not (task := unit.tasks.get(task_id)):
            return
        for timer in sorted(task.timers_in_hand, key=attrgetter("due_at")):
            paused = unit.rules.clock_is_paused and timer.kind in CLOCK_TIMERS
            if timer.due_at <= unit.now and timer in task.timers_in_hand and not paused:
                task.timers_in_hand.remove(timer)
                _EFFECTS[timer.kind](unit, task, decode(timer.data))

    return Change(decide, task_id, whole=True, journal=True)


def elapse(request: Elapse, _: Caller) -> Change:
    """Time passes at once for a test task."""

    def decide(unit: Unit) -> list[float]:
        task = unit.task(request.task_id)
        if not task.test:
            raise ReachError("denied", f"task {task.id} is real; only a test's time can be skipped")
        skipped = timedelta()
        if request.seconds and not unit.named(request.id, EVENT_ID, test=True):
            unit.name(task, request.id, EVENT_ID)
            skipped = timedelta(seconds=request.seconds)
        deadlines = []
        for timer in [each for each in task.timers if each.kind in ("timeout", "emit", "early")]:
            deadlines.append(timer.due_at - skipped)
            if skipped:
                task.timers.remove(timer)
                task.timers.append(Timer(task.id, deadlines[-1], timer.kind, timer.data))
        for call in task.calls:
            if call.due_at and (call.item_id or call.status in AWAITING):
                call.due_at -= skipped
                deadlines.append(call.due_at)
        return sorted((deadline - unit.now).total_seconds() for deadline in deadlines)

    return Change(decide, request.task_id, names=[request.id], whole=True, journal=True)
