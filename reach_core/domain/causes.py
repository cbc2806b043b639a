"""What makes a write the same write to its receiver, even after a restore has forgotten it.

Nothing here depends on chance, or on how the log's lines happened to interleave.
"""

import json

import orjson

from reach_contracts.payloads import fingerprint
from reach_contracts.requests.working import Call, Spawn
from reach_core.domain.rows import FinishedCall, OpenCall, Step, TaskRow
from reach_core.domain.unit import Unit

_KINDS_IN_A_ROW = 32


def next_occurrence(task: TaskRow, event: str) -> str:
    """The cause of the task's newest entry.

    A conversation has a new kind of event in each turn. Those that the task's row has no room for
    are counted in a table when it is saved, and `number_uncounted` completes their causes.
    """
    counts = orjson.loads(task.occurrences) if task.occurrences else {}
    if event not in counts and len(counts) >= _KINDS_IN_A_ROW:
        task.uncounted += ((task.last_seq, event),)
        return event
    counts[event] = number = counts.get(event, 0) + 1
    task.occurrences = orjson.dumps(counts).decode()
    return f"{event} {number}"


def number_uncounted(task: TaskRow, totals: dict[str, int]) -> None:
    """`totals` include the new occurrences."""
    numbered = {}
    for seq, event in reversed(task.uncounted):
        numbered[seq] = f"{event} {totals[event]}"
        totals[event] -= 1
    for step in task.steps_in_hand:
        step.cause = numbered.get(step.seq, step.cause)


def origin_of_key(unit: Unit, workflow: str, key: str) -> str:
    # Once retention has freed a key, its next task is another one.
    kept = unit.rules.config.retention.tasks
    era = kept and unit.now.timestamp() // kept
    return fingerprint(unit.rules.installation, workflow, key, era)


def origin_of_child(
    unit: Unit, parent: TaskRow, step: Step, spawn: Spawn, number: int
) -> str | None:
    """Several steps may spawn under one key, and which comes first is chance."""
    origin = parent.origin or parent.id
    if spawn.key and parent.workflow:
        return fingerprint(origin, spawn.workflow, _without_ids(spawn.key, parent))
    if spawn.key:
        return origin_of_key(unit, spawn.workflow, _without_ids(spawn.key, parent))
    return step.cause and fingerprint(origin, step.cause, step.agent, number)


def key_of_call(request: Call, tool: str, task: TaskRow, step: Step) -> str:
    origin = task.origin or task.id
    if request.key:
        return fingerprint(origin, tool, _without_ids(request.key, task))
    if not step.cause:
        return request.id_as(step.agent, tool)
    which = _without_ids(request.name or json.dumps(request.args, sort_keys=True), task)
    return fingerprint(origin, step.cause, step.agent, tool, which, request.occurrence)


def key_of_link(parent: OpenCall | FinishedCall, role: str, tool: str) -> str:
    return fingerprint(parent.key or parent.id, role, tool)


def _without_ids(text: str, task: TaskRow) -> str:
    """A task that is made again gets another id, as may its parent. Calls often quote them."""
    origin = task.origin or task.id
    for id, relation in ((task.id, ""), (task.parent_id, "parent"), (task.trace_id, "root")):
        if id and id != origin:
            text = text.replace(id, relation + fingerprint(origin))
    return text
