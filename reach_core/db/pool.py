"""Connections, and which of their errors mean only that the server is away."""

from typing import TYPE_CHECKING, TypeAlias
from urllib.parse import urlsplit

import asyncpg
from asyncpg.pool import PoolConnectionProxy

if TYPE_CHECKING:
    Connection: TypeAlias = PoolConnectionProxy[asyncpg.Record]
    Pool: TypeAlias = asyncpg.Pool[asyncpg.Record]
else:
    Connection, Pool = PoolConnectionProxy, asyncpg.Pool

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


async def open_pool(url: str, size: int, planner: dict[str, str]) -> Pool:
    """Connects on first use, so it can be opened while the server is down."""
    return await asyncpg.create_pool(
        url,
        min_size=0,
        max_size=size,
        timeout=5,
        command_timeout=35,
        reset=_keep_session,
        server_settings=_SESSION | planner,
    )


def outage_message(url: str, error: Exception) -> str:
    address = urlsplit(url).netloc.rpartition("@")[2]
    return (
        f"the core cannot use PostgreSQL at {address} ({error or type(error).__name__}); "
        "start it with `reach up`, or check REACH_DATABASE_URL"
    )


async def _keep_session(_: object) -> None:
    """We leave no session state behind, so the pool's reset would be a wasted round trip."""
