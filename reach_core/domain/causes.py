"""What makes a write the same write to its receiver, even after a restore has forgotten it.

Nothing here depends on the time, on chance, or on how the log's lines happened to interleave.
"""

import json

import orjson

from reach_contracts.payloads import fingerprint
from reach_contracts.requests.working import Call
from reach_core.domain.rows import FinishedCall, OpenCall, Step, TaskRow


def next_occurrence(task: TaskRow, event: str) -> str:
    counts = orjson.loads(task.occurrences) if task.occurrences else {}
    counts[event] = number = counts.get(event, 0) + 1
    task.occurrences = orjson.dumps(counts).decode()
    return f"{event} {number}"


def origin_of_child(parent: TaskRow, step: Step, number: int) -> str | None:
    return step.cause and fingerprint(parent.origin or parent.id, step.cause, step.agent, number)


def key_of_call(request: Call, tool: str, task: TaskRow, step: Step) -> str:
    origin = task.origin or task.id
    if request.key:
        return fingerprint(origin, tool, request.key)
    if not step.cause:
        return request.id_as(step.agent, tool)
    which = request.name
    if not which:
        # A task that is made again gets another id, which its calls often quote.
        text = json.dumps(request.args, sort_keys=True)
        which = text.replace(task.id, origin)
    return fingerprint(origin, step.cause, step.agent, tool, which, request.occurrence)


def key_of_link(parent: OpenCall | FinishedCall, role: str, tool: str) -> str:
    return fingerprint(parent.key or parent.id, role, tool)
