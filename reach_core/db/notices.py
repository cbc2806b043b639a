"""PostgreSQL's notifications. They only hurry things along: whoever misses one polls."""

import asyncio
from collections.abc import Callable, Mapping

from reach_core.db.pool import drop_pooled_connections
from reach_runtime.postgres import connect_postgres


async def listen(url: str, listeners: Mapping[str, Callable[[str], None]]) -> None:
    """Pass each channel's payloads to its listener, until the connection is lost."""
    connection = await connect_postgres(url, timeout=5, command_timeout=3)
    try:
        for name in listeners:
            await connection.add_listener(
                name, lambda _, __, channel, payload: listeners[channel](str(payload))
            )
        while True:
            await asyncio.sleep(1)
            await connection.execute("SELECT")  # a half-open connection would stay silent
    except TimeoutError:
        # A failover or a firewall silences all connections at once. Each of the others would wait
        # out its own long timeout, one after another.
        drop_pooled_connections()
        raise
    finally:
        connection.terminate()
