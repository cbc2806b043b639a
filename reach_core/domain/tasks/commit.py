"""The end of a run of a step. Its effects are stored once, together, or not at all."""

from datetime import timedelta

from reach_contracts.errors import ReachError
from reach_contracts.names import matches_topic
from reach_contracts.payloads import Data, decode
from reach_contracts.recent_items import appended
from reach_contracts.requests.working import Commit, Move
from reach_contracts.tasks import PRIORITIES
from reach_core.domain import audit, retries
from reach_core.domain.callers import Caller
from reach_core.domain.calls import compensation, matches
from reach_core.domain.rows import Step, TaskRow
from reach_core.domain.rules import Rules
from reach_core.domain.tasks import children, early, history, runaways, steps, transitions
from reach_core.domain.tasks.priority import set_priority
from reach_core.domain.unit import ALIAS, Change, Unit


def commit(request: Commit, caller: Caller) -> Change:
    def decide(unit: Unit) -> str:
        task = unit.tasks.get(request.step.task_id)
        step = task and task.running_step(caller.name, request.step)
        if not task or not step:
            return "late"
        if request.error is not None:
            steps.fail(unit, task, step, request.error, request.retryable)
        elif request.parked_on:
            steps.park(unit, task, step, request.parked_on)
        elif request.unhandled and _some_replica_handles(unit.rules, step):
            steps.offer_again(unit, task, step)
        elif request.unhandled and _has_lost_its_handler(unit.rules, task, step):
            error = f"no handler takes {step.type!r} any more; deploy one and retry, or skip it"
            steps.fail(unit, task, step, error, retryable=False)
        elif step.simulated:
            to, emits = (
                request.move.to if request.move else None,
                [emit.type for emit in request.emits],
            )
            history.note(unit, task, step, "simulated", to=to, emits=emits)
            steps.finish(unit, task, step)
        elif request.move and _superseded(unit.rules, task, step, request.move):
            reason = f"{task.mover} had already moved the task to {task.state!r}"
            history.note(unit, task, step, "superseded", to=request.move.to, reason=reason)
            if step.type in unit.rules.workflow(task.workflow).direct_events:
                steps.take_back(unit, task, step)
            else:
                steps.finish(unit, task, step, abandoned=True)
                steps.report_unhandled(unit, task, [step], reason)
            compensation.undo_step(unit, task, step)
            return "superseded"
        elif excess := runaways.excess(unit.rules, task, step, request):
            steps.stop_runaway(unit, task, step, excess)
            return "refused"
        else:
            try:
                _store_effects(unit, task, step, request)
            except ReachError as refusal:
                audit.record(
                    unit,
                    step.agent,
                    "denial",
                    step.type,
                    refusal.code,
                    task.id,
                    reason=refusal.message if refusal.code != "invalid_data" else None,
                )
                steps.fail(unit, task, step, refusal.message, retryable=False)
                return "refused"
        return "stored"

    names = request.aliases
    if request.spawns:
        names = names + [spawn.key for spawn in request.spawns if spawn.key]
    return Change(decide, request.step.task_id, names, journal=True)


def _some_replica_handles(rules: Rules, step: Step) -> bool:
    """During a rolling deploy, an old replica can get an event that only the new code takes."""
    return matches_topic(rules.subscriptions.get(step.agent, ()), step.type)


def _has_lost_its_handler(rules: Rules, task: TaskRow, step: Step) -> bool:
    """The step had begun its work, or its state has been renamed under it."""
    renamed = (
        step.type in rules.config.state_events
        and step.type not in (step.cause or step.type).split()
    )
    return renamed or any(map(step.made, matches.journal_of(task)))


def _superseded(rules: Rules, task: TaskRow, step: Step, move: Move) -> bool:
    """The task moved while the handler ran, or another agent ended the state that it answers."""
    answers_a_state = step.type in rules.config.state_events
    return task.entered != move.entered or (
        answers_a_state and task.entered > step.seq and task.mover != step.agent
    )


def _store_effects(unit: Unit, task: TaskRow, step: Step, request: Commit) -> None:
    permissions, agent, move = unit.rules.permissions, step.agent, request.move
    events = []
    for emit in request.emits:
        permissions.check_emit(agent, emit.type)
        events.append((emit, history.checked_event(unit.rules, emit.type, emit.data)))
    update = _after_other_appends(task, request) if request.appends else request.update or {}
    if move:
        transitions.check_move(unit.rules, task, move.to)
        permissions.check_enter(agent, f"{task.workflow}.{move.to}")
        changes = history.merged_changes(task, update | move.data)
    elif request.update:
        permissions.check_enter(agent, f"{task.workflow}.{task.state}")
        changes = history.merged_changes(task, update)
    if request.priority:
        permissions.check_priority("agent", agent, request.priority)
    spawns = children.check_spawns(unit, task, step, request.spawns) if request.spawns else ()
    aliases = _new_aliases(unit, task, request.aliases) if request.aliases else ()

    # All is checked: nothing below refuses.
    steps.finish(unit, task, step)
    logged = task.last_seq
    if request.priority:
        set_priority(unit, task, min(task.priority, PRIORITIES.index(request.priority)))
    for emit, data in events:
        if emit.after:
            due_at = unit.now + timedelta(seconds=emit.after)
            event = {"type": emit.type, "data": data, "by": agent}
            if not (task.retries and retries.is_on_its_way(task, **event)):
                task.set_timer(due_at, "emit", **event)
        else:
            history.emit(unit, task, emit.type, data, agent, step)
    for number, spawn in enumerate(spawns):
        children.spawn_child(unit, task, step, spawn, number)
    if move:
        transitions.enter(unit, task, move.to, agent, changes, step)
    elif request.update:
        history.update(unit, task, step, changes, list(request.update))
    elif task.last_seq == logged:
        history.note(unit, task, step, "handled")
    for alias in aliases:
        unit.name(task, alias, ALIAS)
        early.collect(unit, task, alias)


def _after_other_appends(task: TaskRow, request: Commit) -> Data:
    """Another agent may have added to the same lists while this handler ran."""
    update, stored = dict(request.update or {}), decode(task.changes)
    for key, append in (request.appends or {}).items():
        if key in stored and isinstance(items := update.get(key), list):
            new = items[-append.added :] if append.added else []
            update[key] = appended(key, stored[key], new, append.keep)
    return update


def _new_aliases(unit: Unit, task: TaskRow, aliases: list[str]) -> list[str]:
    if not task.workflow:
        raise ReachError("invalid_request", "this event belongs to no task that could be named")
    if task.test:
        return []
    owners = {alias: unit.named(alias, ALIAS, test=False) for alias in aliases}
    for alias, owner in owners.items():
        if owner and owner is not task:
            raise ReachError("conflict", f"the alias {alias!r} already names task {owner.id}")
    return [alias for alias, owner in owners.items() if not owner]
