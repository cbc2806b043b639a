"""Loads the logged events that a new wait could take. One that has begun has looked already."""

from collections import Counter
from collections.abc import Iterator

from reach_contracts.calls import WAIT
from reach_contracts.payloads import decode
from reach_core.db.pool import Connection
from reach_core.domain.rewinds import rewound
from reach_core.domain.rows import Entry, Logged, OpenCall, TaskRow
from reach_core.domain.tasks.hearing import heard_until
from reach_core.domain.unit import Change, Unit
from reach_runtime.statements import statements_beside

SQL = statements_beside(__file__)


async def load_unheard(connection: Connection, unit: Unit, changes: list[Change]) -> None:
    wanted = Counter[tuple[str, str, int]]()  # task, type, place: how many waits
    need_input = set()  # the event of a state carries the task's whole data
    for task, agent, seq, types, begun in _waits(unit, changes):
        step = next((s for s in task.steps_in_hand if (s.agent, s.seq) == (agent, seq)), None)
        for event_type in types:
            if not begun:
                wanted[task.id, event_type, heard_until(task, agent, step, event_type)] += 1
            if event_type in unit.rules.config.state_events and not hasattr(task, "input"):
                need_input.add(task.id)
    if wanted:
        columns = zip(*((*place, count) for place, count in wanted.items()), strict=True)
        for at, rewinds, *logged in await connection.fetch(SQL["events"], *columns):
            entry = Entry(*logged)
            task = unit.tasks[entry.task_id]
            data = entry.data or rewound(task.changes, rewinds)
            task.unheard.append(Logged(entry._replace(data=data), at))
    if need_input:
        for task_id, text in await connection.fetch(SQL["inputs"], list(need_input)):
            unit.tasks[task_id].input = text  # type: ignore[misc]


def _waits(
    unit: Unit, changes: list[Change]
) -> Iterator[tuple[TaskRow, str, int | None, list[str], bool]]:
    """Each with its task, agent, step and types, and whether it has begun."""
    for call in unit.open_calls.values():
        if call.tool == WAIT:
            types, begun = decode(call.args)["types"], bool(call.started_at)
            yield unit.tasks[call.task_id or ""], call.agent, call.step, types, begun
    for change in changes:
        if change.awaits:
            stored = unit.open_calls.get(id := change.call_ids[0]) or unit.finished_calls.get(id)
            if not (stored and (isinstance(stored, OpenCall) or stored.source)):
                step, types = change.awaits
                yield unit.tasks[step.task_id], step.agent, step.seq, types, False
