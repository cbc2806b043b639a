"""The last look at a task in every transaction: what runs next, or what it waits for."""

from datetime import datetime
from operator import attrgetter

from reach_contracts.payloads import decode, encode
from reach_contracts.tasks import Wait
from reach_core.domain.items import close_item, open_item
from reach_core.domain.rows import AWAITING, OpenCall, Step, TaskRow
from reach_core.domain.rules import Rules
from reach_core.domain.tasks.crowding import is_crowded
from reach_core.domain.timer_kinds import NEVER
from reach_core.domain.unit import Unit

_BEHIND = ("held", "replacing")  # an earlier call


def settle(unit: Unit, task: TaskRow) -> None:
    busy = False
    for step in _first_of_each_agent(task.steps_in_hand):
        if step.status == "held":
            step.status = "ready"
        if step.status == "ready":
            unit.agents_to_serve.add(step.agent)
        busy = busy or not _is_at_rest(task, step)
    if task.journal and task.has_calls:
        busy = _look_at_background(task) or busy
    _watch_for_a_stall(unit, task)
    task.waits = None if busy else _describe_waits(unit.rules, task)
    task.crowded = is_crowded(task)
    task.has_extras = bool(task.timers_in_hand or task.items)
    if task.final or not busy:
        unit.came_to_rest.append(task.id)
        if task.parent_id:
            unit.came_to_rest += {task.parent_id, task.trace_id}


def _first_of_each_agent(steps: list[Step]) -> list[Step]:
    """An agent takes a task's events in order, one at a time."""
    if len(steps) < 2:
        return steps
    first: dict[str, Step] = {}
    # One that has begun keeps its place even if an earlier event is offered again.
    for step in sorted(steps, key=lambda step: (step.status == "held", step.seq)):
        first.setdefault(step.agent, step)
    return list(first.values())


def _is_at_rest(task: TaskRow, step: Step) -> bool:
    """Whether it waits only for people, events, children or the time."""
    if step.status == "parked":
        if asked := task.calls_in_the_inbox():
            asked |= {call.id for call in task.calls_in_hand if call.status in _BEHIND}
        asked |= {call.id for call in _awaiting(task)}
        return asked.issuperset(step.parked_on or ())
    return step.status == "dead"


def _look_at_background(task: TaskRow) -> bool:
    """Note whether calls go on that no step waits for. Returns whether any of them is moving."""
    loose = [c for c in task.calls if c.announce or not any(s.made(c) for s in task.steps_in_hand)]
    undoing = any(call.undo_due for call in task.calls)
    task.background = bool(loose or undoing or _awaiting(task))
    return any(not call.item_id and call.status not in ("linked", *AWAITING) for call in loose)


def _awaiting(task: TaskRow) -> list[OpenCall]:
    return [call for call in task.calls_in_hand if call.status in AWAITING]


def _watch_for_a_stall(unit: Unit, task: TaskRow) -> None:
    """A task that nothing will ever move goes to the inbox, and leaves it if something does."""
    if task.steps_in_hand and not task.items:
        return
    stall = next((item for item in task.items if item.kind == "stalled"), None)
    workflow = unit.rules.workflow(task.workflow)
    expects = task.final or task.steps_in_hand or task.timers_in_hand or task.children
    expects = expects or task.background or task.state in workflow.waits
    if stall and (expects or stall.step != task.entered):
        close_item(unit, stall)
    asked = any(item.kind != "alert" for item in task.items)
    if not (expects or asked):
        summary = f"no agent is going to move this {task.workflow} on from {task.state!r}"
        detail = {"state": task.state, "moves": workflow.moves_from(task.state)}
        open_item(unit, "stalled", summary, detail, task=task).step = task.entered


def _describe_waits(rules: Rules, task: TaskRow) -> str:
    if task.final and not (task.items or task.timers_in_hand or task.children or task.background):
        return "[]"
    waits = [
        Wait(kind="person", detail=decode(item.about)["summary"], item_id=item.id)
        for item in task.items[:100]
        if item.kind != "alert"
    ]
    for event_type in rules.workflow(task.workflow).waits.get(task.state, ()):
        waits.append(Wait(kind="event", detail=event_type))
    for timer in sorted(task.timers_in_hand, key=attrgetter("due_at"))[:10]:
        if timer.kind in ("timeout", "emit") and timer.due_at != NEVER:
            what = decode(timer.data)["to" if timer.kind == "timeout" else "type"]
            waits.append(_timer(what, timer.due_at))
    for call in sorted(_awaiting(task), key=attrgetter("created_at", "id"))[:20]:
        waits += [wait for wait in _describe_call(call) if wait not in waits]
    if task.children:
        waits.append(Wait(kind="children", detail=f"{task.children} to end"))
    return encode(waits, "what the task waits for")


def _describe_call(call: OpenCall) -> list[Wait]:
    args = decode(call.args)
    if call.status == "child":
        return [Wait(kind="children", detail=f"{args['workflow']} {call.target} to end")]
    waits = [Wait(kind="event", detail=event_type) for event_type in args.get("types", ())]
    if call.due_at:
        waits.append(_timer(f"{call.agent} {'stops waiting' if waits else 'wakes'}", call.due_at))
    return waits


def _timer(what: str, due_at: datetime) -> Wait:
    return Wait(kind="timer", detail=f"{what} at {due_at:%Y-%m-%d %H:%M:%S} UTC")
