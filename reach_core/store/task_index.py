"""The index that finds tasks by user, field and word.

Like the census, it follows the log outside the writer's transaction, and readers bring it up to
date first. It also sweeps all tasks: once for those that are older than it is, and again whenever
the declared fields change.

An inverted index gives its matches in no order, so the newest of a million would cost them all.
Tasks are therefore put in *segments*, by id, and a reader takes one segment at a time.
"""

import asyncio
import time
from collections.abc import Sequence

from asyncpg import Record

from reach_contracts.payloads import decode, encode
from reach_core.db.pool import Connection, Pool
from reach_core.domain.rows import ShownTask
from reach_core.domain.rules import Rules
from reach_core.search.task_terms import Fields, Terms
from reach_core.store.columns import columns_of
from reach_core.store.rulebook import RuleBook
from reach_runtime.statements import statements_beside

SQL = statements_beside(__file__)
_READ = SQL["read"].format(task=columns_of(ShownTask).listed())
_SEGMENT = 8192  # tasks: a few milliseconds to sort, and about a hundred segments to a million
_ENTRIES_AT_ONCE, _TASKS_AT_ONCE, _CHARACTERS_AT_ONCE = 2000, 1000, 1 << 20
# While the log grows faster than this, the index takes only a small share of the time.
_BUSY_ENTRIES_A_SECOND, _SHARE_WHEN_BUSY = 100, 0.02
_LARGE = 20_000  # characters, whose words would hold up the event loop for milliseconds


class TaskIndex:
    def __init__(self, pool: Pool, rules: RuleBook) -> None:
        self._pool = pool
        self._rules = rules
        self._turn = asyncio.Lock()  # or those who wait would hold all the pool's connections
        self._last_look = (0, 0.0)  # the log's position, and when
        self._rest_until = 0.0

    async def catch_up(self, *, fields: bool) -> None:
        """Take in all that was stored before this began; with `fields`, as they are declared."""
        goal = (await self._progress())["head"]
        while self._is_behind(await self._progress(), goal, fields=fields):
            await self._advance(goal)

    async def keep_up(self) -> bool:
        """One batch, if any is due. Returns whether one was."""
        progress, began = await self._progress(), time.monotonic()
        head, (earlier_head, earlier) = progress["head"], self._last_look
        self._last_look = (head, began)
        busy = head - earlier_head > _BUSY_ENTRIES_A_SECOND * (began - earlier)
        if (busy and began < self._rest_until) or not self._is_behind(progress, head, fields=True):
            return False
        await self._advance(head)
        self._rest_until = began + (time.monotonic() - began) / _SHARE_WHEN_BUSY
        return True

    async def _progress(self) -> Record:
        [progress] = await self._pool.fetch(SQL["progress"])
        return progress

    def _is_behind(self, progress: Record, goal: int, *, fields: bool) -> bool:
        if progress["position"] < goal or not progress["whole"]:
            return True
        declared = decode(progress["fields"]) == _declared(self._rules.current)
        return fields and not (declared and progress["swept"] is None)

    async def _advance(self, goal: int) -> None:
        async with self._turn, self._pool.acquire() as connection, connection.transaction():
            position, swept, whole, fields, version, salt = await _lock(connection)
            declared = _declared(await self._rules.at_least(version, connection))
            if declared != decode(fields):
                swept = ""
            terms = Terms(salt, declared)
            if whole and position < goal:
                end = min(goal, position + _ENTRIES_AT_ONCE)
                changed = await connection.fetch(SQL["changed"], position, end)
                done = await _index(connection, terms, [id for id, _ in changed])
                position = changed[done]["first"] - 1 if changed[done:] else end
            elif swept is not None:
                ids = await connection.fetchval(SQL["next_ids"], swept, _TASKS_AT_ONCE)
                done = await _index(connection, terms, ids)
                swept = ids[done - 1] if ids else None
            fields = encode(declared, "the declared fields")
            await connection.execute(SQL["advance"], position, swept, fields)


async def refresh(connection: Connection, task_ids: Sequence[str]) -> None:
    """For the transaction that erases these tasks' data."""
    *_, fields, _, salt = await _lock(connection)
    left = await connection.fetchval(SQL["indexed"], task_ids)
    while left:
        left = left[await _index(connection, Terms(salt, decode(fields)), left) :]


async def remove(connection: Connection, task_ids: Sequence[str]) -> None:
    """For the transaction that deletes these tasks."""
    await _lock(connection)
    await connection.execute(SQL["remove"], task_ids)
    await connection.execute(SQL["remove_empty_segments"])


def _declared(rules: Rules) -> Fields:
    return {name: each.fields for name, each in rules.config.workflows.items() if each.fields}


async def _lock(connection: Connection) -> Record:
    await connection.execute(SQL["lock"])
    [cursor] = await connection.fetch(SQL["cursor"])
    return cursor


async def _index(connection: Connection, terms: Terms, ids: Sequence[str]) -> int:
    """As many of these tasks as make a batch, and at least one. Returns how many."""
    rows, done, characters = [], len(ids), 0
    async for number, seq, names, *columns in connection.cursor(_READ, ids, prefetch=64):
        task = ShownTask(*columns)
        if (size := len(task.input) + len(task.changes)) > _LARGE:
            found = await asyncio.to_thread(terms.of_task, task, names)
        else:
            found = terms.of_task(task, names)
            await asyncio.sleep(0)
        rows.append((task.id, 0, seq, task.created_at, found))
        if (characters := characters + size) > _CHARACTERS_AT_ONCE:
            done = number
            break
    if rows:
        await connection.execute(SQL["store"], rows)
        await connection.execute(SQL["open_segment"], _SEGMENT)
    return done
