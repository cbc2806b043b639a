"""Telling agents that keep each other busy from a task that is kept busy from outside."""

from reach_contracts.requests.working import Commit
from reach_core.domain.rows import Step, TaskRow
from reach_core.domain.rules import Rules
from reach_core.domain.tasks.steps import acts


def excess(rules: Rules, task: TaskRow, step: Step, request: Commit) -> str | None:
    """The cap that this commit would pass, if any."""
    adding = request.emits or request.spawns or request.move
    return cap_reached(rules, task, step) if adding else None


def cap_reached(rules: Rules, task: TaskRow, step: Step) -> str | None:
    """Why the step may add nothing to its task, if so."""
    caps = rules.config.core
    if step.depth >= caps.max_depth:
        return f"{caps.max_depth} events in a row have each caused the next (core.max_depth)"
    if task.events >= caps.max_events:
        return f"its agents have added {caps.max_events} events to the task (core.max_events)"
    return None


def allow_for_answers(rules: Rules, task: TaskRow, sender: str) -> None:
    """An event is about to be added. If it is from outside, neither it nor its answers count.

    A task at rest is in no loop, so its count starts again. A busy one may be, so it gets only a
    turn's worth, and can save up no more turns than it has yet to take.
    """
    if sender in rules.config.agents:  # through a tool, which is one more way to loop
        return
    turn = max(rules.config.core.max_events // 20, 10)
    owed = [step.seq for step in task.steps_in_hand if acts(rules, step)]
    if owed or any(timer.kind == "emit" for timer in task.timers_in_hand):
        behind = task.last_seq + 1 - min(owed, default=task.last_seq)
        task.events = max(task.events - turn, -turn * behind, -(1 << 30))
    else:
        task.events = 0
    task.events -= 1
