"""Copies the log to the public topics, at least once. One core at a time does it."""

from reach_bus import frames
from reach_bus.public import PublicTopics
from reach_contracts.payloads import merge
from reach_core.db.pool import Pool
from reach_core.db.queries import queries_beside
from reach_core.log.cloudevents import cloudevent

SQL = queries_beside(__file__)


async def publish_log(pool: Pool, topics: PublicTopics) -> bool:
    """Publish the next stretch of the log. Returns whether more is waiting."""
    async with pool.acquire() as connection, connection.transaction():
        claimed = await connection.fetchrow(SQL["claim_cursor"])
        if not claimed:
            return False
        position, head = claimed
        events = []
        for record in await connection.fetch(SQL["read"], position):
            position, task_id, seq, kind, type, by, at, test, data, id, workflow, input = record
            if kind != "note":
                data = merge(input, data) if kind == "move" else data
                event = cloudevent(task_id, workflow, seq, type, by, at, test, data, id)
                events.append((test, type, frames.render(event)))
        if not await topics.publish(events):
            return False
        await connection.execute(SQL["advance"], position)
        return bool(position < head)
