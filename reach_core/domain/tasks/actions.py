"""Outside events that a workflow names as its actions. Each is refused at once, or is handled."""

from reach_contracts.errors import ReachError
from reach_core.domain.rows import Step, TaskRow
from reach_core.domain.rules import Rules


def check_state(rules: Rules, task: TaskRow, event_type: str) -> None:
    for name, action in rules.workflow(task.workflow).actions.items():
        if action.event == event_type and task.state not in action.states:
            ahead = rules.workflow(task.workflow).reachable_from(task.state)
            raise ReachError(
                "wrong_state" if ahead.intersection(action.states) else "too_late",
                f"cannot {name} {task.workflow} {task.key or task.id}: it is {task.state}, "
                f"and must be {' or '.join(action.states)}",
            )


def irreversible_steps(rules: Rules, task: TaskRow) -> list[Step]:
    """Those that tell an acting agent of something that has happened and cannot be taken back."""
    actions, agents = rules.workflow(task.workflow).actions, rules.config.agents
    types = {action.event for action in actions.values() if action.irreversible}
    return [
        step
        for step in task.steps
        if step.type in types and step.agent in agents and agents[step.agent].can_act
    ]
