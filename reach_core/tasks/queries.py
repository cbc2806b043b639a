"""Looking at tasks."""

from collections.abc import Iterable
from itertools import accumulate, takewhile
from typing import Any

from orjson import Fragment

from reach_bus import frames
from reach_contracts.payloads import MAX_DATA_BYTES
from reach_contracts.requests.operating import CountTasks, GetTask, ListTasks
from reach_core.callers import Caller
from reach_core.db.pool import Pool
from reach_core.db.queries import queries_beside
from reach_core.log import watching
from reach_core.store.records import TaskRow
from reach_core.store.unit import no_such_task
from reach_core.tasks import census

SQL = queries_beside(__file__)
_SHOWN_ROWS = 5000


class TaskQueries:
    def __init__(self, pool: Pool) -> None:
        self._pool = pool

    async def list(self, request: ListTasks, _: Caller) -> object:
        place = (request.workflow, request.state)
        filters = (*place, request.before, request.since, request.until, request.limit)
        if request.key or request.parent_id:
            relation = (request.key, request.parent_id)
            rows = await self._pool.fetch(SQL["list_related"], *filters, *relation)
        else:
            await census.catch_up(self._pool)
            rows = await self._pool.fetch(SQL["list"], *filters)
        return page_of(TaskRow(*row) for row in rows)

    async def count(self, _request: CountTasks, _: Caller) -> object:
        await census.catch_up(self._pool)
        return [dict(row) for row in await self._pool.fetch(SQL["counts"])]

    async def show(self, request: GetTask, _: Caller) -> object:
        task_id = request.task_id
        async with (
            self._pool.acquire() as connection,
            connection.transaction(isolation="repeatable_read", readonly=True),
        ):
            if not (row := await connection.fetchrow(SQL["task"], task_id)):
                raise no_such_task(task_id)
            moves = await connection.fetch(
                watching.SQL["transitions"], 0, 1 << 62, task_id, None, _SHOWN_ROWS
            )
            events = await connection.fetch(SQL["events"], task_id, _SHOWN_ROWS)
            calls = await connection.fetch(SQL["calls"], task_id, _SHOWN_ROWS)
            steps = await connection.fetch(SQL["steps"], task_id, _SHOWN_ROWS)
        return TaskRow(*row).to_wire() | {
            "history": [dict(move) for move in moves],
            "events": with_json(events, "data"),
            "calls": with_json(calls, "args", "error"),
            "steps": [dict(step) for step in steps],
        }


def page_of(rows: Iterable[object]) -> list[Fragment]:
    """As many rows as fit well within a message, and at least one."""
    texts = [frames.render(row) for row in rows]
    starts = accumulate(map(len, texts), initial=0)
    fitting = takewhile(lambda pair: pair[0] < 4 * MAX_DATA_BYTES, zip(starts, texts, strict=False))
    return [Fragment(text) for _, text in fitting]


def with_json(rows: Iterable[Any], *columns: str) -> list[dict[str, object]]:
    """Once a task's history has filled its share of a message, large values give only a size."""
    shown, room = [], 2 * MAX_DATA_BYTES
    for row in map(dict, rows):
        for column in columns:
            if text := row[column]:
                room -= len(text)
                fits = room > 0 or len(text) < 200 or column == "error"
                row[column] = Fragment(text) if fits else {"omitted_characters": len(text)}
        shown.append(row)
    return shown
