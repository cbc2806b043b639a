"""Calls that wait for a child, an event or the time. The gates only give them their status.

While a task has one it is in the `background`, so every transaction that touches the task has
the call in hand, and ends by looking at it here.
"""

from datetime import timedelta

from reach_contracts.payloads import decode
from reach_core.domain.calls import states
from reach_core.domain.rows import AWAITING, OpenCall, Step, TaskRow
from reach_core.domain.tasks import delegation, hearing, steps
from reach_core.domain.unit import Unit


def advance_waits(unit: Unit) -> None:
    waits = [call for call in unit.open_calls.values() if call.status in AWAITING]
    if not waits:
        return
    moved = {entry.task_id for entry in unit.entries if entry.kind == "move"}
    # Several may want one event. The latest run of a step has first claim, in the order it asked.
    waits.sort(key=lambda call: (-(call.lease or 0), call.created_at, call.request_id or 0))
    for call in waits:
        task = unit.tasks[call.task_id or ""]
        step = next((step for step in task.steps_in_hand if step.made(call)), None)
        if step and _is_overtaken(unit, task, step):
            reason = f"the task entered {task.state!r} while this step waited"
            steps.skip(unit, task, step, reason)
            steps.report_unhandled(unit, task, [step], reason)
            step = None
        if call.id in unit.open_calls:
            _advance(unit, task, step, call)
        if step and step.status == "parked" and task.id in moved:
            step.status = "ready"  # only a rerun can tell whether it still wants to wait


def _is_overtaken(unit: Unit, task: TaskRow, step: Step) -> bool:
    """Woken, it would carry on with work that has been called off."""
    return step.seq < task.entered and unit.rules.has_failed(task.workflow, task.state)


def _advance(unit: Unit, task: TaskRow, step: Step | None, call: OpenCall) -> None:
    if not call.started_at:
        if not step:
            states.withdraw(unit, call)
        elif call.status == "child":
            delegation.start_child(unit, task, step, call)
        else:
            _start_clock(unit, step, call)
    if call.id not in unit.open_calls:
        return
    if call.undo_due:
        delegation.abandon(unit, task, call)
    # The event first: one that is in the log has beaten the timeout, however late we look.
    elif call.status == "event" and (event := hearing.take_event(unit, task, step, call)):
        states.succeed(unit, call, event)
    elif call.status == "event" and (denial := hearing.missed(unit, task, call)):
        states.fail(unit, call, denial)  # the event stays in the log, for a retry to find
    elif call.due_at and call.due_at <= unit.now and not unit.rules.clock_is_paused:
        states.succeed(unit, call, "null")


def _start_clock(unit: Unit, step: Step, call: OpenCall) -> None:
    call.started_at = unit.now
    # A simulated backfill reads the past, and must not hold up the agent's live events.
    seconds = 0 if step.simulated else decode(call.args).get("seconds")
    if seconds is not None:
        call.due_at = unit.now + timedelta(seconds=seconds)
