"""Schedules and watchers. Each is a stand-in task with one timer, so each firing happens once."""

import contextlib
from collections import Counter, deque
from collections.abc import Iterator
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

from reach_contracts.config.triggers import Trigger
from reach_contracts.errors import ReachError
from reach_contracts.expressions import evaluate
from reach_contracts.names import id_at, new_id
from reach_contracts.payloads import MAX_RESULT_BYTES, Data, decode, encode, fingerprint
from reach_contracts.tasks import PRIORITIES
from reach_core.domain.calls import arguments, states
from reach_core.domain.items import open_item
from reach_core.domain.permissions import condition_variables
from reach_core.domain.rows import FinishedCall, OpenCall, TaskRow
from reach_core.domain.rules import Rules
from reach_core.domain.tasks import history
from reach_core.domain.tasks.submit import begin, check_input, create
from reach_core.domain.unit import Change, Unit

PREFIX = "trigger:"
_MISSED_AFTER = timedelta(minutes=1)
_MOST_MISSED = 100


def arm(name: str) -> Change:
    """Make a trigger's timer agree with the config. Every core asks after every change."""
    task_id = fingerprint(PREFIX, name)

    def decide(unit: Unit) -> None:
        if not (trigger := unit.rules.config.triggers.get(name)):
            return
        task = unit.tasks.get(task_id) or create(unit, task_id, "", {})
        task.key = PREFIX + name
        zone = trigger.timezone or unit.rules.config.core.timezone
        schedule = fingerprint(trigger.cron, trigger.every, str(zone))
        if _recall(task, "schedule") != schedule or not task.timers:
            _remember(task, schedule=schedule)
            _set_timer(task, next(_times(unit.rules, trigger, unit.now), None))

    return Change(decide, task_id, whole=True)


