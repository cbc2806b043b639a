"""Adding to a task's history. Moves and events are owed to their subscribers as steps."""

from typing import Literal

from reach_contracts.errors import ReachError
from reach_contracts.payloads import MAX_DATA_BYTES, Data, decode, encode, fingerprint
from reach_core.domain import causes, retries, rewinds
from reach_core.domain.rows import Entry, Step, TaskRow
from reach_core.domain.rules import Rules
from reach_core.domain.unit import Unit

CORE = "reach:core"  # the author of what the core does by itself


def merged_changes(task: TaskRow, data: Data) -> str:
    """The task's `changes` with `data` on top, or a refusal if they have grown too large."""
    if not data:
        return task.changes
    return encode(decode(task.changes) | data, "the data added to the task", MAX_DATA_BYTES)


def checked_event(rules: Rules, event_type: str, data: Data) -> str:
    declared = rules.config.events.get(event_type)
    if declared and (problems := rules.problems(declared.data_schema, data)):
        raise ReachError("invalid_data", f"event {event_type!r} breaks its schema: {problems}")
    return encode(data, "the event's data")


def move(
    unit: Unit, task: TaskRow, state: str, changes: str, by: str, cause: Step | None, depth: int
) -> None:
    """Only the record of it; `transitions.enter` does the rest."""
    previous = task.state or None
    task.state, task.mover = state, by
    rewind = rewinds.change_data(task, changes)
    task.final = not unit.rules.workflow(task.workflow).moves_from(state)
    event_type = f"{task.workflow}.{state}"
    data = rewinds.data_of_move(task)
    _log(unit, task, "move", event_type, data, by, cause, previous, rewind=rewind)
    _owe(unit.rules, task, event_type, event_type, cause.depth + 1 if cause else depth)
    task.entered = task.last_seq


def rename(unit: Unit, task: TaskRow, state: str) -> None:
    """A move for the record, which no agent is owed."""
    previous, task.state = task.state, state
    data = rewinds.data_of_move(task)
    _log(unit, task, "move", f"{task.workflow}.{state}", data, CORE, None, previous)


def update(unit: Unit, task: TaskRow, step: Step, changes: str, keys: list[str]) -> None:
    """New data, with no move."""
    text, rewind = encode({"keys": keys[:100]}, "a note"), rewinds.change_data(task, changes)
    _log(unit, task, "note", "updated", text, step.agent, step, rewind=rewind)


def emit(
    unit: Unit,
    task: TaskRow,
    event_type: str,
    data: str,
    by: str,
    cause: Step | None = None,
    event_id: str | None = None,
) -> None:
    _log(unit, task, "event", event_type, data, by, cause, event_id=event_id)
    kind = kind_of(event_type, data, event_id)
    _owe(unit.rules, task, event_type, kind, cause.depth + 1 if cause else 0)


def kind_of(event_type: str, data: str, event_id: str | None) -> str:
    """Outside events may be sent again in another order, so their data tells them apart."""
    return fingerprint(event_type, data)[:12] if event_id else event_type


def note(unit: Unit, task: TaskRow, step: Step, what: str, **detail: object) -> None:
    """Record how a run of a step ended. Notes go to no agent."""
    text = encode(detail, "a note") if detail else "{}"
    _log(unit, task, "note", what, text, step.agent, step)


def _log(
    unit: Unit,
    task: TaskRow,
    kind: Literal["move", "event", "note"],
    type: str,
    data: str | None,
    by: str,
    cause: Step | None,
    previous: str | None = None,
    event_id: str | None = None,
    rewind: str | None = None,
) -> None:
    task.last_seq = seq = task.last_seq + 1
    task.updated_at = unit.now
    because = cause.seq if cause else None
    unit.entries.append(
        Entry(task.id, seq, kind, type, by, because, previous, task.test, data, event_id, rewind)
    )


def _owe(rules: Rules, task: TaskRow, event_type: str, kind: str, depth: int) -> None:
    task.events += 1
    if task.retries:
        retries.link_to_forerunners(task, kind)
    agents = rules.subscribers(event_type)
    cause = causes.next_occurrence(task, kind) if agents else None
    for agent in agents:
        task.steps_in_hand.append(
            Step(task.id, agent, task.last_seq, event_type, task.priority, depth=depth, cause=cause)
        )
