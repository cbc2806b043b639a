"""A command's own connection to the shop's tables."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import asyncpg

from reach_agents import ReachError, connect_postgres
from reach_agents.project import database_url, find_project
from reach_fulfillment.tools.database import SHOP_FOLDER, prepare


@asynccontextmanager
async def shop_connection() -> AsyncIterator[asyncpg.Connection]:
    url, folder = database_url(), find_project() / SHOP_FOLDER
    try:
        connection = await connect_postgres(url, timeout=10)
        try:
            await prepare(connection, folder)
            yield connection
        finally:
            await connection.close()
    except (OSError, asyncpg.PostgresError, asyncpg.InterfaceError) as error:
        message = f"the shop's database failed ({error}); see `reach status`, and try again"
        raise ReachError("unavailable", message) from None
