"""What a change of config does to tasks in flight. `admin.in_flight` posts these as timers."""

from datetime import datetime
from operator import attrgetter

from reach_contracts.payloads import Data, decode
from reach_core.domain.rows import Step, TaskRow
from reach_core.domain.tasks import early, history, steps, transitions
from reach_core.domain.unit import Unit


def review(unit: Unit, task: TaskRow, _: Data) -> None:
    """Its state's waits or timeout have changed. Settlement will see whether it has stalled."""
    began = [decode(timer.data)["since"] for timer in task.drop_timers("timeout")]
    transitions.arm_timeout(
        unit.rules, task, datetime.fromisoformat(began[0]) if began else unit.now
    )
    early.release_awaited(unit, task)


def leave_state(unit: Unit, task: TaskRow, order: Data) -> None:
    if task.state == order["from"] and not task.final:
        transitions.enter(unit, task, order["to"], history.CORE)


def _rename_state(unit: Unit, task: TaskRow, order: Data) -> None:
    for step in task.steps:
        if step.type == f"{task.workflow}.{order['from']}":
            step.type = f"{task.workflow}.{order['to']}"
    if task.state == order["from"]:
        history.rename(unit, task, order["to"])
        review(unit, task, {})


def catch_up_on_renames(unit: Unit, task: TaskRow) -> None:
    """Before anything else looks at the task, whose state the config may no longer have."""
    for timer in sorted(task.drop_timers("rename_state"), key=attrgetter("due_at")):
        _rename_state(unit, task, decode(timer.data))


def reassign(unit: Unit, task: TaskRow, order: Data) -> None:
    heir = order["to"]
    for step in [step for step in task.steps if step.agent == order["from"]]:
        steps.skip(unit, task, step, f"the agent was removed; {heir or 'nobody'} takes its place")
        if heir and not any((each.agent, each.seq) == (heir, step.seq) for each in task.steps):
            # The heir inherits the step's writes as a rerun would, so it cannot double them.
            for call in [*task.writes, *task.calls]:
                if step.made(call):
                    call.agent = heir
            inherited = Step(task.id, heir, step.seq, step.type, task.priority, runs=1)
            inherited.cause = step.cause
            inherited.depth, inherited.simulated = step.depth, step.simulated
            task.steps.append(inherited)
