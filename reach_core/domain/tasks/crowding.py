"""A task with many steps, timers or writes is *crowded*, and only those next in line are loaded.

A decision that reads the rest raises `NotLoaded`, and is made again with all of them in hand.
So code that runs in every turn reads `steps_in_hand`, `timers_in_hand` and `live_writes`.
"""

from reach_core.domain.rows import Step, TaskRow

FEW = 32  # up to here, loading them all costs less than choosing
STEPS_AHEAD = 3  # of each agent. A transaction ends at most one, and readies the next
TIMERS_AHEAD = 10  # of each kind, besides those that are due: as many as `waiting_for` shows


def is_crowded(task: TaskRow) -> bool:
    steps = task.steps_in_hand
    many = task.crowded or len(steps) + len(task.timers_in_hand) + len(task.writes_in_hand) > FEW
    return many and _are_taken_in_order(steps)


def _are_taken_in_order(steps: list[Step]) -> bool:
    """A reassignment can leave a step that has begun far down its agent's queue."""
    first: dict[str, int] = {}
    for step in steps:
        first[step.agent] = min(step.seq, first.get(step.agent, step.seq))
    return all(
        step.seq == first[step.agent] for step in steps if step.runs or step.status != "held"
    )
