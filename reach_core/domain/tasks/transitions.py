"""All that follows from a task entering a state, whoever moves it."""

from datetime import datetime, timedelta

from reach_contracts.errors import ReachError
from reach_contracts.names import matches_topic
from reach_contracts.payloads import Data
from reach_contracts.tasks import CANCELLED
from reach_core.domain.calls import compensation, states
from reach_core.domain.retries import is_detached
from reach_core.domain.rows import Step, TaskRow
from reach_core.domain.rules import Rules
from reach_core.domain.tasks import early, history, steps
from reach_core.domain.timer_kinds import NEVER
from reach_core.domain.unit import Unit


def check_move(rules: Rules, task: TaskRow, state: str) -> None:
    if not task.workflow:
        raise ReachError("forbidden_move", "this event belongs to no task that could be moved")
    workflow = rules.workflow(task.workflow)
    if state == CANCELLED and (task.final or task.state in workflow.too_late_to_cancel):
        raise ReachError(
            "too_late", f"it is too late to cancel task {task.id}: it is {task.state!r}"
        )
    allowed = [] if task.final else workflow.moves_from(task.state)
    if state not in (*allowed, CANCELLED):
        choices = f"it may go to {', '.join(allowed)}" if allowed else "that state is final"
        raise ReachError(
            "forbidden_move",
            f"workflow {task.workflow!r} has no move from {task.state!r} to {state!r}; {choices}",
        )


def enter(
    unit: Unit,
    task: TaskRow,
    state: str,
    by: str,
    changes: str | None = None,
    cause: Step | None = None,
    depth: int = 0,
) -> None:
    if state == CANCELLED:
        fence(unit, task, "the task was cancelled")
    stays = state == task.state
    history.move(unit, task, state, changes or task.changes, by, cause, depth)
    if task.timers_in_hand:
        task.drop_timers("timeout")
        if not stays:
            early.release_awaited(unit, task)
    if task.items:
        steps.wake_askers(task)
    arm_timeout(unit.rules, task, unit.now)
    if unit.rules.has_failed(task.workflow, state):
        take_back_everything(unit, task)
    if task.final and task.parent_id and not is_detached(task):
        tell_parent(unit, task)


def tell_parent(unit: Unit, child: TaskRow) -> None:
    if child.delegated:
        known = ("id", "state", "changes", "priority", "created_at", "updated_at")
        unit.post(child.parent_id or "", "delegate_ended", **{k: getattr(child, k) for k in known})
    else:
        unit.post(child.parent_id or "", "child_ended")


def arm_timeout(rules: Rules, task: TaskRow, since: datetime) -> None:
    if timeout := rules.workflow(task.workflow).timeouts.get(task.state):
        due_at = since + timedelta(seconds=timeout.after)
        task.set_timer(due_at, "timeout", to=timeout.to, since=since)


def time_out(unit: Unit, task: TaskRow, timer: Data) -> None:
    """By today's config, which may have changed since the timer was set."""
    workflow = unit.rules.workflow(task.workflow)
    if not (timeout := workflow.timeouts.get(task.state)):
        return
    in_time, awaited = timer.get("in_time", task.last_seq), workflow.waits.get(task.state, ())

    def has_come(step: Step) -> bool:
        acts = steps.acts(unit.rules, step)
        return step.seq <= in_time and matches_topic(awaited, step.type) and acts

    if any(map(has_come, task.steps_in_hand)) or any(map(has_come, task.steps)):
        # What it waits for has come. The end of each step brings the timer back for another look.
        task.set_timer(NEVER, "timeout", **timer | {"in_time": in_time})
    else:
        enter(unit, task, timeout.to, history.CORE)


def take_back_everything(unit: Unit, task: TaskRow) -> None:
    compensation.undo_task(unit, task)
    if task.children_since:
        unit.post_to_children(task, "parent_failed")


def fence(unit: Unit, task: TaskRow, reason: str) -> None:
    """Stop all that the task has under way, and all that would wake its agents later."""
    for call in [call for call in task.calls if call.announce]:
        call.announce = None
        states.withdraw(unit, call)
    # Those that ended earlier in this transaction have not been announced yet either.
    for call, _ in unit.ended_calls:
        if call.task_id == task.id:
            call.announce = None
    steps.report_unhandled(unit, task, steps.dismiss_actors(unit, task, reason), reason)
    task.drop_timers("emit")
