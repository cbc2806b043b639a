"""Which tasks are in which state, and how many.

An index on `tasks.state` would make every transition rewrite all of that table's indexes. The
census follows the log instead, outside the writer's transaction, and a task that passes through
several states between two visits costs it one row. Readers bring it up to date first.
"""

from reach_core.db.pool import Connection, Pool
from reach_runtime.statements import statements_beside

SQL = statements_beside(__file__)
_ENTRIES_AT_ONCE = 10_000


async def catch_up(pool: Pool) -> None:
    """Take in every move that was stored before this began."""
    [(reached, goal)] = await pool.fetch(SQL["lag"])
    while reached < goal:
        async with pool.acquire() as connection, connection.transaction():
            start = await connection.fetchval(SQL["lock"])
            reached = min(goal, start + _ENTRIES_AT_ONCE)
            if start < reached:
                await connection.execute(SQL["follow"], start, reached)


async def remove(connection: Connection, task_ids: list[str]) -> None:
    """For the transaction that deletes these tasks."""
    await connection.execute(SQL["lock"])
    await connection.execute(SQL["remove"], task_ids)
