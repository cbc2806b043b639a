"""The end of a run of a step. Its effects are stored once, together, or not at all."""

from reach_contracts.errors import ReachError
from reach_contracts.requests.working import Commit, Move
from reach_contracts.tasks import PRIORITIES
from reach_core.audit import recording
from reach_core.callers import Caller
from reach_core.store.records import Step, TaskRow
from reach_core.store.unit import Change, Unit
from reach_core.tasks import history, steps
from reach_core.tasks.priority import set_priority


def commit(request: Commit, caller: Caller) -> Change:
    def decide(unit: Unit) -> str:
        task = unit.tasks.get(request.step.task_id)
        step = task and steps.running(task, caller.name, request.step)
        if not task or not step:
            return "late"
        if request.error is not None:
            steps.fail(unit, task, step, request.error, request.retryable)
        elif request.parked_on:
            steps.park(unit, task, step, request.parked_on)
        elif request.move and _superseded(unit, task, step, request.move):
            reason = f"{task.mover} had already moved the task to {task.state!r}"
            history.note(unit, task, step, "superseded", to=request.move.to, reason=reason)
            steps.finish(unit, task, step, abandoned=True)
            history.mark_for_undo(task, step)
            return "superseded"
        else:
            try:
                _store_effects(unit, task, step, request)
            except ReachError as refusal:
                recording.record(
                    *(unit, step.agent, "denial", step.type, refusal.code, task.id),
                    reason=refusal.message if refusal.code != "invalid_data" else None,
                )
                steps.fail(unit, task, step, refusal.message, retryable=False)
                return "refused"
        return "stored"

    return Change(decide, request.step.task_id, journal=True)


def _superseded(unit: Unit, task: TaskRow, step: Step, move: Move) -> bool:
    """The task moved while the handler ran, or another agent ended the state that it answers."""
    answers_a_state = step.type in unit.rules.config.state_events
    return task.entered != move.entered or (
        answers_a_state and task.entered > step.seq and task.mover != step.agent
    )


def _store_effects(unit: Unit, task: TaskRow, step: Step, request: Commit) -> None:
    events = []
    for emit in request.emits:
        unit.rules.permissions.check_emit(step.agent, emit.type)
        events.append((emit.type, history.checked_event(unit, emit.type, emit.data)))
    if move := request.move:
        check_move(unit, task, move.to)
        unit.rules.permissions.check_enter(step.agent, f"{task.workflow}.{move.to}")
        changes = history.merged_changes(task, move.data)
    if request.priority:
        unit.rules.permissions.check_priority("agent", step.agent, request.priority)
    # All is checked: nothing below refuses.
    steps.finish(unit, task, step)
    if request.priority:
        set_priority(unit, task, min(task.priority, PRIORITIES.index(request.priority)))
    for event_type, data in events:
        history.emit(unit, task, event_type, data, step.agent, step.seq)
    if move:
        history.move(unit, task, move.to, changes, step.agent, step.seq)
    elif not events:
        history.note(unit, task, step, "handled")


def check_move(unit: Unit, task: TaskRow, state: str) -> None:
    workflow = unit.rules.config.workflows.get(task.workflow)
    if not workflow:
        raise ReachError("forbidden_move", "this event belongs to no task that could be moved")
    allowed = [] if task.final else workflow.moves_from(task.state)
    if state not in allowed:
        choices = f"it may go to {', '.join(allowed)}" if allowed else "that state is final"
        raise ReachError(
            "forbidden_move",
            f"workflow {task.workflow!r} has no move from {task.state!r} to {state!r}; {choices}",
        )
