"""Adding to a task's history. Moves and events are owed to their subscribers as steps."""

from typing import Literal

from reach_contracts.errors import ReachError
from reach_contracts.payloads import MAX_DATA_BYTES, Data, decode, encode
from reach_core.store.records import Entry, Step, TaskRow
from reach_core.store.unit import Unit

CORE = "reach:core"  # the author of what the core does by itself


def merged_changes(task: TaskRow, data: Data) -> str:
    """The task's `changes` with `data` on top, or a refusal if they have grown too large."""
    if not data:
        return task.changes
    return encode(decode(task.changes) | data, "the data added to the task", MAX_DATA_BYTES)


def checked_event(unit: Unit, event_type: str, data: Data) -> str:
    declared = unit.rules.config.events.get(event_type)
    if declared and (problems := unit.rules.problems(declared.data_schema, data)):
        raise ReachError("invalid_data", f"event {event_type!r} breaks its schema: {problems}")
    return encode(data, "the event's data")


def move(
    unit: Unit, task: TaskRow, state: str, changes: str, by: str, cause: int | None = None
) -> None:
    previous = task.state or None
    task.state, task.changes, task.mover = state, changes, by
    task.final = not unit.rules.config.workflows[task.workflow].moves_from(state)
    _log(unit, task, "move", f"{task.workflow}.{state}", changes, by, cause, previous)
    task.entered = task.last_seq
    if unit.rules.has_failed(task.workflow, state):
        mark_for_undo(task)


def mark_for_undo(task: TaskRow, step: Step | None = None) -> None:
    """The writes of a whole task or of one step, those still in flight too."""
    for write in task.writes:
        if write.undo and (not step or step.made(write)):
            write.undo_state = write.undo_state or "due"
    for call in task.calls:
        if call.effect == "write" and call.role != "undo" and (not step or step.made(call)):
            call.undo_due = True


def emit(
    unit: Unit, task: TaskRow, event_type: str, data: str, by: str, cause: int | None = None
) -> None:
    _log(unit, task, "event", event_type, data, by, cause)


def note(unit: Unit, task: TaskRow, step: Step, what: str, **detail: object) -> None:
    """Record how a run of a step ended. Notes go to no agent."""
    _log(unit, task, "note", what, encode(detail, "a note"), step.agent, step.seq)


def _log(
    unit: Unit,
    task: TaskRow,
    kind: Literal["move", "event", "note"],
    event_type: str,
    data: str,
    by: str,
    cause: int | None,
    previous: str | None = None,
) -> None:
    task.last_seq = seq = task.last_seq + 1
    task.updated_at = unit.now
    unit.entries.append(Entry(task.id, seq, kind, event_type, by, cause, previous, task.test, data))
    if kind != "note":
        for agent in unit.rules.subscribers(event_type):
            task.steps.append(Step(task.id, agent, seq, event_type, task.priority))
