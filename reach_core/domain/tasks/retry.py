"""Having a failed task go on. `passes` says from where, and `retries` is what it remembers."""

import contextlib
from datetime import datetime, timedelta

from reach_contracts.errors import Pending, ReachError, suggest
from reach_contracts.payloads import Data, decode, fingerprint
from reach_contracts.requests.operating import Retry
from reach_core.domain import audit
from reach_core.domain.callers import Caller
from reach_core.domain.pasts import PastEntry
from reach_core.domain.retries import Retries, is_detached
from reach_core.domain.rows import TaskRow
from reach_core.domain.rules import Rules
from reach_core.domain.tasks import early, history, steps, transitions
from reach_core.domain.tasks.passes import Passes, is_failure
from reach_core.domain.unit import EVENT_ID, Change, Unit

_LOOK_AGAIN = timedelta(seconds=1)


def retry(request: Retry, caller: Caller) -> Change:
    def decide(unit: Unit) -> object:
        task = unit.task(request.task_id)
        if unit.named(request.id, EVENT_ID, task.test):
            return task
        _check_task(unit.rules, task)
        if reason := _unsettled(unit.rules, task):
            _refuse_if_stuck(task, reason)
            return Pending(reason=f"{reason}; try again when that has ended", healthy=False)
        passes = Passes(unit.rules, task)
        state, start = _starting_point(unit.rules, task, passes, request.state)
        changes = history.merged_changes(task, request.data)

        # All is checked: nothing below refuses.
        unit.name(task, request.id, EVENT_ID)
        detail = {"failed_in": task.state, "from": state, "keys": list(request.data)[:100]}
        audit.record(unit, caller.label, "decision", "task", "retry", task.id, **detail)
        retries = passes.remembered(start)
        if task.final and task.parent_id:
            retries.detached = not _is_awaited(task, passes)
            if not retries.detached:
                unit.post(task.parent_id, "child_retried", made=task.created_at)
        # Whoever names a state wants it to wait afresh, and not for the event that failed it.
        spent = passes.ending.cause if request.state and passes.ending else None
        events = [each for each in passes.outside_events(start) if each.seq != spent]
        _go_on(unit, task, retries, state, changes, events, caller.label)
        return task

    return Change(decide, request.task_id, [request.id], whole=True, journal=True, past=True)


def child_retried(unit: Unit, parent: TaskRow, child: Data) -> None:
    made = datetime.fromisoformat(child["made"])
    parent.children_since = min(parent.children_since or made, made)
    parent.children += 1


def respawned(unit: Unit, child: TaskRow, order: Data) -> None:
    """Its parent has been retried, has spawned it again, and has counted it once more."""
    rules, parent_id = unit.rules, child.parent_id or ""
    failed = is_failure(rules, child.workflow, child.state)
    if (child.final or failed) and _unsettled(rules, child):
        child.set_timer(unit.now + _LOOK_AGAIN, "respawned", **order)
        return
    counted_twice = not (child.final or is_detached(child) or child.delegated)
    child.delegated = order.get("delegated", False)
    passes = Passes(rules, child)
    start = None if passes.pruned or child.is_forgotten else passes.default_state()
    redo = failed or (child.final and (passes.to_redo() or _news(child, order["data"])))
    goes_on = bool(redo and start and start.state in _open_states(rules, child))
    retries = passes.remembered(start) if goes_on else Retries.of(child)
    retries.detached = False
    if start and goes_on:
        changes = child.changes
        with contextlib.suppress(ReachError):  # a timer cannot refuse
            changes = history.merged_changes(child, _news(child, order["data"]))
        audit.record(unit, history.CORE, "decision", "task", "retry", child.id, parent=parent_id)
        events = passes.outside_events(start)
        _go_on(unit, child, retries, start.state, changes, events, history.CORE)
    elif child.retries:
        retries.store(child)
    if counted_twice:
        unit.post(parent_id, "child_ended")
    if child.final:
        transitions.tell_parent(unit, child)


def _news(child: TaskRow, data: Data) -> Data:
    given = decode(child.input)
    return {key: value for key, value in data.items() if (key, value) not in given.items()}


