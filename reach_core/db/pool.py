"""Connections, and which of their errors mean only that the server is away."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import TYPE_CHECKING, TypeAlias
from weakref import WeakSet

import asyncpg
from asyncpg.pool import PoolConnectionProxy

from reach_runtime.postgres import address_of, connect_postgres
from reach_runtime.statements import statements_beside

if TYPE_CHECKING:
    Connection: TypeAlias = PoolConnectionProxy[asyncpg.Record]
    Pool: TypeAlias = asyncpg.Pool[asyncpg.Record]
else:
    Connection, Pool = PoolConnectionProxy, asyncpg.Pool

SQL = statements_beside(__file__)
OUTAGES = (
    OSError,
    asyncpg.InterfaceError,
    asyncpg.InternalClientError,
    asyncpg.PostgresConnectionError,
    asyncpg.OperatorInterventionError,
    asyncpg.InsufficientResourcesError,
    asyncpg.PostgresSystemError,
    asyncpg.InvalidTransactionStateError,
)

_SESSION = {
    "application_name": "reach-core",
    "search_path": "reach",
    # What our statements rely on, whatever the database's own defaults are.
    "default_transaction_isolation": "read committed",
    "timezone": "UTC",
    "DateStyle": "ISO, YMD",
    "IntervalStyle": "postgres",
    "extra_float_digits": "1",
    "lock_timeout": "0",
    "jit": "off",
    "statement_timeout": "30s",
    # Bounds how long a frozen core can hold the locks that all cores share.
    "idle_in_transaction_session_timeout": "4s",
}
# The queue tables are empty when idle, so their statistics suggest scans that are ruinous under
# load. Every statement of the writer is a look-up by index; this leaves the planner no other way.
INDEX_LOOKUPS = {
    "plan_cache_mode": "force_generic_plan",
    "enable_seqscan": "off",
    "enable_bitmapscan": "off",
    "enable_hashjoin": "off",
    "enable_mergejoin": "off",
    "enable_memoize": "off",
}
# Optional filters need a plan for the values in hand.
AD_HOC = {"plan_cache_mode": "force_custom_plan"}

_pooled: "WeakSet[asyncpg.Connection[asyncpg.Record]]" = WeakSet()


async def open_pool(url: str, size: int, planner: dict[str, str]) -> Pool:
    """Connects on first use, so it can be opened while the server is down."""
    return await asyncpg.create_pool(
        url,
        connect=connect_postgres,
        min_size=0,
        max_size=size,
        timeout=5,
        command_timeout=35,
        statement_cache_size=500,  # each mix of `together` is a statement
        reset=_keep_session,
        init=partial(_configure, _SESSION | planner),
    )


@asynccontextmanager
async def snapshot(pool: Pool) -> AsyncIterator[Connection]:
    """For several reads that must see the same moment."""
    async with (
        pool.acquire() as connection,
        connection.transaction(isolation="repeatable_read", readonly=True),
    ):
        yield connection


def drop_pooled_connections() -> None:
    """Fail at once whatever waits on them. The pools connect afresh on their next use."""
    for connection in list(_pooled):
        connection.terminate()


def outage_message(url: str, error: Exception) -> str:
    address = address_of(url).partition("/")[0]
    return (
        f"the core cannot use PostgreSQL at {address} ({str(error) or type(error).__name__}); "
        "start it with `reach up`, or check REACH_DATABASE_URL"
    )


async def _configure(
    settings: dict[str, str], connection: "asyncpg.Connection[asyncpg.Record]"
) -> None:
    """By a statement, because PgBouncer refuses or drops such settings in the start-up packet."""
    _pooled.add(connection)
    await connection.execute(SQL["configure"], list(settings), list(settings.values()))


async def _keep_session(_: object) -> None:
    """The pool's own reset would cost a round trip, and undo our settings."""