def fire(unit: Unit, task: TaskRow, timer: Data) -> None:
    if not (trigger := _trigger_of(unit.rules, task)):
        return
    if trigger.tool:
        _poll(unit, task, trigger, trigger.tool)
        return
    first = datetime.fromisoformat(timer["at"])
    due, following = deque([first], _MOST_MISSED), None
    # However long the outage, only the last of the missed times matter.
    start = first
    if trigger.every:
        period = timedelta(seconds=trigger.every)
        start += period * max((unit.now - first) // period - _MOST_MISSED, 0)
    for following in _times(unit.rules, trigger, start):
        if following > unit.now:
            break
        due.append(following)
    if trigger.missed != "all":
        in_time = trigger.missed == "once" or unit.now - due[-1] < _MISSED_AFTER
        due = deque([due[-1]] if in_time else [])
    for moment in due:
        found = {"scheduled_at": moment.isoformat()}
        origin = fingerprint(unit.rules.installation, task.key, moment.timestamp())
        _act(unit, task, trigger, found, id_at(moment, origin), origin)
    _set_timer(task, following if following and following > unit.now else None)


def polled(unit: Unit, call: OpenCall, ended: FinishedCall) -> None:
    """A watcher's call has ended: tell its task which things meet the condition now."""
    name = call.agent.removeprefix(PREFIX)
    task_id, trigger = fingerprint(PREFIX, name), unit.rules.config.triggers.get(name)
    try:
        if ended.error:
            raise ReachError(**decode(ended.error))
        met, unjudged = _judge(trigger, decode(ended.result or "null")) if trigger else ({}, {})
        unit.post(task_id, "polled", call=call.id, met=met, unjudged=unjudged)
    except ReachError as error:
        unit.post(task_id, "polled", call=call.id, error=error.message)


def compare(unit: Unit, task: TaskRow, poll: Data) -> None:
    """Fire for what has become true. A failed poll changes nothing."""
    # Arming during a poll starts another, and their answers may come in either order.
    if not (trigger := _trigger_of(unit.rules, task)) or poll["call"] != _recall(task, "call"):
        return
    _set_timer(task, next(_times(unit.rules, trigger, unit.now), None))
    if "error" in poll:
        _alert(unit, task, poll["error"])
        return
    already, unjudged = set(_recall(task, "met") or ()), poll.get("unjudged", {})
    for key, problem in unjudged.items():
        _alert(unit, task, f"for {key}, {problem}" if key else problem)
    standing = [*poll["met"], *(already & unjudged.keys() - poll["met"].keys())]
    # A thing that becomes true again is a new cause. Things share counts, to keep these few.
    lapses = Counter(_recall(task, "lapses") or {})
    lapses.update(fingerprint(key)[:3] for key in already.difference(standing))
    for key, found in poll["met"].items():
        if key not in already:
            times = lapses[fingerprint(key)[:3]]
            origin = fingerprint(unit.rules.installation, task.key, key, times)
            _act(unit, task, trigger, found, new_id(), origin)
    _remember(task, met=standing, lapses=dict(lapses))


def _poll(unit: Unit, task: TaskRow, trigger: Trigger, name: str) -> None:
    call_id, agent = new_id(), task.key or ""
    _remember(task, call=call_id)
    try:
        given = condition_variables(agent, trigger.args, None, None)
        args = encode(
            arguments.complete(unit.rules, unit.now, name, given), "the trigger's arguments"
        )
    except ReachError as error:
        compare(unit, task, {"call": call_id, "error": error.message})
        return
    call = OpenCall(
        id=call_id,
        task_id=None,
        agent=agent,
        step=None,
        lease=None,
        tool=name,
        effect="read",
        test=False,
        trace_id=call_id,
        created_at=unit.now,
        args=args,
        memo=None,
        tokens=0,
        money=Decimal(0),
        key=call_id,
        acts_for=None,
        priority=PRIORITIES.index(trigger.priority),
        role="watch",
    )
    states.register(unit, call)
    states.enqueue(unit, call)


def _judge(trigger: Trigger, result: object) -> tuple[dict[str, Data], dict[str, str]]:
    """By key: the things that meet the condition, and why any could not be judged."""
    candidates: list[Data] = [{"result": result}]
    if trigger.each:
        items = evaluate(trigger.each, candidates[0])
        if not isinstance(items, list):
            raise ReachError("bad_expression", f"`{trigger.each}` did not give a list")
        candidates = [{"item": item} for item in items]
    met, unjudged = {}, {}
    for candidate in candidates:
        try:
            if not isinstance(holds := evaluate(trigger.when or "true", candidate), bool):
                raise ReachError("bad_expression", f"`{trigger.when}` did not give true or false")
            if holds:
                met[_key_of(trigger, candidate)] = candidate
        except ReachError as error:
            key = ""
            with contextlib.suppress(ReachError):
                key = _key_of(trigger, candidate)
            unjudged[key] = error.message
    return met, unjudged


def _key_of(trigger: Trigger, candidate: Data) -> str:
    return str(evaluate(trigger.key, candidate)) if trigger.key else ""


def _act(unit: Unit, task: TaskRow, trigger: Trigger, found: Data, id: str, origin: str) -> None:
    data, by = found | trigger.data, task.key or ""
    try:
        if trigger.workflow:
            check_input(unit.rules, trigger.workflow, data)
            started = create(unit, id, trigger.workflow, data, trigger.priority)
            started.origin = origin
            begin(unit, started, by)
        elif trigger.event:
            text = history.checked_event(unit.rules, trigger.event, data)
            carrier = create(unit, id, "", {}, trigger.priority)
            carrier.origin = origin
            history.emit(unit, carrier, trigger.event, text, by)
    except ReachError as error:
        _alert(unit, task, error.message)


def _alert(unit: Unit, task: TaskRow, problem: str) -> None:
    if not task.items:
        open_item(unit, "alert", f"{task.key} is failing: {problem}", {}, task=task)


def _trigger_of(rules: Rules, task: TaskRow) -> Trigger | None:
    return rules.config.triggers.get((task.key or "").removeprefix(PREFIX))


def _recall(task: TaskRow, name: str) -> Any:
    return decode(task.changes).get(name)


def _remember(task: TaskRow, **facts: object) -> None:
    task.changes = encode(decode(task.changes) | facts, "a trigger's memory", 4 * MAX_RESULT_BYTES)


def _times(rules: Rules, trigger: Trigger, after: datetime) -> Iterator[datetime]:
    return trigger.times_after(after, rules.config.core.timezone)


def _set_timer(task: TaskRow, at: datetime | None) -> None:
    task.drop_timers("trigger")
    if at:
        task.set_timer(at, "trigger", at=at)
