"""The numbers that people know orders by. The shop's own tables hold only the ids of tasks."""

from collections.abc import Collection

import asyncpg

from reach_agents import statements_beside

SQL = statements_beside(__file__)


async def order_numbers(connection: asyncpg.Connection, ids: Collection[str]) -> dict[str, str]:
    """A task that is gone, or that is in another database, goes by its id."""
    numbers = {each: each for each in ids}
    if ids and await connection.fetchval(SQL["tasks_exist"]):
        rows = await connection.fetch(SQL["order_numbers"], list(ids))
        numbers |= {row[0]: row[1] for row in rows}
    return numbers
