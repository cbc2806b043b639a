"""Giving a task's events to the calls that wait for them.

They are taken from the log, so it makes no difference when they came. `TaskRow.heard` keeps each
agent's place for each type, so an event ends one of its waits, and they are taken in order.
"""

import orjson

from reach_contracts.errors import Failure, ReachError
from reach_contracts.names import matches_topic
from reach_contracts.payloads import decode, merge
from reach_core.domain import rewinds
from reach_core.domain.cloudevents import cloudevent
from reach_core.domain.rows import Entry, Logged, OpenCall, Step, TaskRow
from reach_core.domain.tasks import early, history, steps
from reach_core.domain.unit import Unit


def heard_until(task: TaskRow, agent: str, step: Step | None, event_type: str) -> int:
    """The seq after which the agent's next event of this type is to be found."""
    place: int = decode(task.heard or "{}").get(f"{agent} {event_type}", 0)
    # Of the type that its handler takes, it has had all up to its own.
    return max(place, step.seq) if step and step.type == event_type else place


def take_event(unit: Unit, task: TaskRow, step: Step | None, call: OpenCall) -> str | None:
    """The first that the call wants and its agent has not had, as JSON."""
    agent = unit.rules.config.agents.get(call.agent)
    places = {
        event_type: heard_until(task, call.agent, step, event_type)
        for event_type in decode(call.args)["types"]
        if agent and matches_topic(agent.may_subscribe, event_type)
    }
    found = _first_after(unit, task, places)
    if not found and call.test == task.test and early.release_first(unit, task, places):
        found = _first_after(unit, task, places)
    if call.started_at == unit.now:
        _pass_over_the_rest(unit, task, call.agent, places)
    if not found:
        return None
    entry, at = found
    _move_place(task, call.agent, entry.type, entry.seq)
    if step and step.type == entry.type:
        _spare_handler(unit, task, call.agent, entry.seq)
    data = _data_at(unit, task, entry) if entry.kind == "move" else entry.data
    event = cloudevent(
        task.id,
        task.workflow,
        entry.seq,
        entry.type,
        entry.agent,
        at,
        call.test,
        data,
        entry.event_id,
    )
    return orjson.dumps(event).decode()


def missed(unit: Unit, task: TaskRow, call: OpenCall) -> Failure | None:
    """Why the call may no longer have the event that has just come for it."""
    come = {e.type for e in unit.entries if e.task_id == task.id and e.kind != "note"}
    try:
        for event_type in come.intersection(decode(call.args)["types"]):
            unit.rules.permissions.check_subscribe(call.agent, event_type)
    except ReachError as denial:
        return denial.failure
    return None


def _pass_over_the_rest(unit: Unit, task: TaskRow, agent: str, places: dict[str, int]) -> None:
    """Or each new wait would search the whole log again for a type that has not come."""
    for event_type, place in places.items():
        skipped_some = place != heard_until(task, agent, None, event_type)
        if not (skipped_some or _first_after(unit, task, {event_type: place})):
            _move_place(task, agent, event_type, task.last_seq)


def _move_place(task: TaskRow, agent: str, event_type: str, seq: int) -> None:
    task.heard = orjson.dumps(decode(task.heard or "{}") | {f"{agent} {event_type}": seq}).decode()


def _first_after(unit: Unit, task: TaskRow, places: dict[str, int]) -> Logged | None:
    new = [Logged(e, unit.now) for e in unit.entries if e.task_id == task.id and e.kind != "note"]
    wanted = [
        each
        for each in task.unheard + new
        if each.entry.type in places and each.entry.seq > places[each.entry.type]
    ]
    return min(wanted, key=lambda each: each.entry.seq, default=None)


def _data_at(unit: Unit, task: TaskRow, move: Entry) -> str:
    """One that was loaded has its data. One of this transaction may need the rewinds since."""
    later = (e.rewind for e in reversed(unit.entries) if e.task_id == task.id and e.seq > move.seq)
    changes = move.data or rewinds.rewound(task.changes, "\n".join(filter(None, later)))
    return merge(task.input, changes)


def _spare_handler(unit: Unit, task: TaskRow, agent: str, seq: int) -> None:
    """The handler that this event would start is the one that has just been given it.

    Its step is in hand: it is new, or was loaded with the event.
    """
    for owed in [step for step in task.steps_in_hand if (step.agent, step.seq) == (agent, seq)]:
        history.note(unit, task, owed, "handled")
        steps.finish(unit, task, owed)
