"""A task's log and calls, a page at a time from the newest."""

import asyncio
import json
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from heapq import merge
from itertools import islice

from asyncpg import Record

from reach_contracts.requests.operating import GetTask
from reach_core.db.pool import Connection
from reach_core.domain.rewinds import rewound
from reach_core.domain.rows import TaskRow
from reach_core.queries.pages import with_json
from reach_runtime.statements import statements_beside

SQL = statements_beside(__file__)
_EPOCH, _TICK = datetime.fromtimestamp(0, UTC), timedelta(microseconds=1)
_SHOWN = ("seq", "kind", "type", "agent", "cause", "data", "at")


async def page(connection: Connection, task: TaskRow, request: GetTask) -> dict[str, object]:
    """Entries and calls share the limit, so that the two cover the same stretch of time."""
    seq, *call = _place(request.before) if request.before else (task.last_seq, None, None)
    entries = await connection.fetch(SQL["entries"], task.id, seq, request.limit + 1)
    calls = await connection.fetch(SQL["calls"], task.id, *call, request.limit + 1)
    newest = merge(
        ((each["at"], True) for each in entries),
        ((each["created_at"], False) for each in calls),
        reverse=True,
    )
    taken = [is_entry for _, is_entry in islice(newest, request.limit)]
    entry_count, call_count = taken.count(True), taken.count(False)
    earlier = _cursor(entries[entry_count:], calls[call_count:])
    entries, calls = entries[:entry_count], calls[:call_count]
    if any(entry["data"] is None for entry in entries):
        later = await connection.fetchval(SQL["rewinds"], task.id, seq)
        # In a thread, as each of thousands of moves may have a megabyte to rebuild.
        events = await asyncio.to_thread(with_json, _rebuilt(task, later, entries), "data")
    else:
        events = with_json(({key: each[key] for key in _SHOWN} for each in entries), "data")
    return {
        "history": [_move(task, each) for each in reversed(entries) if each["kind"] == "move"],
        "events": events[::-1],
        "calls": with_json(map(_with_reply, calls), "args", "error", "reply")[::-1],
        "earlier": earlier,
    }


def _with_reply(call: Record) -> dict[str, object]:
    """Picked out here, since PostgreSQL cannot look into JSON that holds a NUL."""
    if not call["reply"]:
        return dict(call) | {"reply": None}
    from reach_core.connectors.model.readings import message_in  # the whole connector

    message = message_in(json.loads(call["reply"]))
    return dict(call) | {"reply": None if message is None else json.dumps(message)}


def _rebuilt(task: TaskRow, later: str, entries: list[Record]) -> Iterator[dict[str, object]]:
    changes = rewound(task.changes, later)
    for entry in entries:
        yield {key: entry[key] for key in _SHOWN} | {"data": entry["data"] or changes}
        changes = rewound(changes, entry["rewind"] or "")


def _move(task: TaskRow, entry: Record) -> dict[str, object]:
    workflow, _, state = entry["type"].partition(".")
    move = {"task_id": task.id, "workflow": workflow, "from": entry["previous"], "to": state}
    return move | {key: entry[key] for key in ("position", "agent", "at", "test")}


def _cursor(entries: list[Record], calls: list[Record]) -> str | None:
    """It names the newest entry and the newest call that were left out."""
    seq = entries[0]["seq"] if entries else 0
    if calls:
        return f"{seq}.{(calls[0]['created_at'] - _EPOCH) // _TICK}.{calls[0]['id']}"
    return f"{seq}.0." if entries else None


def _place(cursor: str) -> tuple[int, datetime, str]:
    seq, ticks, call_id = cursor.split(".", 2)
    return int(seq), _EPOCH + int(ticks) * _TICK, call_id
