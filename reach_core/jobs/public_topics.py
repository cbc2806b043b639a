"""Copies the log to the public topics, at least once. One core at a time does it."""

import asyncio
from collections.abc import Awaitable, Callable

from reach_bus import frames
from reach_bus.public import PublicTopics
from reach_contracts.payloads import merge
from reach_core.db.pool import Pool
from reach_core.domain.cloudevents import cloudevent
from reach_core.domain.rewinds import rewound
from reach_runtime.statements import statements_beside

SQL = statements_beside(__file__)
_REST_WHILE_UNHEARD_SECONDS = 0.5
_MESSAGE_BYTES = 4_000_000


async def publish_log(
    pool: Pool, topics: PublicTopics, anyone_listens: Callable[[], Awaitable[bool]]
) -> None:
    """Bring the cursor up to where the log is now."""
    if not (head := await pool.fetchval(SQL["unpublished_until"])):
        return
    # Asked after reading `head`, so whoever bound a queue before one of these events is seen.
    if not await anyone_listens():
        await pool.execute(SQL["advance"], head)
        await asyncio.sleep(_REST_WHILE_UNHEARD_SECONDS)
        return
    while (position := await _publish_next(pool, topics)) and position < head:
        pass


async def _publish_next(pool: Pool, topics: PublicTopics) -> int | None:
    async with pool.acquire() as connection, connection.transaction():
        if (start := await connection.fetchval(SQL["lock_cursor"])) is None:
            return None
        position, events, room = None, [], _MESSAGE_BYTES
        for *entry, workflow, input, changes in await connection.fetch(SQL["read"], start, room):
            if room < 0:  # the data of these moves was larger than their tasks' is now
                break
            position, task_id, seq, kind, type, by, at, test, data, id = entry
            if kind != "note":
                data = merge(input, rewound(changes, data)) if kind == "move" else data
                event = cloudevent(task_id, workflow, seq, type, by, at, test, data, id)
                events.append((test, type, frames.render(event)))
                room -= len(data)
        if not position or not await topics.publish(events):
            return None
        await connection.execute(SQL["advance"], position)
        return int(position)
