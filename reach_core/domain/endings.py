"""What the end of one call sets off, within the same transaction."""

from reach_contracts.errors import ReachError
from reach_contracts.payloads import decode, encode
from reach_core.domain.calls import compensation, outcomes
from reach_core.domain.rows import FinishedCall, OpenCall
from reach_core.domain.tasks import history, triggers, waits
from reach_core.domain.unit import Unit


def follow_ended_calls(unit: Unit) -> None:
    while True:
        # These first: an undo that has ended must be known to have, before the next one starts.
        while unit.ended_calls:
            _follow(unit, *unit.ended_calls.popleft())
        waits.advance_waits(unit)
        for task in unit.tasks.values():
            # A task with anything to undo is in the `background`, and has its journal.
            if task.journal and task.writes_in_hand:
                compensation.undo_next(unit, task)
        if not unit.ended_calls:
            return


def _follow(unit: Unit, call: OpenCall, ended: FinishedCall) -> None:
    if call.role == "undo":
        compensation.undo_ended(unit, call, ended)
    elif call.role == "watch":
        triggers.polled(unit, call, ended)
    elif call.role != "call":
        outcomes.follow_up(unit, call, ended)
    elif call.announce:
        _announce(unit, call, ended)


def _announce(unit: Unit, call: OpenCall, ended: FinishedCall) -> None:
    """A call that was started without waiting ends in an event."""
    about = {"id": call.id, "tool": call.tool, "error": ended.error and decode(ended.error)}
    try:
        data = encode(about | {"data": decode(ended.result or "null")}, "the result")
    except ReachError:
        data = encode(about | {"data": None, "too_large": True}, "the result")
    task = unit.tasks[call.task_id or ""]
    if call.test == task.test:  # a simulated backfill adds no event to a real task
        history.emit(unit, task, call.announce or "", data, call.agent)
