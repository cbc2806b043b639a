"""What a change of config does to tasks in flight. `configuring` posts these as timers."""

from reach_contracts.payloads import Data
from reach_core.store.records import Step, TaskRow
from reach_core.store.unit import Unit
from reach_core.tasks import early, history, moving, steps


def review(unit: Unit, task: TaskRow, _: Data) -> None:
    """Its state's waits or timeout have changed. Settling will see whether it has stalled."""
    if task.state not in unit.rules.workflow(task.workflow).timeouts:
        task.timers[:] = [timer for timer in task.timers if timer.kind != "timeout"]
    moving.arm_timeout(unit, task)
    early.release_awaited(unit, task)


def leave_state(unit: Unit, task: TaskRow, order: Data) -> None:
    if task.state == order["from"] and not task.final:
        moving.enter(unit, task, order["to"], history.CORE)


def reassign(unit: Unit, task: TaskRow, order: Data) -> None:
    heir = order["to"]
    for step in [step for step in task.steps if step.agent == order["from"]]:
        reason = f"the agent was removed; {heir or 'nobody'} takes its place"
        history.note(unit, task, step, "skipped", reason=reason)
        steps.finish(unit, task, step, abandoned=True)
        if heir and not any((each.agent, each.seq) == (heir, step.seq) for each in task.steps):
            # The heir inherits the step's writes as a rerun would, so it cannot double them.
            for call in [*task.writes, *task.calls]:
                if step.made(call):
                    call.agent = heir
            task.steps.append(Step(task.id, heir, step.seq, step.type, task.priority, runs=1))