def _go_on(
    unit: Unit,
    task: TaskRow,
    retries: Retries,
    state: str,
    changes: str,
    events: list[PastEntry],
    by: str,
) -> None:
    outdated = retries.outdated
    for step in list(task.steps):
        if step.seq in outdated and steps.acts(unit.rules, step):
            steps.skip(unit, task, step, "the task was retried")
    retries.at = unit.now
    retries.delayed = [fingerprint(decode(timer.data)) for timer in task.timers_of("emit")]
    retries.store(task)
    transitions.enter(unit, task, state, by, changes)
    for each in events:
        event = {"id": each.event_id, "type": each.type, "data": each.data, "by": each.agent}
        early.deliver(unit, task, event)


def _check_task(rules: Rules, task: TaskRow) -> None:
    assert task.past
    if task.state not in rules.workflow(task.workflow).failures:
        problem = f"task {task.id} is {task.state!r}, and only a failed task can be retried"
        if any(step.status == "dead" for step in task.steps_in_hand):
            problem += "; a handler gave up on it, so use `reach inbox retry` on its item"
        raise ReachError("conflict", problem)
    if task.is_forgotten:
        raise ReachError("conflict", f"task {task.id} was forgotten, so its data is gone")
    for ancestor in task.past.ancestors:
        if rules.has_failed(ancestor.workflow, ancestor.state):
            raise ReachError(
                "conflict",
                f"task {task.id} is part of {ancestor.id}, which is {ancestor.state!r}; "
                "retry that task, and this one goes on with it",
            )


def _unsettled(rules: Rules, task: TaskRow) -> str | None:
    """Until all that a failure sets off has ended, it is not known which writes stand."""
    assert task.past
    writing = any(call.effect == "write" and call.may_be_sent for call in task.calls)
    if writing or any(call.role == "undo" or call.announce for call in task.calls):
        return f"task {task.id} has a call or an undo under way"
    if any(write.undo_state in ("due", "started") for write in task.writes):
        return f"task {task.id} has an undo under way"
    for step in task.steps:
        if step.seq == task.entered and steps.acts(rules, step):
            return f"{step.agent} has yet to handle {step.type} for task {task.id}"
    children = task.past.children
    ends_unheard = task.children > sum(not child.final for child in children)
    if ends_unheard or any(child.to_be_called_off for child in children):
        return f"the children of task {task.id} are still being called off"
    return None


def _refuse_if_stuck(task: TaskRow, reason: str) -> None:
    held = {call.id for call in task.calls if call.may_be_sent or call.role == "undo"}
    for item in task.items:
        if item.call_id in held or (item.kind == "dead_step" and item.step == task.entered):
            advice = f"decide its item first: `reach inbox show {item.id}`"
            raise ReachError("needs_person", f"{reason}; {advice}")


def _starting_point(
    rules: Rules, task: TaskRow, passes: Passes, asked: str | None
) -> tuple[str, PastEntry | None]:
    if passes.pruned and (task.children_since or any(not w.undo_state for w in task.writes)):
        problem = f"retention has deleted the history of task {task.id}"
        raise ReachError("pruned", f"{problem}, so a retry could repeat what it did")
    choices = _open_states(rules, task)
    start = passes.latest_move(asked) if asked else passes.default_state()
    if not (state := asked or (start and start.state)):
        problem = f"task {task.id} has no earlier state on record"
        raise ReachError("invalid_request", f"{problem}; name one with --from")
    if state not in choices:
        problem = f"a {task.workflow} cannot go on from {state!r}"
        raise ReachError("invalid_request", f"{problem}; {suggest(state, choices)}")
    return state, start


def _open_states(rules: Rules, task: TaskRow) -> list[str]:
    workflow = rules.workflow(task.workflow)
    return [s for s, moves in workflow.states.items() if moves and s not in workflow.failures]


def _is_awaited(child: TaskRow, passes: Passes) -> bool:
    """Its parent still waits for its siblings, or has not moved since it failed."""
    assert child.past
    parent = next((each for each in child.past.ancestors if each.id == child.parent_id), None)
    if not parent or child.delegated:  # its call has been answered
        return False
    if parent.waits_since and parent.waits_since <= child.created_at:
        return True
    ended_at = passes.ending and passes.ending.at
    return bool(not parent.final and ended_at and parent.moved_at and parent.moved_at <= ended_at)
