"""Finding the step whose handler kills its process, among the others that die with it.

One crash says nothing. A step that is in a second becomes a suspect, and from then on each of its
runs begins with a trial: for some seconds it shares its replica with only `company` - 1 other
suspects. Each death on trial narrows that, and at 0 it gets the replica to itself. A trial ends
with the run or with its seconds, so long steps do not keep each other waiting.
"""

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from reach_core.domain.rows import Step

_GROUPS = 8  # each round of deaths costs a lease, so halving would be slow
_FIRST_TRIAL_SECONDS = 4  # a dead replica is still handed steps for 3
# An ordinary kill can strike a step that happens to be alone, but hardly this often.
_CRASHES_TO_BLAME, _LONE_CRASHES_TO_BLAME = 5, 2
ALONE = 0


class Crash(NamedTuple):
    """What a replica held when it died, and when that was."""

    at: float
    steps: int
    repeaters: int  # those of the steps that had been in a crash before


class Suspect(NamedTuple):
    address: object
    company: int
    trial_seconds: int


class Replica(NamedTuple):
    id: str
    open: bool  # whether it can be handed a suspect in this transaction
    steps: int
    quiet_seconds: float  # since the latest of its steps began
    on_trial: list[int]  # the company of each suspect whose trial it holds


class Plan(NamedTuple):
    starts: list[tuple[object, str]]  # a suspect's address, and its replica
    kept_slots: dict[str, int]  # that other steps must leave free, on each replica


def note_crash(step: Step, crash: Crash) -> bool:
    """Returns whether the step is to blame."""
    step.crashes += 1
    if step.company is None:
        if step.crashes > 1:
            step.company, step.trial_seconds = _narrowed(crash.repeaters), _FIRST_TRIAL_SECONDS
        return False
    on_trial = crash.at < (step.lease or 0) / 1e6 + step.trial_seconds
    if crash.steps == 1 or (on_trial and step.company == ALONE):
        step.lone_crashes += 1
    if on_trial:
        step.company = _narrowed(min(step.company, crash.repeaters))
    else:
        step.trial_seconds *= 3  # it may be slow to kill
    if step.crashes < _CRASHES_TO_BLAME or step.lone_crashes < _LONE_CRASHES_TO_BLAME:
        return False
    # If a person retries it, it starts alone.
    step.company, step.lone_crashes = ALONE, 0
    return True


def _narrowed(company: int) -> int:
    return math.ceil(company / _GROUPS) if company > 1 else ALONE


def plan_trials(waiting: Sequence[Suspect], replicas: Sequence[Replica], concurrency: int) -> Plan:
    """`waiting` has the most suspected first."""
    queue, plan = deque(waiting), Plan([], {})
    # One of several replicas is never emptied, so that other work goes on.
    spared = max(replica.id for replica in replicas) if len(replicas) > 1 else None
    for replica in sorted(replicas, key=lambda each: (-each.quiet_seconds, each.id)):
        if ALONE in replica.on_trial:
            plan.kept_slots[replica.id] = concurrency
        elif replica.open and queue:
            room = concurrency - replica.steps
            if queue[0].company != ALONE:
                _start_group(plan, queue, replica, room)
            elif replica.id != spared:
                suspect = queue.popleft()
                plan.kept_slots[replica.id] = concurrency
                # A step that has run for as long as the trial will is not waited for.
                if room > 0 and replica.quiet_seconds >= suspect.trial_seconds:
                    plan.starts.append((suspect.address, replica.id))
    return plan


def _start_group(plan: Plan, queue: deque[Suspect], replica: Replica, room: int) -> None:
    size = min([queue[0].company, *replica.on_trial]) - len(replica.on_trial)
    group = [queue.popleft() for _ in range(min(size, len(queue)))]
    starting = group[: max(room, 0)]
    plan.starts.extend((suspect.address, replica.id) for suspect in starting)
    plan.kept_slots[replica.id] = len(group) - len(starting)
